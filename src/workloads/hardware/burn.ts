import type { Params, Series } from "../../core/job.ts";
import { numberParam, type Setting } from "../../core/params.ts";
import type { Comparison } from "../../core/step.ts";
import { formatBytes, GIB } from "../../core/units.ts";
import type { DeviceTensor } from "../../graph/backend.ts";
import { countFlops, inputBytes, peakBytes } from "../../graph/cost.ts";
import { FLOAT_TYPES, TOLERANCE } from "../../graph/dtype.ts";
import { everyIndex, type HostTensor, reader, toFloat64 } from "../../graph/host-tensor.ts";
import { input, matmul } from "../../graph/ops.ts";
import { byteCount, type Tensor } from "../../graph/tensor.ts";
import { BoundedSeries } from "../bounded-series.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import { times } from "../float64.ts";
import { toleranceOn } from "../kernels/half-sums.ts";
import { defaultMatmulSize, defaultMatmulType } from "../kernels/matmul.ts";
import type { Context, Prepared, Workload } from "../workload.ts";

/** A sample is the mean of this long a run of products, so that a burn of days keeps few of them. */
const SAMPLE_MS = 200;
const MAX_COPIES = 4096;
const VERIFIED_ELEMENTS = 256;

/** Every element of the product is a term of one of the sums, so reading those back checks them all. */
function graphOf(params: Params): { product: Tensor; sums: Tensor } {
  const [size, dtype] = [numberParam(params, "size"), dtypeOf(params)];
  const product = matmul(input("a", [size, size], dtype), input("b", [size, size], dtype));
  return { product, sums: matmul(product, input("weights", [size, 1], dtype)) };
}

/** Copies of `a` over the set share of free memory. Each product reads the next. */
async function fill({ backend, device, params, freeBytes }: Context, a: HostTensor): Promise<DeviceTensor[]> {
  // An engine's own figure has its context taken off, but for shared memory it knows nothing of a container's limit.
  const free = (device.memoryShared ? undefined : backend.memory?.().freeBytes) ?? freeBytes ?? 0;
  const room = free * numberParam(params, "share") - (backend.memory ? 0 : peakBytes(graphOf(params)));
  const count = Math.max(1, Math.min(MAX_COPIES, Math.floor(room / byteCount(a))));
  const first = await backend.upload(a);
  const copies = [first];
  while (copies.length < count) {
    // A CPU engine uses the array in place.
    const another = (): HostTensor => (device.kind === "cpu" ? { ...a, data: a.data.slice() } : a);
    copies.push(await (backend.clone?.(first) ?? backend.upload(another())));
  }
  return copies;
}

async function prepare(context: Context): Promise<Prepared> {
  const { backend, params, random } = context;
  const [size, dtype, graph] = [numberParam(params, "size"), dtypeOf(params), graphOf(params)];
  const [a, b] = [random.uniform([size, size], dtype), random.uniform([size, size], dtype)];
  // No weight is near zero, where it would hide its column. They are small so that the sums fit f16.
  const weights = random.uniform([size, 1], dtype, 1 / 32, 1 / 16);
  const [aAt, bAt] = [reader(a), reader(b)];
  const expected = times(a, times(b, toFloat64(weights)));
  const fixed = { b: await backend.upload(b), weights: await backend.upload(weights) };
  const program = await backend.compile(graph);
  const copies = await fill(context, a);
  const all = { sums: everyIndex(size) };
  const { tolerance, notes } = toleranceOn(graph, backend);
  const judged = { against: "float64", tolerance: tolerance(dtype) };
  const speed = new BoundedSeries();
  let first: Float64Array | undefined;
  let [products, samples] = [0, 0];

  async function multiply(
    read: Record<string, Int32Array>,
  ): Promise<{ seconds: number; product?: Float64Array; comparisons: Comparison[] }> {
    const inputs = { ...fixed, a: copies[products++ % copies.length] as DeviceTensor };
    const { seconds, values } = await program.run({ inputs, repeats: 1, read });
    const actual = values.sums ?? new Float64Array();
    first ??= actual;
    // Rounding in a short format would hide a small error from float64, but not from an earlier run of the same sum.
    const repeated = { actual, expected: first, against: "its first result", tolerance: 0 };
    const differs = TOLERANCE[dtype] > TOLERANCE.f32 && actual.some((value, at) => value !== first?.[at]);
    return {
      seconds,
      product: values.product,
      comparisons: [{ actual, expected, ...judged }, ...(differs ? [repeated] : [])],
    };
  }

  async function step(): Promise<{ seconds: number; comparisons: Comparison[] }> {
    const runs = [];
    const endMs = performance.now() + SAMPLE_MS;
    do runs.push(await multiply(all));
    while (performance.now() < endMs);
    const seconds = runs.reduce((sum, run) => sum + run.seconds, 0) / runs.length;
    speed.add(countFlops(graph) / seconds);
    samples++;
    return { seconds, comparisons: runs.flatMap((run) => run.comparisons) };
  }

  async function check(): Promise<Comparison[]> {
    const indices = random.indices(size * size, VERIFIED_ELEMENTS);
    const { product = [], comparisons } = await multiply({ ...all, product: indices });
    const elements = Float64Array.from(indices, (index) => {
      const [row, column] = [index - (index % size), index % size];
      let sum = 0;
      for (let at = 0; at < size; at++) sum += aAt(row + at) * bAt(at * size + column);
      return sum;
    });
    return [...comparisons, { actual: product, expected: elements, ...judged }];
  }

  const series = (): Series[] => [{ name: "speed", unit: "FLOP/s", values: speed.values }];
  const covered = (): string => formatBytes(Math.min(products, copies.length) * byteCount(a));
  return {
    step,
    check,
    series,
    findings: () => ({
      stepsPerSample: Math.max(1, Math.round(products / samples)),
      notes: [
        `Each of ${products} products was verified. Their inputs were spread over ${covered()} of memory.`,
        ...notes,
      ],
    }),
  };
}

/** The host's memory also holds everyone else's work, so about 1 GiB is taken. Only cuda knows just what it will need. */
function defaultShare({ device, engine, quick }: Setting): number {
  if (quick) return 0;
  if (!device.memoryShared) return engine === "cuda" ? 0.9 : 0.5;
  return Math.min(0.25, Number((GIB / (device.memoryBytes ?? GIB)).toPrecision(1)));
}

export const burn: Workload = {
  name: "burn",
  summary: "verified matrix products over most of free memory, for 60 s or --duration",
  together: true,
  params: [
    length("size", "the side of the matrices", defaultMatmulSize),
    dtypeParam(FLOAT_TYPES, defaultMatmulType),
    {
      name: "share",
      help: "the share of free memory to use",
      type: "number",
      min: 0,
      max: 0.95,
      default: defaultShare,
      implied: true,
    },
    {
      name: "celsius",
      help: "stop when the device gets this hot",
      type: "integer",
      min: 1,
      max: 120,
      // Many CPUs are built to run at 95.
      default: ({ device }) => (device.kind === "gpu" ? 90 : 100),
      implied: true,
    },
  ],
  outline(params) {
    const graph = graphOf(params);
    return {
      work: { flopsPerStep: countFlops(graph), headline: "flops" },
      demand: { graphs: [graph], ability: "watched-memory" },
      hostBytes: inputBytes(graph),
      deviceBytes: peakBytes(graph),
      inPlaceBytes: inputBytes(graph),
      schedule: { durationSeconds: 60, unbatched: true },
      quickSchedule: { samples: 3, unbatched: true },
      temperatureLimitCelsius: numberParam(params, "celsius"),
    };
  },
  prepare,
};
