// The runner's side of a command: it hands each to a supervisor, which goes on without the runner.
import { spawn } from "node:child_process";
import { setTimeout as delay } from "node:timers/promises";
import type { Executor, ExecutorContext } from "../bench/executor.ts";
import { messageOf } from "../core/errors.ts";
import { type Job, progressSchema } from "../core/job.ts";
import { bareResult, finishOrphan, isOrphan } from "../queue/finish.ts";
import type { Queue } from "../queue/queue.ts";
import { identityOf, isAlive } from "../system/process-identity.ts";
import { programPath } from "../system/programs.ts";
import { signalQuietly } from "./ending.ts";

const RETRY_MS = 1000;

async function handOver(job: Job, context: ExecutorContext): Promise<void> {
  if (job.skipReason !== null) return context.finish(bareResult(job, "skipped", job.skipReason));
  const supervisor = spawn(process.execPath, [programPath("supervisor"), context.stateDir], {
    detached: true,
    stdio: ["pipe", "inherit", "inherit"],
  }).on("error", () => {});
  supervisor.stdin?.on("error", () => {});
  try {
    const { pid } = supervisor;
    if (pid === undefined) throw new Error("no process can be started");
    const owners = [{ pid, identity: identityOf(pid) }];
    const progress = progressSchema.parse({
      startedAt: new Date().toISOString(),
      phase: "starting",
      owners,
      devices: job.devices,
    });
    // It starts nothing until it is told, which is after the queue says who has these GPUs.
    context.markStarted(job.id, progress);
    supervisor.stdin?.end(JSON.stringify({ job, progress }));
  } catch (error) {
    supervisor.stdin?.end();
    console.error(`Cannot start ${job.id} yet: ${messageOf(error)}`);
    await delay(RETRY_MS);
  }
}

export const commandExecutor: Executor = {
  run: async (jobs, context) => void (await Promise.all(jobs.map((job) => handOver(job, context)))),
};

const askedAtMs = new Map<string, number>();

/** For commands whose supervisor was killed. Each keeps its GPUs until it ends, and can still be stopped. */
export function tendCommands(queue: Queue): void {
  const { jobs, stopping } = queue.read();
  for (const entry of jobs) {
    const { id, command } = entry.job;
    if (entry.status !== "running" || !command) continue;
    const [supervisor, own] = entry.progress?.owners ?? [];
    if (isOrphan(entry)) finishOrphan(queue, entry);
    else if (stopping.has(id) && supervisor && own && !isAlive(supervisor.pid, supervisor.identity)) {
      const sinceMs = askedAtMs.get(id);
      if (sinceMs === undefined) askedAtMs.set(id, performance.now());
      if (sinceMs === undefined) signalQuietly(-own.pid, "SIGTERM");
      else if (performance.now() - sinceMs > 1000 * command.graceSeconds) signalQuietly(-own.pid, "SIGKILL");
    }
  }
}
