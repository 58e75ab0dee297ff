// What "100% busy" hides: the GPM counters of Hopper and later, and NVLink traffic.
import type { Gpu } from "../../core/reading.ts";
import { KIB, MIB } from "../../core/units.ts";
import { type Nvml, SUCCESS } from "./nvml.ts";
import type { Device } from "./nvml-device.ts";

/** Each reading, with its nvmlGpmMetricId_t and its scale. */
const METRICS = [
  ["smActivePercent", 2, 1],
  ["tensorActivePercent", 5, 1],
  ["memoryActivePercent", 10, 1],
  ["nvlinkRxBytesPerSecond", 60, MIB],
  ["nvlinkTxBytesPerSecond", 61, MIB],
] as const;
/** nvmlGpmMetricsGet_t: a header, then an array that grows with each driver. This has room for twice today's. */
const [HEADER_BYTES, METRIC_BYTES] = [24, 40];
const request = Buffer.alloc(HEADER_BYTES + 666 * METRIC_BYTES);
/** NVML wants over 100 ms between two samples. */
const FIRST_GAP_MS = 110;
/** After the first answer. A sample is a slow call, and the link counters are slower. */
const GAP_MS = { gpm: 1900, links: 4900 };
const NVLINK_FIELDS = { tx: 138, rx: 139 };
const ALL_LINKS = 0xffff_ffff;

type Update = (gpu: Gpu, seconds: number | null) => void;

/** The two samples of each card are kept for good, since a card that comes back is attached again. */
const samplesOf = new Map<string, [bigint, bigint]>();

function allocate(nvml: Nvml, id: string): [bigint, bigint] | undefined {
  const out = Buffer.alloc(8);
  const one = (): bigint | null => (nvml.call("GpmSampleAlloc", out) === SUCCESS ? out.readBigUInt64LE() : null);
  const [first, second] = samplesOf.get(id) ?? [one(), one()];
  if (first !== null && second !== null) samplesOf.set(id, [first, second]);
  return samplesOf.get(id);
}

function gpm(device: Device, id: string): Update | null {
  const support = Buffer.from(Uint32Array.of(1, 0).buffer);
  const samples = device.ok("GpmQueryDeviceSupport", support) && support.readUInt32LE(4) && allocate(device.nvml, id);
  if (!samples) return null;
  let hasEarlier = false;
  return (gpu) => {
    samples.reverse();
    const taken = device.ok("GpmSampleGet", samples[1]);
    request.fill(0, 0, HEADER_BYTES + METRICS.length * METRIC_BYTES).writeUInt32LE(1);
    request.writeUInt32LE(METRICS.length, 4);
    request.writeBigUInt64LE(samples[0], 8);
    request.writeBigUInt64LE(samples[1], 16);
    for (const [at, [, metric]] of METRICS.entries()) request.writeUInt32LE(metric, HEADER_BYTES + at * METRIC_BYTES);
    const answered = taken && hasEarlier && device.nvml.call("GpmMetricsGet", request) === SUCCESS;
    hasEarlier = taken;
    for (const [at, [name, , scale]] of METRICS.entries()) {
      const offset = HEADER_BYTES + at * METRIC_BYTES;
      const value =
        answered && request.readUInt32LE(offset + 4) === SUCCESS ? request.readDoubleLE(offset + 8) : Number.NaN;
      gpu[name] = Number.isNaN(value) ? null : Math.round(value * scale * 10) / 10;
    }
  };
}

function linkCounters(device: Device): Update {
  let before: (number | null)[] = [];
  return (gpu, seconds) => {
    const now = [NVLINK_FIELDS.tx, NVLINK_FIELDS.rx].map((id) =>
      gpu.nvlink?.activeLinks ? device.field(id, ALL_LINKS) : null,
    );
    const rate = (at: number): number | null => {
      const kib = (now[at] ?? Number.NaN) - (before[at] ?? Number.NaN);
      return seconds && kib >= 0 ? Math.round((kib * KIB) / seconds) : null;
    };
    [gpu.nvlinkTxBytesPerSecond, gpu.nvlinkRxBytesPerSecond] = [rate(0), rate(1)];
    before = now;
  };
}

/** Gives what to call on each tick. The readings are means since the sample before, and stay until the next. */
export function watchActivity(device: Device, id: string): (gpu: Gpu) => void {
  const counters = gpm(device, id);
  const update = counters ?? linkCounters(device);
  let [lastMs, samples] = [0, 0];
  return (gpu) => {
    const nowMs = performance.now();
    if (samples > 0 && nowMs - lastMs < (samples === 1 ? FIRST_GAP_MS : GAP_MS[counters ? "gpm" : "links"])) return;
    update(gpu, samples++ > 0 ? (nowMs - lastMs) / 1000 : null);
    lastMs = nowMs;
  };
}
