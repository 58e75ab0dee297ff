import { execute } from "../../src/bench/job/execute.ts";
import { cpuDevice } from "../../src/core/device.ts";
import { jobSchema } from "../../src/core/job.ts";
import { unknownHost } from "../../src/core/unknown.ts";
import { open } from "../../src/engines/onnx/cpu.ts";
import type { Backend, Program } from "../../src/graph/backend.ts";
import { findWorkload } from "../../src/workloads/list.ts";

export type Damage = (values: Float64Array, output: string) => unknown;

/** Runs on the real engine, with `damage` done to each output that it gives back. */
export async function executeDamaged(workload: string, params: object, threads: number, damage: Damage) {
  const device = cpuDevice(unknownHost());
  const real = await open(device, { threads });
  const damaged = (program: Program): Program => ({
    ...program,
    async run(request) {
      const ran = await program.run(request);
      for (const [name, values] of Object.entries(ran.values)) damage(values, name);
      return ran;
    },
  });
  const backend: Backend = { ...real, compile: async (...args) => damaged(await real.compile(...args)) };
  const job = jobSchema.parse({
    id: "a",
    workload,
    params,
    device,
    engine: "ort-cpu",
    queuedAt: "",
    options: { quick: true },
  });
  return execute(job, findWorkload(workload), backend, { send() {}, ready: async () => {} });
}
