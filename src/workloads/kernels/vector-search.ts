import { UserError } from "../../core/errors.ts";
import type { Params } from "../../core/job.ts";
import { numberParam } from "../../core/params.ts";
import type { Comparison } from "../../core/step.ts";
import { TOLERANCE } from "../../graph/dtype.ts";
import type { HostTensor } from "../../graph/host-tensor.ts";
import { everyIndex } from "../../graph/host-tensor.ts";
import { concat, constant, div, gatherND, input, matmul, mul, reduce, reshape, sqrt, topK } from "../../graph/ops.ts";
import type { Graph } from "../../graph/tensor.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import { dot, times } from "../float64.ts";
import type { Context, Workload } from "../workload.ts";
import { type KernelCase, kernelWorkload } from "./kernel.ts";

const VERIFIED_QUERIES = 8;
const MOST_QUERIES = 8192;
const MOST_NEIGHBOURS = 256;

function sizesOf(params: Params): Record<"rows" | "dims" | "queries" | "k", number> {
  const of = (name: string): number => numberParam(params, name);
  return { rows: of("rows"), dims: of("dims"), queries: of("queries"), k: of("k") };
}

/** As in a real index, the embeddings have unit length already, and a query is scaled when it comes. */
function graph(params: Params): Graph {
  const { rows, dims, queries, k } = sizesOf(params);
  if (k > rows) throw new UserError(`k is ${k}, and there are only ${rows} embeddings. Lower k or raise rows.`);
  const asked = input("queries", [queries, dims], dtypeOf(params));
  const lengths = reshape(sqrt(reduce("sum", mul(asked, asked), [1])), [queries, 1]);
  const scores = matmul(div(asked, lengths), input("embeddings", [rows, dims], dtypeOf(params)), { transposeB: true });
  const neighbours = topK(scores, k);
  const owners = constant(
    Array.from({ length: queries * k }, (_, at) => Math.floor(at / k)),
    [queries * k, 1],
    "i32",
  );
  return { neighbours, similarities: gatherND(scores, concat([owners, reshape(neighbours, [queries * k, 1])], 1)) };
}

function makeCase({ params, random }: Context): KernelCase {
  const { rows, dims, queries, k } = sizesOf(params);
  const rowOf = ({ data }: HostTensor, row: number): HostTensor["data"] => data.subarray(row * dims, (row + 1) * dims);
  const embeddings = random.uniform([rows, dims], dtypeOf(params));
  for (let row = 0; row < rows; row++) {
    const values = rowOf(embeddings, row);
    const size = Math.sqrt(dot(values, values));
    for (let at = 0; at < dims; at++) values[at] = (values[at] as number) / size;
  }
  const asked = random.uniform([queries, dims], dtypeOf(params));
  const judged = { against: "float64", tolerance: TOLERANCE[dtypeOf(params)] };

  /** Near ties may come in either order, so neighbours are judged by their true scores and not by their numbers. */
  function judge(query: number, neighbours: Float64Array, similarities: Float64Array): Comparison[] {
    const values = rowOf(asked, query);
    const size = Math.sqrt(dot(values, values));
    const scores = times(
      embeddings,
      Float64Array.from(values, (value) => value / size),
    );
    const actual = neighbours.map((row, rank) =>
      neighbours.indexOf(row) === rank ? (scores[row] ?? Number.NaN) : Number.NaN,
    );
    const expected = scores.sort().slice(-k).reverse();
    return [
      { actual, expected, ...judged },
      { actual: similarities, expected, ...judged },
    ];
  }

  return {
    inputs: { queries: asked, embeddings },
    async check({ read }) {
      const all = await read({ neighbours: everyIndex(queries * k), similarities: everyIndex(queries * k) });
      const of = (values: Float64Array, query: number): Float64Array => values.subarray(query * k, (query + 1) * k);
      return [...random.indices(queries, VERIFIED_QUERIES)].flatMap((query) =>
        judge(query, of(all.neighbours, query), of(all.similarities, query)),
      );
    },
  };
}

export const vectorSearch: Workload = kernelWorkload({
  name: "vector-search",
  summary: "exact top-k cosine search over embeddings",
  headline: "items",
  params: [
    length("rows", "embeddings in the index", ({ quick }) => (quick ? 2000 : 100_000)),
    length("dims", "numbers in each embedding", ({ quick }) => (quick ? 32 : 256)),
    {
      name: "queries",
      help: "queries in each step",
      type: "integer",
      min: 1,
      max: MOST_QUERIES,
      scales: true,
      default: ({ quick }) => (quick ? 8 : 64),
    },
    { name: "k", help: "neighbours for each query", type: "integer", min: 1, max: MOST_NEIGHBOURS, default: () => 10 },
    dtypeParam(["f32", "f64"]),
  ],
  graph,
  work: (params) => ({ itemsPerStep: numberParam(params, "queries"), itemName: "queries" }),
  makeCase,
});
