// The inverse by halves, through the Schur complement. It is the 2n³ FLOPs of a direct inverse, nearly all in products.
import { concat, matmul, slice, sub, unary } from "./ops.ts";
import type { Tensor, TensorOf } from "./tensor.ts";

const DIRECT_SIDE = 128;

export function byBlocks(inverse: TensorOf<"inverse">): Tensor {
  const whole = inverse.inputs[0] as Tensor;
  const side = whole.shape[0] as number;
  if (!inverse.definite || side <= DIRECT_SIDE) return inverse;
  const invert = (x: Tensor): Tensor => byBlocks({ ...inverse, inputs: [x], shape: x.shape });
  const halves = (x: Tensor, axis: number): [Tensor, Tensor] => [
    slice(x, axis, 0, side >> 1),
    slice(x, axis, side >> 1, side),
  ];
  const [top, bottom] = halves(whole, 0);
  const [[a, b], [c, d]] = [halves(top, 1), halves(bottom, 1)];
  const first = invert(a);
  const [right, below] = [matmul(first, b), matmul(c, first)];
  const last = invert(sub(d, matmul(c, right)));
  const negated = unary("neg", last);
  const corner = matmul(right, negated);
  return concat([concat([sub(first, matmul(corner, below)), corner], 1), concat([matmul(negated, below), last], 1)], 0);
}
