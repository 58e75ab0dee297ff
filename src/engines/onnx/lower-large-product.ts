// A large matrix product on the CPU. ONNX Runtime gives each thread one share, whose rows leave the cache between
// panels. As a batch of tiles, they stay in it, and a thread that is ahead takes more of them.
import type { TensorOf } from "../../graph/tensor.ts";
import type { ModelBuilder } from "./builder.ts";

const TILE = { rows: 512, columns: 128 };
/** Below these lengths the two reordering copies cost what they save. Above, they would take memory that counts. */
const LENGTH = { least: 2048, most: 4096 };

/** A weight is left alone, since ONNX Runtime packs it when the model loads. */
export function gainsFromTiles({ inputs, shape, dtype, transposeA, transposeB }: TensorOf<"matmul">): boolean {
  const [rows = 0, columns = 0] = shape;
  if (dtype !== "f32" || transposeA || transposeB || shape.length !== 2) return false;
  if (rows % TILE.rows !== 0 || columns % TILE.columns !== 0) return false;
  return inputs.every(
    (each) => each.op === "input" && each.shape.every((length) => length >= LENGTH.least && length <= LENGTH.most),
  );
}

export function lowerLargeProduct(
  model: ModelBuilder,
  product: TensorOf<"matmul">,
  [a = "", b = ""]: string[],
): string {
  const [rows = 0, columns = 0] = product.shape;
  const bands = model.reshape(a, [rows / TILE.rows, 1, TILE.rows, -1]);
  const panels = model.transpose(model.reshape(b, [-1, columns / TILE.columns, TILE.columns]), [1, 0, 2]);
  return model.reshape(model.transpose(model.node("MatMul", [bands, panels]), [0, 2, 1, 3]), product.shape);
}
