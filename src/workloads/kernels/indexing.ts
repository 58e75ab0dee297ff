// Reading and adding at random places: gather, scatter and bincount.
import type { Params } from "../../core/job.ts";
import { numberParam, type Param } from "../../core/params.ts";
import { BYTES, sumTolerance } from "../../graph/dtype.ts";
import { type HostTensor, zeros } from "../../graph/host-tensor.ts";
import { gatherND, input, scatterAdd } from "../../graph/ops.ts";
import type { Random } from "../../graph/random.ts";
import { elementCount, type Shape, type Tensor } from "../../graph/tensor.ts";
import { COLS, dtypeOf, dtypeParam, length, ROWS } from "../common-params.ts";
import type { Context, Workload } from "../workload.ts";
import { type KernelCase, kernelWorkload } from "./kernel.ts";

const DIMS: Param = {
  name: "dims",
  help: "how many numbers make one index",
  type: "integer",
  min: 1,
  max: 4,
  default: () => 2,
  implied: true,
};

/** A table of `places`, each holding a `row`, and `count` indices into it. */
interface Layout {
  places: Shape;
  row: Shape;
  count: number;
}

/** About as many places as indices, on a grid with equal sides. */
function gridOf(params: Params): Layout {
  const [count, dims] = [numberParam(params, "rows"), numberParam(params, "dims")];
  return { places: Array(dims).fill(Math.round(count ** (1 / dims))), row: [numberParam(params, "cols")], count };
}

const binsOf = (params: Params): Layout => ({
  places: [numberParam(params, "bins")],
  row: [],
  count: numberParam(params, "rows"),
});

function inputsFor({ places, row, count }: Layout, params: Params): [table: Tensor, indices: Tensor, updates: Tensor] {
  return [
    input("table", [...places, ...row], dtypeOf(params)),
    input("indices", [count, places.length], "i32"),
    input("updates", [count, ...row], dtypeOf(params)),
  ];
}

/** `placeOf` gives an index's place as one number, in row-major order. */
function randomIndices(
  { places, count }: Layout,
  random: Random,
): { indices: HostTensor; placeOf(at: number): number } {
  const indices = zeros([count, places.length], "i32");
  const { data } = indices;
  for (let at = 0; at < data.length; at++) data[at] = random.below(places[at % places.length] as number);
  const placeOf = (at: number): number =>
    places.reduce((place, side, axis) => place * side + (data[at * places.length + axis] as number), 0);
  return { indices, placeOf };
}

function poseScatter(layout: Layout, table: HostTensor, { params, random }: Context): KernelCase {
  const { indices, placeOf } = randomIndices(layout, random);
  const updates = random.uniform([layout.count, ...layout.row], dtypeOf(params));
  const width = elementCount(layout.row);
  const sums = Float64Array.from(table.data);
  for (let at = 0; at < layout.count; at++) {
    const start = placeOf(at) * width;
    for (let column = 0; column < width; column++)
      sums[start + column] = (sums[start + column] as number) + (updates.data[at * width + column] as number);
  }
  const terms = layout.count / elementCount(layout.places);
  const limits = { tolerance: sumTolerance(dtypeOf(params), terms), scale: Math.sqrt(Math.max(1, terms) / 3) };
  return {
    inputs: { table, indices, updates },
    check: async ({ compare }) => [await compare("sums", (index) => sums[index] as number, limits)],
  };
}

const sumBytes = ({ places, row }: Layout): number => BYTES.f64 * elementCount([...places, ...row]);
const rowsOf = (params: Params): { itemsPerStep: number; itemName: string } => ({
  itemsPerStep: numberParam(params, "rows"),
  itemName: "rows",
});

export const gather: Workload = kernelWorkload({
  name: "gather",
  summary: "reads rows at random N-dimensional indices; bound by memory's latency",
  headline: "bytes",
  params: [ROWS, COLS, DIMS, dtypeParam(["f32", "f64"])],
  graph(params) {
    const [table, indices] = inputsFor(gridOf(params), params);
    return { rows: gatherND(table, indices) };
  },
  work(params) {
    const { places, row, count } = gridOf(params);
    const rowBytes = elementCount(row) * BYTES[dtypeOf(params)];
    return { ...rowsOf(params), bytesPerStep: count * (places.length * BYTES.i32 + 2 * rowBytes) };
  },
  makeCase({ params, random }) {
    const layout = gridOf(params);
    const table = random.uniform([...layout.places, ...layout.row], dtypeOf(params));
    const { indices, placeOf } = randomIndices(layout, random);
    const width = elementCount(layout.row);
    const picked = (index: number): number =>
      table.data[placeOf(Math.floor(index / width)) * width + (index % width)] as number;
    return {
      inputs: { table, indices },
      check: async ({ compare }) => [await compare("rows", picked, { tolerance: 0 })],
    };
  },
});

export const scatter: Workload = kernelWorkload({
  name: "scatter",
  summary: "adds rows at random N-dimensional indices, which may repeat",
  headline: "bytes",
  params: [ROWS, COLS, DIMS, dtypeParam(["f32", "f64"])],
  graph: (params) => ({ sums: scatterAdd(...inputsFor(gridOf(params), params)) }),
  work: rowsOf,
  checkBytes: (params) => sumBytes(gridOf(params)),
  makeCase(context) {
    const layout = gridOf(context.params);
    return poseScatter(
      layout,
      context.random.uniform([...layout.places, ...layout.row], dtypeOf(context.params)),
      context,
    );
  },
});

export const bincount: Workload = kernelWorkload({
  name: "bincount",
  summary: "adds each row's weight to its bin; many threads write to few places",
  headline: "bytes",
  params: [ROWS, length("bins", "how many bins", () => 1000), dtypeParam(["f32", "f64"])],
  graph: (params) => ({ sums: scatterAdd(...inputsFor(binsOf(params), params)) }),
  work: rowsOf,
  checkBytes: (params) => sumBytes(binsOf(params)),
  makeCase(context) {
    const layout = binsOf(context.params);
    return poseScatter(layout, zeros(layout.places, dtypeOf(context.params)), context);
  },
});
