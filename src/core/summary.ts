// What a machine did over a stretch of time. Recordings are made of these, and so are `usage` and the charts' past.

/** A reading's mean and its peak; one number when those are the same; null when it was unknown throughout. */
export type Figure = number | [mean: number, peak: number] | null;

export const meanOf = (figure: Figure | undefined): number | null =>
  Array.isArray(figure) ? figure[0] : (figure ?? null);
export const peakOf = (figure: Figure | undefined): number | null =>
  Array.isArray(figure) ? figure[1] : (figure ?? null);

export interface Measured {
  /** How long it was watched. */
  seconds: number;
  /** In the order of the summary's `names`. */
  figures: Figure[];
}

/** Each is null when the device does not tell. */
export const TOTALS = ["energyJoules", "throttledSeconds", "powerCappedSeconds", "heldIdleSeconds"] as const;

export type Totals = Record<(typeof TOTALS)[number], number | null>;

export interface GpuSummary extends Measured, Totals {
  id: string;
  index: number;
  name: string | null;
  /** When it ends idle with memory in use: since when it has been. */
  idleSinceMs?: number;
}

export interface ProcessSummary extends Measured {
  key: string;
  pid: number;
  user: string | null;
  program: string;
  /** All that it was seen on. */
  gpuIndexes: number[];
  /** Only where it was not on all of those throughout. */
  gpuSeconds?: number;
  /** When it was first and last seen, where that is not the whole summary's start or end. */
  fromMs?: number;
  toMs?: number;
}

export interface ServerSummary extends Measured {
  key: string;
  engine: string | null;
  model: string | null;
}

export interface UserSummary {
  /** Null when the processes' owner is not known. */
  user: string | null;
  gpuSeconds: number;
  heldIdleSeconds: number;
}

export interface Summary {
  schema: 1;
  fromMs: number;
  toMs: number;
  /** Each names its own readings, so one line can be read without any other. */
  names: { gpu: string[]; host: string[]; process: string[]; server?: string[] };
  /** Its `seconds` are those of the whole summary. */
  host: Measured;
  gpus: GpuSummary[];
  processes: ProcessSummary[];
  users: UserSummary[];
  /** Absent when there was none. */
  servers?: ServerSummary[];
}

export const gpuSecondsOf = ({ gpuSeconds, seconds, gpuIndexes }: ProcessSummary): number =>
  gpuSeconds ?? seconds * gpuIndexes.length;

const finite = Number.isFinite;
const isText = (value: unknown): boolean => typeof value === "string";
const isMaybeText = (value: unknown): boolean => value === null || isText(value);
const all = <T>(list: T[], test: (item: T) => boolean): boolean => Array.isArray(list) && list.every(test);
const isFigure = (figure: Figure): boolean =>
  figure === null || (Array.isArray(figure) ? finite(figure[0]) && finite(figure[1]) : finite(figure));
const isMeasured = (part: Measured): boolean =>
  finite(part?.seconds) && part.seconds >= 0 && all(part.figures, isFigure);
const isGpu = (gpu: GpuSummary): boolean =>
  isMeasured(gpu) &&
  isText(gpu.id) &&
  finite(gpu.index) &&
  isMaybeText(gpu.name) &&
  finite(gpu.idleSinceMs ?? 0) &&
  TOTALS.every((name) => gpu[name] === null || finite(gpu[name]));
const isProcess = (each: ProcessSummary): boolean =>
  isMeasured(each) &&
  isText(each.key) &&
  isText(each.program) &&
  isMaybeText(each.user) &&
  all(each.gpuIndexes, finite) &&
  finite((each.gpuSeconds ?? 0) + (each.fromMs ?? 0) + (each.toMs ?? 0));
const isUser = (each: UserSummary): boolean =>
  isMaybeText(each?.user) && finite(each.gpuSeconds) && finite(each.heldIdleSeconds);

/** No schema library: a month holds a million figures, and `usage` must answer within a second. */
export function isSummary(value: unknown): value is Summary {
  const summary = value as Summary | null | undefined;
  return (
    summary?.schema === 1 &&
    finite(new Date(summary.fromMs).getTime() + new Date(summary.toMs).getTime()) &&
    finite(summary.fromMs) &&
    summary.toMs > summary.fromMs &&
    all([summary.names?.gpu, summary.names?.host, summary.names?.process], (names) => all(names, isText)) &&
    isMeasured(summary.host) &&
    all(summary.gpus, isGpu) &&
    all(summary.processes, isProcess) &&
    all(summary.users, isUser) &&
    all(summary.names.server ?? [], isText) &&
    all(summary.servers ?? [], (each) => isMeasured(each) && isText(each.key))
  );
}
