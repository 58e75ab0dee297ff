// A chart of time against size, as the screen and the exports both draw it.
import type { Device } from "../core/job.ts";

export interface Runner {
  /** The device and the engine, in words. */
  label: string;
  device: Device;
  engine: string;
  /** Only where the same run was made under several tags, which are then drawn apart. */
  tag?: string;
}

export interface SizeLine extends Runner {
  /** One that its place does not name has `words`. */
  points: { size: number; seconds: number; words?: string }[];
  /** The size from which it beats the CPU, if it loses below that. */
  crossover: number | null;
  verdict: string | null;
}

export interface SizeChart {
  title: string;
  workload: string;
  axis: string;
  /** What the seconds are, if not those of a step. */
  time?: string;
  lines: SizeLine[];
}
