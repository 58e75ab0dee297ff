import { once } from "node:events";
import { availableParallelism } from "node:os";
import { buffer, text } from "node:stream/consumers";
import { deserialize } from "node:v8";
import type { Job, Params } from "../../core/job.ts";
import { programPath } from "../../system/programs.ts";
import { spawnTethered } from "../../system/tethered.ts";
import type { Values } from "../../workloads/workload.ts";

/** More would gain little on a batch of two, and several GPUs' jobs may ask at once. */
const MOST_THREADS = 8;

export interface ReferenceRequest {
  job: Pick<Job, "workload" | "device" | "options">;
  params: Params;
  threads: number;
}

/** It runs in a process of its own, so that its memory is not counted as the job's. */
export async function askReference({ workload, device, options }: Job, params: Params): Promise<Values> {
  const threads = options.threads ?? Math.min(MOST_THREADS, availableParallelism());
  const request: ReferenceRequest = { job: { workload, device, options }, params, threads };
  const { child, kill } = spawnTethered([programPath("reference"), JSON.stringify(request)]);
  try {
    const [output, said, [status, signal]] = await Promise.all([
      buffer(child.stdout),
      text(child.stderr),
      once(child, "exit"),
    ]);
    if (status === 0) return deserialize(output);
    const cause = signal === "SIGKILL" ? "out of memory" : (signal ?? said.trim().split("\n").at(-1));
    throw new Error(`ort-cpu could not work out the right answer to check against: ${cause}`);
  } finally {
    kill();
  }
}
