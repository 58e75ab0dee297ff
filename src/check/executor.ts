// The executor of a check's jobs. They are benchmarks, with one process for each card, and a verdict after the last.

import type { Executor, ExecutorContext } from "../bench/executor.ts";
import { WarmProcesses } from "../bench/job/warm-processes.ts";
import { type GroupOptions, runGroup } from "../bench/run-group.ts";
import type { CheckReport } from "../core/check.ts";
import type { Job } from "../core/job.ts";
import { Queue } from "../queue/queue.ts";
import { admit } from "./admit.ts";
import { concludeEnded, logFailure } from "./conclude.ts";
import { STAGES } from "./stages/list.ts";
import { CheckStore } from "./store.ts";

async function prepare(jobs: readonly Job[], context: ExecutorContext): Promise<[Job[], GroupOptions]> {
  const { stateDir, stopping } = context;
  try {
    const check = new CheckStore(stateDir).open(jobs[0]?.checkId ?? "");
    const stage = check?.jobs.find(({ id }) => id === jobs[0]?.id)?.stage;
    const stopped = (): boolean => jobs.every(({ id }) => stopping().has(id));
    if (check && stage) return [await admit(jobs, check, context, stopped), { inTurn: STAGES[stage].inTurn }];
  } catch (error) {
    logFailure(error);
  }
  return [
    jobs.map((job) => ({ ...job, skipReason: "Its check's files cannot be read or written. Run the check again." })),
    {},
  ];
}

/** Each needs CUDA started afresh, in a process that is shown every card. */
function onAllCards(checkId: string | undefined, { stateDir }: ExecutorContext): Job[] {
  const queued = new Queue(stateDir).read().jobs.map(({ job }) => job);
  return queued.filter((job) => job.checkId === checkId && job.engine === "cuda" && job.devices.length > 1);
}

export function checkExecutor({ onVerdict }: { onVerdict?(report: CheckReport): void } = {}): Executor {
  const warm = new WarmProcesses();
  let checkId: string | undefined;
  return {
    async run(jobs, context) {
      if (jobs[0]?.checkId !== checkId) for (const job of onAllCards(jobs[0]?.checkId, context)) warm.expect(job);
      checkId = jobs[0]?.checkId;
      await warm.release(jobs);
      const sinceMs = Date.now();
      const [admitted, options] = await prepare(jobs, context);
      await runGroup(admitted, context, { ...options, warm, sinceMs });
    },
    async between([next], stateDir, machine) {
      if (next?.checkId !== checkId) await warm.release();
      for (const report of await concludeEnded(stateDir, machine)) onVerdict?.(report);
    },
  };
}
