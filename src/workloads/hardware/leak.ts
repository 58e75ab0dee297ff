import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Params, Series } from "../../core/job.ts";
import { numberParam } from "../../core/params.ts";
import type { Measurement } from "../../core/result.ts";
import type { Comparison } from "../../core/step.ts";
import { formatBytes } from "../../core/units.ts";
import { BYTES, TOLERANCE } from "../../graph/dtype.ts";
import { zeros } from "../../graph/host-tensor.ts";
import { input } from "../../graph/ops.ts";
import { byteCount, type Tensor } from "../../graph/tensor.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import type { Context, Prepared, Workload } from "../workload.ts";
import { judgeGrowth, leastLeak, MIN_EPOCHS } from "./growth.ts";

const VERIFIED_ELEMENTS = 256;
const PATTERN_LENGTH = 65_521;
const MAX_EPOCHS = 10_000;

/** In f32 there are twice the values, so that an epoch takes the same bytes on every engine. */
function valuesOf(params: Params): Tensor {
  const dtype = dtypeOf(params);
  return input("values", [(numberParam(params, "values") * BYTES.f64) / BYTES[dtype]], dtype);
}

/** Garbage that is waiting for the collector is no leak. The second pass waits for the first to free its arrays. */
function collector(): () => void {
  setFlagsFromString("--expose-gc");
  const collect: () => void = runInNewContext("gc");
  return () => {
    collect();
    collect();
  };
}

async function prepare({ backend, device, params, random }: Context): Promise<Prepared> {
  const values = valuesOf(params);
  const { shape, dtype } = values;
  const count = shape[0] as number;
  const program = await backend.compile({ values });
  const pattern = random.uniform([Math.min(count, PATTERN_LENGTH)], dtype).data;
  const collect = collector();
  const seesDevice = device.memoryShared || backend.memory !== undefined;
  const kept: unknown[] = [];
  const host: Series & { values: number[] } = { name: "process memory", unit: "B", values: [] };
  const gpu: Series & { values: number[] } = { name: "GPU memory", unit: "B", values: [] };
  const followed = backend.memory ? [host, gpu] : [host];

  async function epoch(retain: number): Promise<{ seconds: number; comparisons: Comparison[] }> {
    const start = performance.now();
    const tensor = zeros(shape, dtype);
    const { data } = tensor;
    const factor = 1 + random.next();
    for (let at = 0; at < count; at += pattern.length) data.set(pattern.subarray(0, count - at), at);
    for (let at = 0; at < count; at++) data[at] = (data[at] as number) * factor;
    const onDevice = await backend.upload(tensor);
    const seconds = (performance.now() - start) / 1000;

    const indices = random.indices(count, VERIFIED_ELEMENTS);
    const ran = await program.run({ inputs: { values: onDevice }, repeats: 1, read: { values: indices } });
    onDevice.free();
    const share = data.slice(0, Math.round(count * retain));
    // It is kept where it can be seen.
    if (share.length > 0)
      kept.push(seesDevice ? await backend.upload({ dtype, shape: [share.length], data: share }) : share);
    const expected = Float64Array.from(indices, (index) => (pattern[index % pattern.length] as number) * factor);
    const actual = ran.values.values ?? [];
    return { seconds, comparisons: [{ actual, expected, against: "float64", tolerance: TOLERANCE[dtype] }] };
  }

  async function step(): Promise<{ seconds: number; comparisons: Comparison[] }> {
    const ran = await epoch(numberParam(params, "retain"));
    collect();
    host.values.push(process.memoryUsage.rss() + (backend.helper?.().residentBytes ?? 0));
    if (backend.memory) gpu.values.push(backend.memory().usedBytes);
    return ran;
  }

  function findings(): Partial<Measurement> {
    if (host.values.length < MIN_EPOCHS) return { warnings: [`A leak is not judged from under ${MIN_EPOCHS} epochs.`] };
    const [leak] = followed
      .map((series) => judgeGrowth(series.values, byteCount(values)))
      .sort((a, b) => Number(b.leaking) - Number(a.leaking) || b.bytesPerEpoch - a.bytesPerEpoch);
    const notes = backend.memory
      ? ["GPU memory is the whole card's, so another process's growth would count too."]
      : [];
    const warnings = seesDevice ? [] : ["This engine cannot read the GPU's memory, so only the process's was judged."];
    if (!leak?.leaking)
      notes.push(`Growth of under ${formatBytes(leastLeak(byteCount(values)))} an epoch is not told from drift.`);
    return { leak, notes, warnings };
  }

  return { step, check: async () => (await epoch(0)).comparisons, series: () => followed, findings };
}

export const leak: Workload = {
  name: "leak",
  summary: "epochs that allocate, scale, upload and free an array; says whether memory grows",
  params: [
    length("values", "float64 values in each epoch, or as many bytes", ({ quick }) => (quick ? 5e6 : 1e7)),
    {
      name: "epochs",
      help: "how many times",
      type: "integer",
      min: MIN_EPOCHS,
      max: MAX_EPOCHS,
      scales: true,
      default: ({ quick }) => (quick ? 20 : 50),
    },
    {
      name: "retain",
      help: "the share of each epoch's values to keep on purpose",
      type: "number",
      min: 0,
      max: 1,
      default: () => 0,
      implied: true,
    },
    dtypeParam(["f64", "f32"], ({ engine, device }) =>
      ["ort-webgpu", "tfjs"].includes(engine) || device.vendor === "apple" ? "f32" : "f64",
    ),
  ],
  outline(params) {
    const values = valuesOf(params);
    const epochs = numberParam(params, "epochs");
    const held = byteCount(values) * (1 + numberParam(params, "retain") * epochs);
    return {
      work: { headline: "time" },
      demand: { graphs: [{ values }], ability: "watched-memory" },
      hostBytes: held,
      deviceBytes: held + byteCount(values),
      inPlaceBytes: held,
      schedule: { warmup: 0, samples: epochs, unbatched: true },
    };
  },
  prepare,
};
