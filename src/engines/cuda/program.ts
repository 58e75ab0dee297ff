import type { Program, Run, RunOutput } from "../../graph/backend.ts";
import { byteCount, type Graph, type Tensor, tensorsOf } from "../../graph/tensor.ts";
import type { Block, Context } from "./context.ts";
import type { Blas } from "./cublas.ts";

function launcher(tensor: Tensor, addressOf: (tensor: Tensor) => bigint, blas: Blas): () => void {
  const [left, right] = tensor.inputs as [Tensor, Tensor];
  const [m = 0, n = 0] = tensor.shape;
  const operands = { a: addressOf(left), b: addressOf(right), c: addressOf(tensor), m, n };
  if (tensor.op === "add") return blas.add(tensor.dtype, operands);
  if (tensor.op !== "matmul") throw new Error(`cuda has no ${tensor.op}`);
  return blas.multiply(tensor.dtype, { ...operands, k: right.shape[0] ?? 0, transposeA: tensor.transposeA });
}

/** Every result gets its memory now, so that only kernels lie between a run's events. */
export function compile(graph: Graph, context: Context, openBlas: () => Blas): Program {
  const computed = tensorsOf(graph).filter(({ op }) => op !== "input");
  const blas = computed.length > 0 ? openBlas() : null;
  const results = new Map(computed.map((tensor) => [tensor, context.allocate(byteCount(tensor))]));

  async function run({ inputs, repeats, read }: Run): Promise<RunOutput> {
    const blockOf = (tensor: Tensor): Block =>
      (tensor.op === "input" ? inputs[tensor.name] : results.get(tensor)) as Block;
    const launches = blas ? computed.map((tensor) => launcher(tensor, (each) => blockOf(each).address, blas)) : [];
    // Or an earlier run's right answer would hide a kernel that wrote nothing.
    if (read) for (const block of results.values()) context.wipe(block);
    const seconds = context.time(repeats, () => {
      for (const launch of launches) launch();
    });
    const values: RunOutput["values"] = {};
    for (const [name, tensor] of Object.entries(graph)) {
      if (read?.[name]) values[name] = context.read(blockOf(tensor), tensor.dtype, read[name]);
    }
    return { seconds, values };
  }

  return {
    run,
    async free() {
      for (const block of results.values()) block.free();
    },
  };
}
