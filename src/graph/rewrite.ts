// Ops that some engines lack, built from ones that they have. The work that is counted stays that of the original.
import { add, constant, matmul, mul, reshape, sqrt, sub, transpose } from "./ops.ts";
import { elementCount, type Graph, type Tensor, type TensorOf, tensorsOf } from "./tensor.ts";

interface Built {
  tensor: Tensor;
  note: string;
}

/** Newton–Schulz. Each round squares the error of X, so the bounds on A tell how many rounds it takes. */
function iteratedInverse({ inputs, singularValues, dtype }: TensorOf<"inverse">): Built {
  const a = inputs[0] as Tensor;
  const [low, high] = [singularValues[0] ** 2, singularValues[1] ** 2];
  let x = mul(transpose(a, [1, 0]), 2 / (low + high));
  let rounds = 0;
  for (let error = (high - low) / (high + low); error > (dtype === "f64" ? 1e-16 : 1e-7); error **= 2, rounds++) {
    x = sub(add(x, x), matmul(x, matmul(a, x)));
  }
  const how = `${rounds} Newton–Schulz rounds of two products, started from known bounds on the matrix`;
  return { tensor: x, note: `This engine has no inverse, so it ran ${how}. FLOPs are those of a direct inverse.` };
}

function spectrumByProducts({ inputs, shape, dtype }: TensorOf<"spectrum">): Built {
  const x = inputs[0] as Tensor;
  const [length = 1, bins = 1] = [x.shape.at(-1), shape.at(-1)];
  const rows = reshape(x, [elementCount(x.shape) / length, length]);
  const squared = (wave: (angle: number) => number): Tensor => {
    const turns = (at: number): number => ((Math.floor(at / bins) * (at % bins)) % length) / length;
    const basis = Array.from({ length: length * bins }, (_, at) => wave(2 * Math.PI * turns(at)));
    const part = matmul(rows, constant(basis, [length, bins], dtype));
    return mul(part, part);
  };
  return {
    tensor: reshape(sqrt(add(squared(Math.cos), squared(Math.sin))), shape),
    note: "The Fourier transform ran as matrix products, for want of a fast one in this engine. FLOPs are those of an FFT.",
  };
}

const REWRITES = { inverse: iteratedInverse, spectrum: spectrumByProducts };

export type Rewritable = keyof typeof REWRITES;

/** The graph with each tensor swapped for what `swap` makes of it, once its inputs have been. */
export function replacing(graph: Graph, swap: (tensor: Tensor) => Tensor): Graph {
  const replaced = new Map<Tensor, Tensor>();
  const now = (tensor: Tensor): Tensor => replaced.get(tensor) as Tensor;
  for (const tensor of tensorsOf(graph)) replaced.set(tensor, swap({ ...tensor, inputs: tensor.inputs.map(now) }));
  return Object.fromEntries(Object.entries(graph).map(([name, tensor]) => [name, now(tensor)]));
}

/** The same outputs without these ops, and a note for the result on each that was replaced. */
export function rewriteOps(ops: readonly Rewritable[], graph: Graph): { graph: Graph; notes: string[] } {
  const notes = new Set<string>();
  const rewritten = replacing(graph, (tensor) => {
    const op = ops.find((each) => each === tensor.op);
    const built = op && (REWRITES[op] as (tensor: Tensor) => Built)(tensor);
    if (built) notes.add(built.note);
    return built?.tensor ?? tensor;
  });
  return { graph: rewritten, notes: [...notes] };
}
