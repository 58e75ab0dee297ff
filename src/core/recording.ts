import type { Snapshot } from "./reading.ts";

/** Readings from a file, in any order of access. There is at least one. */
export interface Recording {
  readonly length: number;
  at(position: number): Snapshot;
  /** Milliseconds since the epoch, or null when the file does not say. Cheap enough to search by. */
  timeAt(position: number): number | null;
  close(): void;
}

/** The usual time between its readings. */
export function typicalIntervalMs(recording: Recording): number {
  const gaps: number[] = [];
  for (let position = 1; position < Math.min(recording.length, 100); position++) {
    const [before, after] = [recording.timeAt(position - 1), recording.timeAt(position)];
    if (before !== null && after !== null && after > before) gaps.push(after - before);
  }
  return gaps.sort((a, b) => a - b)[gaps.length >> 1] ?? 1000;
}
