// One size of a batch search. Each is a whole short job in a process of its own: running out of memory ends only
// that process, and its peak is what the real job's will be.
import { readFileSync } from "node:fs";
import { freemem } from "node:os";
import { UserError } from "../../core/errors.ts";
import type { Job, Progress } from "../../core/job.ts";
import type { Snapshot } from "../../core/reading.ts";
import { formatBytes, KIB } from "../../core/units.ts";
import { JobProcess, peakBytesOf } from "../job/job-process.ts";
import { freeBytesNow, whyNoRoomNow } from "../place/memory-fit.ts";
import type { Trial, Trials } from "./search.ts";

/** Of the memory that was available when the search began. Linux starts to swap before that is all gone. */
const BUDGET_SHARE = 0.75;
/** Others allocate meanwhile, and a GPU that shares the host's memory does so outside any process's count. */
const RESERVE_SHARE = 0.15;
const POLL_MS = 25;
const TRIAL = { warmup: 2, samples: null, durationSeconds: 1 };
const QUICK_TRIAL = { warmup: 1, samples: 3, durationSeconds: null };

export interface TrialContext {
  /** The machine before the search. */
  snapshot: Snapshot | null;
  threads: number;
  /** How many jobs will run at once, and so share the host's memory. */
  sharers: number;
  whenStopped(end: () => void): () => void;
  report(progress: Progress): void;
}

/** In memory or in swap. Zero where there is no /proc, which leaves the search with its forecast. */
function heldBytes(pid: number | null | undefined): number {
  try {
    const lines = readFileSync(`/proc/${pid}/status`, "utf8").matchAll(/^Vm(?:RSS|Swap):\s*(\d+)/gm);
    return [...lines].reduce((sum, [, kib]) => sum + Number(kib) * KIB, 0);
  } catch {
    return 0;
  }
}

export function trialsOf(
  job: Job,
  name: string,
  { snapshot, threads, sharers, whenStopped, report }: TrialContext,
): Trials {
  const onHost = { ...job, device: { ...job.device, memoryShared: true } };
  const availableBytes = (snapshot && freeBytesNow(onHost, snapshot)) ?? freemem();
  const budgetBytes = (availableBytes * BUDGET_SHARE) / sharers;
  const sized = (batch: number): Job => ({
    ...job,
    params: { ...job.params, [name]: batch },
    options: { ...job.options, ...(job.options.quick ? QUICK_TRIAL : TRIAL) },
    freeBytes: snapshot ? freeBytesNow(job, snapshot) : undefined,
  });
  const tooLarge = `It was ended before it ran out of memory or swapped: ${formatBytes(budgetBytes)} can be spared.`;

  async function run(batch: number): Promise<Trial> {
    const running = new JobProcess(sized(batch), threads);
    const { record } = running;
    report({ ...running.progress, phase: "searching", trying: `${name}=${batch}` });
    const poll = setInterval(() => {
      const scarce = process.platform === "linux" && freemem() < availableBytes * RESERVE_SHARE;
      if (scarce || heldBytes(record.pid) + heldBytes(record.helper?.pid) > budgetBytes)
        running.end("failed", tooLarge, "out-of-memory");
    }, POLL_MS);
    const unwatch = whenStopped(() => running.end("stopped", "It was stopped."));
    await running.ready;
    running.go();
    await running.ended;
    clearInterval(poll);
    unwatch();
    const { status = "failed", reason, problem, seconds, itemsPerSecond } = record.facts;
    // Whoever kills a process that has just grown is most likely the kernel.
    const outOfMemory = problem === "out-of-memory" || problem === "killed";
    if (status !== "ok") return { status, reason: reason ?? status, outOfMemory };
    if (!seconds) throw new Error("A trial passed without a time");
    const peakBytes = peakBytesOf(record);
    if ((peakBytes ?? 0) > budgetBytes) return { status: "failed", reason: tooLarge, outOfMemory: true };
    return { status, itemsPerSecond: itemsPerSecond ?? batch / seconds.median, stepSeconds: seconds.median, peakBytes };
  }

  function refusal(batch: number): string | null {
    try {
      return snapshot && whyNoRoomNow(sized(batch), snapshot);
    } catch (error) {
      if (error instanceof UserError) return error.message;
      throw error;
    }
  }

  return { budgetBytes, refusal, run };
}
