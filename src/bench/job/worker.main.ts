// The thread that computes. It blocks in native code for as long as a kernel takes.

import { once } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { UserError } from "../../core/errors.ts";
import { findEngine } from "../../engines/list.ts";
import { type Backend, Declined } from "../../graph/backend.ts";
import { workloadOf } from "../../workloads/targets.ts";
import { execute, type JobHarness } from "./execute.ts";
import { failureOf } from "./failure.ts";
import type { FromJob, ToJob } from "./protocol.ts";
import { paramsOf } from "./setting.ts";

const port = parentPort as MessagePort;

type Start = Extract<ToJob, { type: "start" }>;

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

/** A context that has faulted cannot be used again. */
async function released({ release }: Backend): Promise<boolean> {
  return (
    (await release?.().then(
      () => true,
      () => false,
    )) ?? false
  );
}

async function run({ job, threads, keepOpen }: Start): Promise<void> {
  try {
    const workload = workloadOf(job);
    const { ability } = workload.outline(paramsOf(job, workload)).demand;
    backend ??= await (await findEngine(job.engine).load()).open(job.device, {
      threads,
      peers: job.devices.slice(1),
      ability,
    });
    const facts = await execute(job, workload, backend, harness);
    const reusable = keepOpen && facts.status === "ok" && (await released(backend));
    harness.send({ type: "done", facts, reusable });
  } catch (error) {
    if (!(error instanceof Declined || error instanceof UserError)) console.error(error);
    harness.send({ type: "done", facts: failureOf(error) });
  }
}

/** What goes wrong here goes wrong again when the job starts, and is reported then. */
async function startDriver({ engine, device, devices }: Start["job"]): Promise<void> {
  await findEngine(engine)
    .load()
    .then(({ availability }) => availability(device, devices))
    .catch(() => {});
}

async function main(): Promise<void> {
  const first = workerData as Exclude<ToJob, { type: "go" }>;
  if (first.type === "expect") await startDriver(first.job);
  // The thread stays until the process is killed, since its end would tear the engine down.
  port.on("message", (message: ToJob) => message.type === "start" && run(message));
  if (first.type === "start") await run(first);
}

void main();
