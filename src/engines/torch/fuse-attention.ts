// Finds attention in a graph, with its gradients, and gives it to PyTorch's fused kernels as a user's model would.
import { replacing } from "../../graph/rewrite.ts";
import type { Graph, Tensor } from "../../graph/tensor.ts";

/** Ops that only torch_network.py knows. The gradient is that for the queries, with the keys' and values' as extras. */
type Fused = { op: "attention"; scale: number; learns: boolean } | { op: "attentionGradient" } | { op: "permuted" };

const fused = (like: Tensor, op: Fused, inputs: readonly Tensor[]): Tensor =>
  Object.assign({ ...like, inputs }, op) as object as Tensor;

/** The kernels take any strides, so the heads need not be copied apart. */
const asView = (x: Tensor): Tensor => (x.op === "transpose" ? fused(x, { op: "permuted" }, x.inputs) : x);

interface Found {
  query: Tensor;
  key: Tensor;
  value: Tensor;
  shares: Tensor;
  scale: number;
  output?: Tensor;
  gradient?: Tensor;
}

/** softmax(scale × query keyᵀ) value, over [batch, heads, tokens, size]. */
function match(product: Tensor): Found | null {
  const [shares, value] = product.inputs;
  const scaled = shares?.inputs[0];
  const [scores, factor] = scaled?.inputs ?? [];
  const [query, key] = scores?.inputs ?? [];
  if (product.op !== "matmul" || product.transposeA || product.transposeB || product.shape.length !== 4) return null;
  if (shares?.op !== "softmax" || scaled?.op !== "mul" || factor?.op !== "constant" || factor.shape.length > 0)
    return null;
  if (scores?.op !== "matmul" || scores.transposeA || !scores.transposeB || !query || !key || !value) return null;
  const alike = [query, key, value].every(({ shape }) => String(shape) === String(product.shape));
  const distinct = new Set([query, key, value]).size === 3;
  return alike && distinct ? { query, key, value, shares, scale: factor.values[0] as number } : null;
}

export function fuseAttention(graph: Graph): Graph {
  const all: Found[] = [];

  function gradientOf(found: Found, dy: Tensor): Tensor {
    const output = Object.assign(found.output as Tensor, { learns: true });
    found.gradient ??= fused(dy, { op: "attentionGradient" }, [asView(dy), output]);
    return found.gradient;
  }

  return replacing(graph, (tensor) => {
    const made = match(tensor);
    if (made) {
      const { query, key, value, scale } = made;
      made.output = fused(tensor, { op: "attention", scale, learns: false }, [query, key, value].map(asView));
      all.push(made);
      return made.output;
    }
    if (tensor.op !== "matmul") return tensor;
    // These are the four products that `gradient` makes of attention's two.
    const [a, b] = tensor.inputs as [Tensor, Tensor];
    const { shape, dtype, transposeA, transposeB } = tensor;
    const extra = (of: Tensor, index: 0 | 1): Tensor => ({ op: "extra", index, inputs: [of], shape, dtype });
    for (const found of all) {
      if (a === found.shares && transposeA) return extra(gradientOf(found, b), 1);
      if (b === found.value && transposeB) gradientOf(found, a);
      if (found.gradient && b === found.key && !transposeA && !transposeB) return found.gradient;
      if (found.gradient && b === found.query && transposeA) return extra(found.gradient, 0);
    }
    return tensor;
  });
}
