import { footLines } from "./foot.ts";
import { point } from "./keys/mouse.ts";
import type { Session } from "./keys/session.ts";
import type { Opened } from "./open.ts";
import { pageContent } from "./pages/page.ts";
import { loadLayoutEngine } from "./screen/yoga.ts";
import type { Live, Services } from "./services.ts";
import { Jobs } from "./state/jobs.ts";
import { followPast } from "./state/past.ts";
import { Player } from "./state/player.ts";
import { Readings } from "./state/readings.ts";
import type { Store } from "./state/store.ts";

/** The queue does not wait longer than this for a driver. */
const RESULTS_AT_LATEST_MS = 300;
/** One fault often brings several events. */
const RING_EVERY_MS = 3000;

export interface Ending {
  status: number;
  unfinishedJobs: number;
}

function watch({ store, ring }: Session, live: Live, jobs: Jobs): void {
  const readings = new Readings(live.intervalMs);
  const { recorder } = live;
  if (recorder) {
    recorder.onTrouble = (message) => store.say(message, "warn");
    recorder.onReported = (event) => {
      store.set(readings.note([event]));
      if (event.kind === "hook-failed") store.say(event.message, "warn");
      if (event.severity === "serious") ring();
    };
  }
  const withoutReading = setTimeout(() => jobs.poll(), RESULTS_AT_LATEST_MS);
  live.watch((snapshot) => {
    const first = readings.history.latestMs === null;
    if (first) {
      clearTimeout(withoutReading);
      const { id = null, warning } = live.firstSelection(snapshot);
      store.set({ selected: { ...store.state.selected, devices: id } });
      if (warning) store.say(warning, "warn");
    }
    const seen = readings.add(snapshot);
    store.setReading(seen);
    // After the frame, which matters most at the first reading.
    const { fresh } = readings;
    const record = (): void => recorder?.addWatched(snapshot, fresh, seen.occupancy);
    if (first) setImmediate(record);
    else record();
    // Stored results are read once the first reading has been drawn, so that however many there are it does not wait.
    if (first) setImmediate(() => jobs.poll());
    else jobs.pollIfDue();
    // On a small screen the list of events is out of sight.
    if (!readings.alarm) return;
    store.say(`${readings.alarm.message}. Press e for all events.`, "bad");
    ring();
  });
}

function lastScroll({ state }: Store): number {
  const shown = state.rows - footLines(state).length - 2;
  return state.page ? Math.max(0, pageContent(state, state.page).lines.length - shown) : 0;
}

/** Shows the screen until the user quits, and has given the terminal back by then. `wire` fills in the session. */
export async function startSession({ screen, store }: Opened, wire: (session: Session) => void): Promise<Ending> {
  await loadLayoutEngine();
  const { mountApp } = await import("./app.tsx");
  return new Promise((resolve, reject) => {
    let rungMs = Number.NEGATIVE_INFINITY;
    const session: Session = {
      store,
      live: null,
      jobs: null,
      player: null,
      past: null,
      ring() {
        if (performance.now() - rungMs < RING_EVERY_MS) return;
        rungMs = performance.now();
        screen.terminal.write("\x07");
      },
      lastScroll: () => lastScroll(store),
      suspend: () => screen.terminal.suspend(),
      redraw: () => screen.redraw(),
      quit(status) {
        screen.terminal.leave();
        resolve({ status, unfinishedJobs: store.state.queue.jobs.length });
      },
    };
    wire(session);
    followPast(session);
    screen.mouse.on("data", (event) => point(session, event));
    mountApp(screen, session).catch(reject);
  });
}

export function startScreen(services: Services, opened: Opened): Promise<Ending> {
  const { store } = opened;
  return startSession(opened, (session) => {
    session.past = services.past;
    if (services.kind === "replay") session.player = new Player(store, services);
    else {
      session.live = services;
      session.jobs = new Jobs(store, services.runs);
      watch(session, services, session.jobs);
    }
  });
}
