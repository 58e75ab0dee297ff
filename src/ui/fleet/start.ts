import type { Session } from "../keys/session.ts";
import type { Opened } from "../open.ts";
import type { Remote } from "../services.ts";
import { type Ending, startSession } from "../start.ts";
import type { FleetState } from "../state/state.ts";
import { HostView } from "./host.ts";
import { hostOf, paintFleet, rowIds } from "./pane.ts";

/** Hosts send at moments of their own. The list is drawn for all of them together, and no more often than this. */
const LEAST_REDRAW_MS = 250;
const HOSTS_IN_DETAIL = 8;

/** Shows several hosts. Keys and panes follow the host of the selected row. */
export function startFleet(remotes: readonly Remote[], opened: Opened): Promise<Ending> {
  const { store } = opened;
  const hosts = new Map(remotes.map((remote) => [remote.name, new HostView(store, remote)]));
  let current = [...hosts.values()][0] as HostView;
  let listed: string[] | null = null;
  let due = false;

  const view: Omit<FleetState, "current"> = {
    ids: () => (listed ??= [...hosts.values()].flatMap(rowIds)),
    selected() {
      const own = rowIds(current);
      return own.find((id) => id === store.state.selected.devices) ?? own[1] ?? (own[0] as string);
    },
    paint: (surface, state, noticeRows) => paintFleet(surface, state, noticeRows, hosts),
  };

  function redraw(): void {
    [listed, due] = [null, false];
    store.set({});
  }

  function redrawSoon(): void {
    listed = null;
    if (!due) setTimeout(redraw, LEAST_REDRAW_MS);
    due = true;
  }

  function follow(session: Session, host: HostView): void {
    current = host;
    Object.assign(session, { live: host.remote, jobs: host.jobs, past: host.remote.past });
    host.readings.history.inDetail = true;
    host.remote.watchResults();
    const selected = { ...store.state.selected, queue: null, processes: null, history: null };
    store.set({
      ...host.own,
      selected,
      view: { ...store.state.view, past: null },
      fleet: { ...view, current: host.remote },
    });
  }

  return startSession(opened, (session) => {
    for (const { readings } of hosts.values()) readings.history.inDetail = hosts.size <= HOSTS_IN_DETAIL;
    follow(session, current);
    store.subscribe(() => {
      const wanted = hosts.get(hostOf(store.state.selected.devices ?? ""));
      if (wanted && wanted !== current) follow(session, wanted);
    });
    for (const host of hosts.values()) host.start(redrawSoon, session.ring);
    current.jobs.poll();
    const redrawMs = Math.max(LEAST_REDRAW_MS, Math.min(1000, current.remote.intervalMs));
    setInterval(() => {
      for (const host of hosts.values()) host.noticeSilence();
      redraw();
    }, redrawMs);
  });
}
