import { lastUses } from "./lifetimes.ts";
import {
  type BinaryOp,
  byteCount,
  elementCount,
  type Graph,
  inputsOf,
  type Tensor,
  type TensorOf,
  tensorsOf,
  type UnaryOp,
} from "./tensor.ts";

/** How many terms each element of a product sums. */
export function summedLength(product: TensorOf<"matmul">): number {
  return product.inputs[1]?.shape.at(product.transposeB ? -1 : -2) ?? 0;
}

/** Of matrix products and convolutions, and 0 for any other op. */
function multiplyAdds(tensor: Tensor): number {
  const [first = [], second = []] = tensor.inputs.map(({ shape }) => shape);
  switch (tensor.op) {
    case "matmul":
      return elementCount(tensor.shape) * summedLength(tensor);
    case "linear":
    case "conv":
      return elementCount(tensor.shape) * elementCount(second.slice(1));
    case "convTranspose":
      return elementCount(first) * elementCount(second.slice(1));
    case "convWeightGradient":
      return elementCount(first) * elementCount(tensor.shape.slice(1));
    default:
      return 0;
  }
}

/** A multiply-add counts as two. Moving and choosing elements counts as none. */
function flopsOf(tensor: Tensor): number {
  const count = elementCount(tensor.shape);
  const [first = [], , third = []] = tensor.inputs.map(({ shape }) => shape);
  switch (tensor.op) {
    case "input":
    case "constant":
    case "where":
    case "cast":
    case "reshape":
    case "transpose":
    case "slice":
    case "concat":
    case "gatherND":
    case "topK":
    case "weight":
    case "expand":
    case "upsample":
    case "maxPool":
    case "maxPoolGradient":
    case "extra":
      return 0;
    case "reduce":
      return elementCount(first);
    case "matmul":
    case "linear":
    case "conv":
    case "convTranspose":
    case "convWeightGradient":
      return 2 * multiplyAdds(tensor);
    case "addScaled":
    case "batchNorm":
    case "layerNorm":
    case "normGradient":
    case "softmax":
      return 2 * count;
    case "activation":
    case "activationGradient":
      return count;
    case "scatterAdd":
      return elementCount(third);
    case "inverse":
      // By LU factors, as LAPACK counts it.
      return 2 * count * (tensor.shape[0] ?? 0);
    case "spectrum":
      // The customary count for a real FFT, and four for each magnitude.
      return Math.round(2.5 * elementCount(first) * Math.log2(first.at(-1) ?? 1)) + 4 * count;
    default:
      tensor.op satisfies UnaryOp | BinaryOp;
      return count;
  }
}

const total = (tensors: Tensor[], of: (tensor: Tensor) => number): number =>
  tensors.reduce((sum, tensor) => sum + of(tensor), 0);

export function countFlops(graph: Graph): number {
  return total(tensorsOf(graph), flopsOf);
}

/** Of matrix products and convolutions alone, which is how the FLOPs of models are published. */
export function productFlops(graph: Graph): number {
  return 2 * total(tensorsOf(graph), multiplyAdds);
}

export function inputBytes(graph: Graph): number {
  return total(inputsOf(graph), byteCount);
}

/** The least traffic that computing the graph takes: each input read once and each output written once. */
export function movedBytes(graph: Graph): number {
  return inputBytes(graph) + total(Object.values(graph), byteCount);
}

/** The most memory in use at once, when each intermediate tensor is freed after its last use. */
export function peakBytes(graph: Graph): number {
  const isMade = ({ op }: Tensor): boolean => op !== "input";
  const doneAfter = lastUses(graph, isMade);
  let live = inputBytes(graph);
  let peak = live;
  for (const tensor of tensorsOf(graph).filter(isMade)) {
    live += byteCount(tensor);
    peak = Math.max(peak, live);
    live -= total(doneAfter(tensor), byteCount);
  }
  return peak;
}
