// A runner works inside the allocation that started it. So each Slurm job step has a queue and a lock of its own,
// under slurm/ in the state directory, and only the results are shared.
import { existsSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { listIfThere, makePrivateFolder, parseJson, readIfThere, writeWhole } from "../system/files.ts";
import { isAlive } from "../system/process-identity.ts";
import { findStepDaemon, pidNamespace } from "../system/slurm.ts";
import { bareResult, finish } from "./finish.ts";
import { takeLock } from "./lock.ts";
import { Queue } from "./queue.ts";

const stepSchema = z.object({ pid: z.number().int().positive(), identity: z.string(), seenFrom: z.string() });

const stepFile = ({ home }: Queue): string => join(home, "step.json");
const viewpoint = (): string => `${hostname()} ${pidNamespace()}`;

/** Notes what the queue's life depends on. The runner cannot find that itself, as it is detached. */
export function tieToStep(queue: Queue): void {
  const daemon = queue.allocation === null || existsSync(stepFile(queue)) ? null : findStepDaemon();
  if (!daemon) return;
  makePrivateFolder(queue.home);
  writeWhole(stepFile(queue), JSON.stringify({ ...daemon, seenFrom: viewpoint() }));
}

/** False too when that cannot be told from here. */
export function stepHasEnded(queue: Queue): boolean {
  if (queue.allocation === null) return false;
  const step = stepSchema.safeParse(parseJson(readIfThere(stepFile(queue)))).data;
  return step?.seenFrom === viewpoint() && !isAlive(step.pid, step.identity);
}

/** Slurm kills a job's runner with the job. What that left unfinished gets its result here, and never runs. */
export function closeEndedQueues(stateDir: string): void {
  for (const allocation of listIfThere(join(stateDir, "slurm"))) {
    const queue = new Queue(stateDir, allocation);
    if (allocation.startsWith(".") || !stepHasEnded(queue) || !takeLock(queue.home)) continue;
    for (const entry of queue.read().jobs) {
      const startedAt = entry.status === "running" ? entry.progress?.startedAt : null;
      finish(queue, bareResult(entry.job, "stopped", "Its Slurm job ended first.", { startedAt }));
    }
    rmSync(queue.home, { recursive: true, force: true });
  }
}
