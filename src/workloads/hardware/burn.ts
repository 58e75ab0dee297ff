import { setTimeout as delay } from "node:timers/promises";
import { UserError } from "../../core/errors.ts";
import type { Params } from "../../core/job.ts";
import { numberParam, type Setting } from "../../core/params.ts";
import type { Measurement } from "../../core/result.ts";
import type { Comparison, Counted, Step } from "../../core/step.ts";
import { meanSeries } from "../../core/thinning.ts";
import { formatBytes } from "../../core/units.ts";
import type { ProductBatch } from "../../graph/capabilities.ts";
import { countFlops, inputBytes, peakBytes } from "../../graph/cost.ts";
import { FLOAT_TYPES, TOLERANCE } from "../../graph/dtype.ts";
import { type HostArray, type HostTensor, reader, toFloat64 } from "../../graph/host-tensor.ts";
import { byteCount, type DeviceTensor } from "../../graph/tensor.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import { times } from "../float64.ts";
import { toleranceOn } from "../kernels/half-sums.ts";
import { defaultMatmulSize, defaultMatmulType, tensorCoreType } from "../kernels/matmul.ts";
import type { Context, Prepared, Workload } from "../workload.ts";
import { burnGraph, Feeder, waitingQueue } from "./burn-queue.ts";
import { freeOf, safeShare } from "./memory-share.ts";

/** A sample is the mean of this long a run of products, so that a burn of days keeps few of them. */
const SAMPLE_MS = 200;
const MAX_COPIES = 4096;
const VERIFIED_ELEMENTS = 256;
/** Each thread of our own kernel computes a square of this side. */
const OWN_SIDE = 8;

const graphOf = (params: Params): ReturnType<typeof burnGraph> =>
  burnGraph({ size: numberParam(params, "size"), dtype: dtypeOf(params) });

/** Copies of `a` over the set share of free memory. Each product reads the next. */
async function fill(context: Context, a: HostTensor): Promise<DeviceTensor[]> {
  const { backend, device, params } = context;
  const free = freeOf(context);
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

function negated(tensor: HostTensor): HostTensor {
  const data = tensor.data.slice();
  const half = data instanceof Uint16Array;
  for (let at = 0; at < data.length; at++) data[at] = half ? (data[at] as number) ^ 0x8000 : -(data[at] as number);
  return { ...tensor, data };
}

const bytesOf = (data: HostArray): Buffer => Buffer.from(data.buffer, data.byteOffset, data.byteLength);

/** Verifies the sums of one product each time that it is computed. */
function sumVerifier(right: Omit<Comparison, "actual">, exact: boolean) {
  let first: ProductBatch["sums"][number] | undefined;
  return (sums: ProductBatch["sums"][number]): (Comparison | Counted)[] => {
    // The same bits need no second look, and comparing them takes microseconds.
    if (first && bytesOf(first.data).equals(bytesOf(sums.data)))
      return [{ against: right.against, checkedValues: sums.data.length, wrongValues: 0 }];
    const actual = toFloat64(sums);
    const repeated = first &&
      exact && { actual, expected: toFloat64(first), against: "its first result", tolerance: 0 };
    first ??= sums;
    return [{ ...right, actual }, ...(repeated ? [repeated] : [])];
  };
}

function usesTensorCores({ device, engine, params }: Context): boolean | null {
  if (params.kernel === "own" || params.dtype === "f32" || device.kind !== "gpu") return false;
  const told = device.vendor === "nvidia" && ["cuda", "torch"].includes(engine) && params.dtype !== "f64";
  return told ? tensorCoreType(device) !== null : null;
}

/** How long until the load is next due. Phases go by the wall clock, so that all the GPUs of a machine step together. */
function idleMs(pulseMs: number): number {
  const intoCycle = pulseMs > 0 ? Date.now() % (2 * pulseMs) : 0;
  return intoCycle < pulseMs ? 0 : 2 * pulseMs - intoCycle;
}

async function prepare(context: Context): Promise<Prepared> {
  const { backend, params, random } = context;
  const [size, dtype, graph] = [numberParam(params, "size"), dtypeOf(params), graphOf(params)];
  const [a, b] = [random.uniform([size, size], dtype), random.uniform([size, size], dtype)];
  // No weight is near zero, where it would hide its column. They are small so that the sums fit f16.
  const weights = random.uniform([size, 1], dtype, 1 / 32, 1 / 16);
  const expected = times(a, times(b, toFloat64(weights)));
  // Products take b and -b by turns, so what the last one left cannot pass for a kernel that wrote nothing.
  const bs = [await backend.upload(b), await backend.upload(negated(b))];
  const signOf = (product: number): number => (product % 2 === 0 ? 1 : -1);
  const setup = { size, dtype, weights: await backend.upload(weights), ownKernel: params.kernel === "own" };
  const queue = await (backend.productQueue?.(setup) ?? waitingQueue(backend, setup));
  const copies = await fill(context, a);
  const feeder = new Feeder(queue, (at) => [copies[at % copies.length] as DeviceTensor, bs[at % 2] as DeviceTensor]);
  const { tolerance, notes } = toleranceOn(graph, backend);
  const judged = { against: "float64", tolerance: tolerance(dtype) };
  // Rounding in a short format would hide a small error from float64, but not from an earlier run of the same sum.
  const exact = TOLERANCE[dtype] > TOLERANCE.f32;
  const verifiers = [1, -1].map((sign) =>
    sumVerifier({ ...judged, expected: expected.map((sum) => sign * sum) }, exact),
  );
  const flops = countFlops(backend.productQueue ? { product: graph.product } : graph);
  const pulseMs = 1000 * numberParam(params, "pulse");
  const speed = meanSeries();
  let [products, samples, pulses] = [0, 0, 0];

  const verify = ({ sums }: ProductBatch): (Comparison | Counted)[] =>
    sums.flatMap((each) => verifiers[products++ % 2]?.(each) ?? []);

  const step: Step = async () => {
    const comparisons: (Comparison | Counted)[] = [];
    if (idleMs(pulseMs) > 0) {
      comparisons.push(...(await feeder.drain()).flatMap(verify));
      await delay(Math.ceil(idleMs(pulseMs)));
      pulses++;
    }
    let [total, count] = [0, 0];
    const endMs = performance.now() + SAMPLE_MS;
    do {
      const batch = await feeder.next();
      comparisons.push(...verify(batch));
      total += batch.seconds;
      count += batch.sums.length;
    } while (performance.now() < endMs && idleMs(pulseMs) === 0);
    speed.add((flops * count) / total);
    samples++;
    return { seconds: total / count, comparisons };
  };

  async function check(): Promise<(Comparison | Counted)[]> {
    const batches = await feeder.drain();
    await feeder.submit(1);
    batches.push(...(await feeder.drain()));
    const [aAt, bAt, sign] = [reader(a), reader(b), signOf(feeder.submitted - 1)];
    const indices = random.indices(size * size, VERIFIED_ELEMENTS);
    const elements = Float64Array.from(indices, (index) => {
      const [row, column] = [index - (index % size), index % size];
      let sum = 0;
      for (let at = 0; at < size; at++) sum += aAt(row + at) * bAt(at * size + column);
      return sign * sum;
    });
    return [...batches.flatMap(verify), { actual: await queue.read(indices), expected: elements, ...judged }];
  }

  const burn = (): NonNullable<Measurement["burn"]> => ({
    kernel: setup.ownKernel ? "own" : "library",
    tensorCores: usesTensorCores(context),
    products,
    coveredBytes: Math.min(products, copies.length) * byteCount(a),
    pulses,
  });
  return {
    step,
    check,
    work: { flopsPerStep: flops },
    series: () => [{ name: "speed", unit: "FLOP/s", values: speed.values }],
    whenWrong: () => ({ burn: burn() }),
    findings: () => ({
      burn: burn(),
      stepsPerSample: Math.max(1, Math.round(products / samples)),
      notes: [
        `Each of ${products} products was verified. Their inputs were spread over ${formatBytes(burn().coveredBytes)} of memory.`,
        ...(setup.ownKernel ? ["Our own f32 kernel is slower than cuBLAS, and leaves the tensor cores untested."] : []),
        ...(backend.productQueue ? [] : ["This engine waits for each product, so the device rests between them."]),
        ...notes,
      ],
    }),
  };
}

/** Only cuda knows just what it will need. */
function defaultShare({ device, engine, quick }: Setting): number {
  return quick ? 0 : safeShare(device, engine === "cuda" ? 0.9 : 0.5);
}

export const burn: Workload = {
  name: "burn",
  summary: "verified matrix products over most of free memory, for 60 s or --duration",
  together: true,
  params: [
    {
      name: "kernel",
      help: "library: the engine's own product, such as cuBLAS's; own: our f32 kernel, which needs only NVIDIA's driver",
      type: "choice",
      choices: ["library", "own"],
      default: () => "library",
      implied: true,
    },
    length("size", "the side of the matrices", (setting, { kernel }) =>
      kernel === "own" && !setting.quick ? 4096 : defaultMatmulSize(setting),
    ),
    dtypeParam(FLOAT_TYPES, (setting, { kernel }) => (kernel === "own" ? "f32" : defaultMatmulType(setting))),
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
    {
      name: "pulse",
      help: "seconds of full load and of idle, by turns; 0 for a steady load",
      type: "number",
      min: 0,
      max: 60,
      default: () => 0,
      implied: true,
    },
  ],
  outline(params) {
    const graph = graphOf(params);
    const own = params.kernel === "own";
    if (own && (params.dtype !== "f32" || numberParam(params, "size") % OWN_SIDE !== 0))
      throw new UserError(`kernel=own takes dtype=f32 and a size that is a multiple of ${OWN_SIDE}.`);
    const negatedBytes = byteCount(graph.product);
    return {
      work: { flopsPerStep: countFlops(graph), headline: "flops" },
      demand: own ? { graphs: [], ability: "own-kernels" } : { graphs: [graph], ability: "watched-memory" },
      hostBytes: inputBytes(graph) + negatedBytes,
      deviceBytes: peakBytes(graph) + negatedBytes,
      inPlaceBytes: inputBytes(graph) + negatedBytes,
      schedule: { durationSeconds: 60, unbatched: true },
      quickSchedule: { samples: 3, unbatched: true },
      temperatureLimitCelsius: numberParam(params, "celsius"),
    };
  },
  prepare,
};
