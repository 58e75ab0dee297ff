// One host among several. The screen's state holds the selected host's part, so the other panes need not know of hosts.

import type { Snapshot } from "../../core/reading.ts";
import type { Tone } from "../../text/facts.ts";
import type { Remote } from "../services.ts";
import { Jobs } from "../state/jobs.ts";
import { Readings } from "../state/readings.ts";
import { initialState, type State } from "../state/state.ts";
import type { Store } from "../state/store.ts";

const OWN = [
  "snapshot",
  "history",
  "occupancy",
  "events",
  "pastEvents",
  "droppedEvents",
  "queue",
  "results",
  "stored",
  "check",
  "checks",
] as const;
/** Readings that are this much overdue are marked as stale. */
const LATE_MS = 3000;

type Own = Pick<State, (typeof OWN)[number]>;

const ownPart = (state: Partial<State>): Partial<Own> =>
  Object.fromEntries(OWN.flatMap((key) => (key in state ? [[key, state[key]]] : [])));

export class HostView {
  readonly remote: Remote;
  readonly jobs: Jobs;
  own: Own;
  /** It is connected, but its readings are overdue. */
  slow = false;
  private readonly store: Store;
  readonly readings: Readings;
  private heardMs = 0;

  constructor(store: Store, remote: Remote) {
    this.store = store;
    this.remote = remote;
    this.own = ownPart(initialState(store.state, remote.intervalMs)) as Own;
    this.readings = new Readings(remote.intervalMs);
    this.jobs = new Jobs(this, remote.runs);
  }

  get state(): State {
    return { ...this.store.state, ...this.own };
  }

  set(change: Partial<State>): void {
    this.own = { ...this.own, ...ownPart(change) };
    if (this.store.state.fleet?.current === this.remote) this.store.set(change);
  }

  say(text: string, tone?: Tone): void {
    this.store.say(`${this.remote.name}: ${text}`, tone);
  }

  readonly complain = (error: unknown): void => {
    this.store.complain(error);
    this.say((error as Error).message, "bad");
  };

  start(onNews: () => void, ring: () => void): void {
    const { readings } = this;
    this.remote.listener = {
      failed: this.complain,
      changed: () => {
        if (this.remote.trouble) this.goStale();
        this.jobs.poll();
        onNews();
      },
    };
    this.remote.watch((snapshot) => {
      const wasAway = this.own.snapshot?.stale ?? true;
      [this.heardMs, this.slow] = [performance.now(), false];
      this.set(readings.add(snapshot));
      if (readings.alarm) {
        this.say(`${readings.alarm.message}.`, "bad");
        ring();
      }
      if (wasAway) onNews();
    });
  }

  noticeSilence(): void {
    if (this.remote.trouble || performance.now() - this.heardMs < this.remote.intervalMs + LATE_MS) return;
    this.slow = true;
    this.goStale();
  }

  private goStale(): void {
    const { snapshot } = this.own;
    if (!snapshot || snapshot.stale) return;
    const gpus: Snapshot["gpus"] = snapshot.gpus.map((gpu) =>
      gpu.status === "lost" ? gpu : { ...gpu, status: "stale" },
    );
    this.set({ snapshot: { ...snapshot, stale: true, gpus } });
  }
}
