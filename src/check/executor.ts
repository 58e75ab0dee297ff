// The executor of a check's jobs. They are benchmarks, with one process for each card, and a verdict after the last.
import type { Executor } from "../bench/executor.ts";
import { WarmProcesses } from "../bench/job/warm-processes.ts";
import { runGroup } from "../bench/run-group.ts";
import { admit } from "./admit.ts";
import { concludeEnded } from "./conclude.ts";

export function checkExecutor(): Executor {
  const warm = new WarmProcesses();
  let checkId: string | undefined;
  return {
    async run(jobs, context) {
      checkId = jobs[0]?.checkId;
      await warm.release(jobs);
      const sinceMs = Date.now();
      const stopped = (): boolean => jobs.every(({ id }) => context.stopping().has(id));
      await runGroup(await admit(jobs, context.stateDir, context.machine, stopped), context, { warm, sinceMs });
    },
    async between([next], stateDir, machine) {
      if (next?.checkId !== checkId) await warm.release();
      await concludeEnded(stateDir, machine);
    },
  };
}
