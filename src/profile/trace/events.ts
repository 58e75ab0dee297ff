// Sorts a trace's events by what they are, and keeps only the numbers that the figures need.
import { Column, Spans } from "./spans.ts";
import { BadTrace } from "./stream.ts";

/** About 20 GB of trace. */
const MOST_EVENTS = 80_000_000;
/** A name's number shares a double with a correlation id of 32 bits. */
export const MOST_NAMES: number = 2 ** 20;
const MOST_THREADS = 100_000;
/** A launch itself costs the CPU about this long, so a GPU ends such kernels as fast as they can be sent. */
export const TINY_MICROS = 10;

/** In lower case. Traces from 2021 have the shorter names. */
const CATEGORIES = new Map<string, "operator" | "annotation" | "launch" | "kernel" | "copy">([
  ["cpu_op", "operator"],
  ["operator", "operator"],
  ["user_annotation", "annotation"],
  ["cuda_runtime", "launch"],
  ["runtime", "launch"],
  ["cuda_driver", "launch"],
  ["kernel", "kernel"],
  ["gpu_memcpy", "copy"],
  ["memcpy", "copy"],
  // The profiler before Kineto had no categories, and these stood in place of a process.
  ["cpu functions", "operator"],
  ["cuda functions", "kernel"],
]);

interface TraceEvent {
  ph?: unknown;
  cat?: unknown;
  name?: unknown;
  pid?: unknown;
  tid?: unknown;
  ts?: unknown;
  dur?: unknown;
  args?: { correlation?: unknown; device?: unknown; stream?: unknown } | null;
}

export class Thread {
  readonly operators: Spans = new Spans();
  readonly operatorNames: Column = new Column(Uint32Array);
  readonly launchTimes: Column = new Column();
  readonly launchIds: Column = new Column(Uint32Array);
}

export class Events {
  readonly names: string[] = [];
  readonly threads: Map<string, Thread> = new Map();
  /** Kernels and copies, each with the number of its name, the id of its launch, and its stream or 0. */
  readonly gpu: Spans = new Spans();
  readonly gpuNames: Column = new Column(Uint32Array);
  readonly gpuLaunchIds: Column = new Column(Uint32Array);
  readonly gpuStreams: Column = new Column(Uint32Array);
  readonly copyNames: Set<number> = new Set();
  /** Gloo's, which is no work of a GPU. */
  readonly hostCommunication: Spans = new Spans();
  readonly loader: Spans = new Spans();
  readonly profilerSteps: Spans = new Spans();
  /** Moments at which a step ends: those that `--torch` marked, and each optimizer's. */
  readonly marks: Column = new Column();
  readonly optimizerEnds: Map<string, Column> = new Map();
  /** When the autograd engine began each of its nodes. */
  readonly backwardStarts: Column = new Column();
  loaderHasWorkers: boolean | null = null;
  deviceIndex: number | null = null;
  /** From the first of the CPU's events to the last. */
  cpuFrom: number = Number.POSITIVE_INFINITY;
  cpuTo: number = Number.NEGATIVE_INFINITY;
  launchCount = 0;
  kept = 0;
  private readonly streams = new Map<string, number>();
  private readonly numbers = new Map<string, number>();

  private numberOf(name: string): number {
    let number = this.numbers.get(name);
    if (number === undefined) {
      number = this.names.push(name) - 1;
      if (number >= MOST_NAMES) throw new BadTrace(`has over ${MOST_NAMES} names, the limit. Trace fewer steps.`);
      this.numbers.set(name, number);
    }
    return number;
  }

  private threadOf({ pid, tid }: TraceEvent): Thread {
    const key = `${pid} ${tid}`;
    let thread = this.threads.get(key);
    if (!thread) {
      if (this.threads.size >= MOST_THREADS)
        throw new BadTrace(`has over ${MOST_THREADS} threads, the limit. Trace fewer steps.`);
      thread = new Thread();
      this.threads.set(key, thread);
    }
    return thread;
  }

  private addGpuWork(event: TraceEvent, name: string, isCopy: boolean, start: number, micros: number): void {
    const { args, pid, tid } = event;
    const number = this.numberOf(name);
    if (isCopy) this.copyNames.add(number);
    else if (this.deviceIndex === null && /^\d+$/.test(`${args?.device}`)) this.deviceIndex = Number(args?.device);
    const timed = Number.isFinite(start + micros);
    this.gpu.add(timed ? start : 0, timed ? start + micros : -1);
    this.gpuNames.push(number);
    this.gpuLaunchIds.push(Number(args?.correlation));
    const stream = `${args?.device ?? pid} ${args?.stream ?? tid}`;
    if (!this.streams.has(stream) && this.streams.size < MOST_THREADS) this.streams.set(stream, this.streams.size + 1);
    this.gpuStreams.push(this.streams.get(stream) ?? 0);
  }

  /** Whether it was one of the ranges that frame operators. Old traces file those as operators too. */
  private addRange(name: string, start: number, end: number): boolean {
    if (name.startsWith("ProfilerStep#")) this.profilerSteps.add(start, end);
    else if (name === "gpubench-tui#step") this.marks.push(end);
    else if (/^gloo:|::wait_tensor$/.test(name)) this.hostCommunication.add(start, end);
    else if (name.startsWith("enumerate(DataLoader)#")) {
      this.loader.add(start, end);
      this.loaderHasWorkers ||= !name.includes("SingleProcess");
    } else if (name.startsWith("Optimizer.step#")) {
      const ends = this.optimizerEnds.get(name) ?? new Column();
      this.optimizerEnds.set(name, ends);
      ends.push(end);
    } else return name.startsWith("Optimizer.");
    return true;
  }

  add(given: unknown): void {
    const event: TraceEvent = given ?? {};
    const { name, args } = event;
    if (event.ph !== "X" || typeof name !== "string") return;
    const category = CATEGORIES.get(String(event.cat ?? event.pid).toLowerCase());
    if (!category) return;
    const [start, micros] = [Number(event.ts ?? undefined), Number(event.dur ?? undefined)];
    if (++this.kept > MOST_EVENTS) throw new BadTrace(`has over ${MOST_EVENTS} events, the limit. Trace fewer steps.`);
    if (category === "kernel" || category === "copy") {
      this.addGpuWork(event, name, category === "copy", start, micros);
      return;
    }
    if (!Number.isFinite(start + micros))
      throw new BadTrace(
        `is damaged: an event "${name.slice(0, 80)}" has no number for its ts or dur. Export it again.`,
      );
    // The profiler gives a range that never ended a duration below zero.
    if (micros < 0) return;
    this.cpuFrom = Math.min(this.cpuFrom, start);
    this.cpuTo = Math.max(this.cpuTo, start + micros);
    if (category === "launch") {
      if (!name.includes("Launch") || name.includes("HostFunc")) return;
      this.launchCount++;
      const thread = this.threadOf(event);
      thread.launchTimes.push(start);
      thread.launchIds.push(Number(args?.correlation));
    } else if (!this.addRange(name, start, start + micros)) {
      // A collective is known by its annotation, and the operator within that only records its arguments.
      if (category === "annotation" ? !name.startsWith("nccl:") : name === "record_param_comms") return;
      if (name.startsWith("autograd::engine::")) this.backwardStarts.push(start);
      const thread = this.threadOf(event);
      thread.operators.add(start, start + micros);
      thread.operatorNames.push(this.numberOf(name));
    }
  }
}
