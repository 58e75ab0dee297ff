import { typicalIntervalMs } from "../../core/recording.ts";
import type { Replay } from "../services.ts";
import { Readings } from "./readings.ts";
import type { ReplayState } from "./state.ts";
import type { Store } from "./store.ts";

/** However the file was sampled, the screen changes at most ten times a second and at least once. */
const TICK_MS = { least: 100, most: 1000 };
/** After a seek, this many earlier readings fill the charts and the event list. */
const BACKFILL = 400;
const SPEEDS = [1, 2, 5, 10, 30, 100];

/** Plays a recording into the store. */
export class Player {
  private readonly store: Store;
  private readonly source: Replay;
  private readonly intervalMs: number;
  private readings: Readings;
  private replay: ReplayState;

  constructor(store: Store, source: Replay) {
    this.store = store;
    this.source = source;
    this.intervalMs = typicalIntervalMs(source.recording);
    this.readings = new Readings(this.intervalMs);
    const { length } = source.recording;
    this.replay = { name: source.name, position: -1, length, playing: true, speed: 1 };
    this.seek(0);
    const tickMs = Math.min(TICK_MS.most, Math.max(TICK_MS.least, this.intervalMs));
    const perTick = Math.max(1, Math.round(tickMs / this.intervalMs));
    setInterval(() => this.replay.playing && this.step(perTick * this.replay.speed), tickMs);
  }

  step(readings: number): void {
    this.seek(this.replay.position + readings);
  }

  seek(wanted: number): void {
    const { recording } = this.source;
    const position = Math.max(0, Math.min(recording.length - 1, wanted));
    let next = this.replay.position + 1;
    if (position < this.replay.position || position - next > BACKFILL) {
      this.readings = new Readings(this.intervalMs);
      next = Math.max(0, position - BACKFILL);
    }
    let seen = {};
    for (; next <= position; next++) seen = this.readings.add(recording.at(next), recording.timeAt(next));
    this.replay = { ...this.replay, position, playing: this.replay.playing && position < recording.length - 1 };
    this.store.set({ ...seen, replay: this.replay });
  }

  /** Stops at the first reading that is not before this time. */
  pauseAt(timeMs: number): void {
    const { recording } = this.source;
    let position = 0;
    while (position < recording.length - 1 && (recording.timeAt(position) ?? 0) < timeMs) position++;
    this.replay = { ...this.replay, playing: false };
    this.seek(position);
  }

  /** Playing from the end starts over. */
  toggle(): void {
    const { playing, position, length } = this.replay;
    this.replay = { ...this.replay, playing: !playing };
    this.seek(position === length - 1 ? 0 : position);
  }

  changeSpeed(steps: number): void {
    this.replay = { ...this.replay, speed: SPEEDS[SPEEDS.indexOf(this.replay.speed) + steps] ?? this.replay.speed };
    this.store.set({ replay: this.replay });
  }
}
