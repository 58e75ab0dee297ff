// Works out a workload's right answer on ort-cpu, and writes it to stdout.
import { serialize } from "node:v8";
import { messageOf } from "../../core/errors.ts";
import { open } from "../../engines/onnx/cpu.ts";
import { findWorkload } from "../../workloads/list.ts";
import type { ReferenceRequest } from "./reference.ts";

async function main(): Promise<void> {
  const { job, params, threads }: ReferenceRequest = JSON.parse(process.argv[2] ?? "");
  try {
    const backend = await open(job.device, { threads });
    const values = await findWorkload(job.workload).reference?.({ params, options: job.options, backend });
    process.stdout.write(serialize(values), () => process.exit());
  } catch (error) {
    process.stderr.write(`\n${messageOf(error).split("\n")[0]}`, () => process.exit(1));
  }
}

void main();
