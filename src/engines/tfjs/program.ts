import type { Program, Run, RunOutput } from "../../graph/backend.ts";
import { fromValues, type HostTensor } from "../../graph/host-tensor.ts";
import { lastUses } from "../../graph/lifetimes.ts";
import { rewriteOps } from "../../graph/rewrite.ts";
import { type DeviceTensor, type Graph, type Op, type Tensor, tensorsOf } from "../../graph/tensor.ts";
import { KERNELS, type Kernel, REWRITTEN, type Tf, typeOf, type Value } from "./kernels.ts";

const FIRST = Int32Array.of(0);

export interface Uploaded extends DeviceTensor {
  value: Value;
}

/** A GPU works through its queue in order, so this also waits for all that was launched before. */
function elements(tf: Tf, value: Value, indices: Int32Array): Float64Array {
  const picked = tf.tidy(() => tf.gather(tf.reshape(value, [-1]), tf.tensor1d(indices, "int32")));
  const values = Float64Array.from(picked.dataSync());
  picked.dispose();
  return values;
}

export function upload(tf: Tf, tensor: HostTensor): Uploaded {
  const value = tf.tensor(tensor.data as Float32Array | Int32Array, [...tensor.shape], typeOf(tensor));
  // The native back end moves the values only when an op first reads them.
  elements(tf, value, FIRST);
  return { value, free: () => value.dispose() };
}

export function compile(tf: Tf, original: Graph): Program {
  const { graph, notes } = rewriteOps(REWRITTEN, original);
  const tensors = tensorsOf(graph);
  const doneAfter = lastUses(graph);
  const steps = tensors
    .filter(({ inputs }) => inputs.length > 0)
    .map((node) => ({ node, kernel: KERNELS[node.op] as Kernel<Op>, done: doneAfter(node) }));
  const constants = new Map<Tensor, Value>();
  for (const node of tensors) {
    if (node.op === "constant") constants.set(node, upload(tf, fromValues(node.values, node.shape, node.dtype)).value);
  }

  async function run({ inputs, repeats, read = {} }: Run): Promise<RunOutput> {
    const held = new Map(constants);
    for (const node of tensors) if (node.op === "input") held.set(node, (inputs[node.name] as Uploaded).value);
    const valueFor = (node: Tensor): Value => held.get(node) as Value;
    const start = performance.now();
    for (let repeat = 0; repeat < repeats; repeat++) {
      for (const { node, kernel, done } of steps) {
        held.get(node)?.dispose();
        held.set(
          node,
          tf.tidy(() => kernel(tf, node, node.inputs.map(valueFor) as [Value, Value, Value])),
        );
        for (const used of done) valueFor(used).dispose();
      }
    }
    const values: RunOutput["values"] = {};
    for (const [name, node] of Object.entries(graph)) {
      const picked = elements(tf, valueFor(node), read[name] ?? FIRST);
      if (read[name]) values[name] = picked;
    }
    const seconds = (performance.now() - start) / 1000;
    for (const { node } of steps) held.get(node)?.dispose();
    return { seconds, values };
  }

  return { notes, run, free: async () => tf.dispose([...constants.values()]) };
}
