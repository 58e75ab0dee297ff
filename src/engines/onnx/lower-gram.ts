// XᵀX on the CPU. ONNX Runtime has no symmetric product, so one triangle is built from blocks.
import { elementCount, type Tensor } from "../../graph/tensor.ts";
import type { ModelBuilder } from "./builder.ts";
import { inputPart } from "./input-parts.ts";

/** The width of a panel in ONNX Runtime's own product. More blocks than this would only add ops. */
const BLOCK = { columns: 128, most: 8 };
/** What a thread takes of a band, so that its blocks are in the cache for all their products. */
const THREAD_ELEMENTS = 2 ** 19;
const MOST_BANDS = 64;

export function gainsFromSymmetry(product: Tensor): boolean {
  const x = product.inputs[0];
  if (product.op !== "matmul" || !product.symmetric || x?.op !== "input") return false;
  const [rows = 0, columns = 0] = x.shape;
  return columns > 1.5 * BLOCK.columns && rows >= columns;
}

function blockWidths(columns: number): number[] {
  const width = BLOCK.columns * Math.ceil(columns / BLOCK.columns / BLOCK.most);
  return Array.from({ length: Math.ceil(columns / width) }, (_, at) => Math.min(width, columns - at * width));
}

/** Those of the blocks below the diagonal, which are copied and not computed. */
export function flopsSavedBySymmetry(product: Tensor): number {
  const [rows = 0, columns = 0] = product.inputs[0]?.shape ?? [];
  return rows * blockWidths(columns).reduce((rest, width) => rest - width ** 2, columns ** 2);
}

/** `name` is that of x, which is an input. */
export function lowerGram(model: ModelBuilder, x: Tensor, name: string, threads: number): string {
  const [rows = 0, columns = 0] = x.shape;
  const widths = blockWidths(columns);
  const share = Math.ceil(Math.max(THREAD_ELEMENTS / columns, widths[0] ?? 0, rows / threads / MOST_BANDS));
  const pairs = [...widths.keys()].flatMap((row) =>
    [...widths.keys()].slice(row).map((column) => [row, column] as const),
  );
  /** By the count of lanes, each of which keeps a sum of its own. */
  const totals = new Map<number, string>();

  for (let first = 0; first < rows; ) {
    // The last few rows, which do not go round, are one thread's.
    const lanes = rows - first >= threads ? threads : 1;
    const end = first + lanes * Math.min(share, Math.floor((rows - first) / lanes));
    const band = inputPart(model, name, x.dtype, first * columns, end * columns);
    const operands = [model.reshape(band, [lanes, -1, columns]), model.integers(widths)];
    const blocks = model.special("Split", operands, { outputs: widths.length }, { axis: 2 });
    const products = pairs.map((pair) => {
      const factors = pair.map((at) => blocks[at] as string);
      return model.reshape(model.special("FusedMatMul", factors, { contrib: true }, { transA: 1 })[0] as string, [
        lanes,
        -1,
      ]);
    });
    // As one value, so that ONNX Runtime finishes a band before it begins the next.
    const [all, earlier] = [model.concat(products, 1), totals.get(lanes)];
    totals.set(lanes, earlier ? model.node("Add", [earlier, all]) : all);
    first = end;
  }
  const total = model.reduce("ReduceSum", model.concat([...totals.values()], 0), [0]);
  const shapes = pairs.map((pair) => pair.map((at) => widths[at] as number));
  const flat = model.special("Split", [total, model.integers(shapes.map(elementCount))], { outputs: pairs.length });
  const sums = new Map(
    pairs.map((pair, at) => [pair.join(" "), model.reshape(flat[at] as string, shapes[at] as number[])]),
  );
  const blockAt = (row: number, column: number): string =>
    sums.get(`${row} ${column}`) ?? model.transpose(blockAt(column, row), [1, 0]);
  const strips = widths.map((_, row) =>
    model.concat(
      [...widths.keys()].map((column) => blockAt(row, column)),
      1,
    ),
  );
  return model.concat(strips, 0);
}
