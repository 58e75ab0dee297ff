// Runs every op's case on one engine, in a process of its own as a job does, and prints the values as JSON.
import { messageOf } from "../../src/core/errors.ts";
import { findEngine } from "../../src/engines/list.ts";
import { fromValues } from "../../src/graph/host-tensor.ts";
import { type DeviceTensor, elementCount, inputsOf } from "../../src/graph/tensor.ts";
import { OP_CASES } from "./op-cases.ts";

const { engine, device } = JSON.parse(process.env.OPS_TARGET!);
const backend = await (await findEngine(engine).load()).open(device, { threads: 2 });
const values: Record<string, number[] | string> = {};
for (const { name, output, inputs: given } of OP_CASES) {
  try {
    const inputs: Record<string, DeviceTensor> = {};
    for (const each of inputsOf({ output }))
      inputs[each.name] = await backend.upload(fromValues(given[each.name]!, each.shape, each.dtype));
    const program = await backend.compile({ output });
    const read = { output: new Int32Array(elementCount(output.shape)).map((_, at) => at) };
    // Twice, to catch an op that writes into its inputs.
    values[name] = [...(await program.run({ inputs, repeats: 2, read })).values.output!];
    await program.free();
  } catch (error) {
    values[name] = messageOf(error);
  }
}
process.stdout.write(JSON.stringify(values), () => process.exit());
