// The thread that computes. It blocks in native code for as long as a kernel takes.
import { once } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { messageOf, UserError } from "../../core/errors.ts";
import { findEngine } from "../../engines/list.ts";
import { type Backend, Declined } from "../../graph/backend.ts";
import { workloadOf } from "../../workloads/targets.ts";
import { execute, type JobHarness } from "./execute.ts";
import type { FromJob, ToJob } from "./protocol.ts";

const port = parentPort as MessagePort;
const { job, threads } = workerData as Extract<ToJob, { type: "start" }>;

let backend: Backend | undefined;

const harness: JobHarness = {
  send(message) {
    if (backend?.helper) port.postMessage({ type: "helper", ...backend.helper() } satisfies FromJob);
    port.postMessage(message);
  },
  async ready() {
    harness.send({ type: "ready" });
    await once(port, "message");
  },
};

function reasonFor(error: unknown): string {
  const message = messageOf(error).trim().split("\n")[0] ?? "";
  const outOfMemory =
    /bad_alloc|allocation failed|failed to allocate|can't allocate|out of memory|cannot allocate memory/i.test(message);
  return outOfMemory ? `It ran out of memory (${message}). Try a smaller size.` : message;
}

try {
  const driver = await findEngine(job.engine).load();
  backend = await driver.open(job.device, { threads, peers: job.peers });
  harness.send({ type: "done", facts: await execute(job, workloadOf(job), backend, harness) });
} catch (error) {
  if (!(error instanceof Declined || error instanceof UserError)) console.error(error);
  harness.send({
    type: "done",
    facts: { status: error instanceof Declined ? "skipped" : "failed", reason: reasonFor(error) },
  });
}
// The thread stays until the process is killed, since its end would tear the engine down.
port.on("message", () => {});
