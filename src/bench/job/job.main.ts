// A job's process. The workload runs in a worker, so this thread is free to pass on progress and to see the runner go.
import { writeFileSync } from "node:fs";
import { SHARE_ENV, Worker } from "node:worker_threads";
import { KIB } from "../../core/units.ts";
import { programPath } from "../../system/programs.ts";
import { removeScratch, SCRATCH_VARIABLE } from "../../system/scratch.ts";
import type { FromJob, ToJob } from "./protocol.ts";

/** Exiting would wait for a native call to return. The signal goes to our own process group, helpers included. */
function die(): void {
  removeScratch(process.env[SCRATCH_VARIABLE]);
  process.kill(0, "SIGKILL");
}

function send(message: FromJob): void {
  process.send?.(message, (error: Error | null) => error && die());
}

try {
  // When memory runs out, Linux should take the benchmark and not the user's work.
  writeFileSync("/proc/self/oom_score_adj", "1000");
} catch {
  // Other systems have no such setting.
}

let worker: Worker | undefined;
process.on("disconnect", die);
process.on("message", (message: ToJob) => {
  if (worker) return worker.postMessage(message);
  // Engines choose devices through variables that native code reads, and a worker's own copy would not reach it.
  worker = new Worker(programPath("worker"), { workerData: message, env: SHARE_ENV });
  worker.on("message", (reply: FromJob) => {
    send({ type: "memory", peakBytes: process.resourceUsage().maxRSS * KIB });
    send(reply);
  });
  worker.on("error", (error: Error) =>
    send({ type: "done", facts: { status: "failed", reason: `It crashed: ${error.message}`, problem: "crashed" } }),
  );
});
