// Made-up results, for charts and exports to draw.
import { type CheckReport, checkReportSchema } from "../../src/core/check.ts";
import { type Result, resultSchema } from "../../src/core/result.ts";

export const CPU = { id: "cpu", name: "AMD EPYC 9554 64-Core Processor", kind: "cpu" };
export const SOFTWARE = { id: "software", name: "llvmpipe", kind: "software" };
export const gpu = (index: number) => ({
  id: `GPU-8f6a1b2c-1111-2222-3333-00000000000${index}`,
  name: "NVIDIA H100 80GB HBM3",
  kind: "gpu",
  index,
  pciAddress: `0000:3${index}:00.0`,
});

let made = 0;

export function result(device: { kind: string }, size: number, median: number | null, more: object = {}): Result {
  const onGpu = device.kind === "gpu";
  const timeline = Array.from({ length: 30 }, (_, at) => ({
    atSeconds: at / 4,
    cpuPercent: onGpu ? 4 : 97,
    hostMemoryBytes: 2 ** 33,
    ...(onGpu && at !== 12 && { gpuPercent: at < 4 ? 0 : 99, powerWatts: at < 4 ? 70 : 690, clockMhz: 1980 - 8 * at }),
    ...(onGpu && { temperatureCelsius: 40 + at, throttleReasons: at > 20 ? ["sw-thermal"] : [] }),
  }));
  const timed = median !== null && {
    seconds: { median, min: median * 0.98, p95: median * 1.04, max: median * 1.1, mean: median, spreadPercent: 1.5 },
    headline: "flops",
    flopsPerSecond: (2 * size ** 3) / median,
    sampleCount: 20,
    correctness: { passed: true, against: "float64", maxError: 1e-7, failRatio: 0, checkedValues: 64, tolerance: 1e-4 },
    memory: { peakProcessBytes: 2 ** 28 },
    detail: {
      timeline,
      measuredFromSeconds: 1,
      measuredToSeconds: 7,
      samplesSeconds: Array.from({ length: 20 }, (_, at) => median * (1 + Math.sin(at) / 50)),
    },
  };
  return resultSchema.parse({
    id: `made${String(++made).padStart(8, "0")}`,
    workload: "matmul",
    params: { size, dtype: "f32" },
    device,
    engine: { cpu: "ort-cpu", gpu: "cuda", software: "ort-webgpu" }[device.kind],
    queuedAt: "2026-01-02T03:04:00.000Z",
    finishedAt: "2026-01-02T03:04:05.678Z",
    status: timed ? "ok" : "failed",
    reason: timed ? null : "It ran out of memory.",
    machine: { name: "node7", os: "Debian 12", cpu: CPU.name, cpuCount: 64, gpus: [gpu(0).name, gpu(1).name] },
    versions: { driver: "580.105" },
    ...timed,
    ...more,
  });
}

/** The GPU loses at 64, and wins from 256. */
export function sweep(): Result[] {
  const seconds = { 64: [1e-5, 4e-5], 256: [2e-4, 5e-5], 1024: [1e-2, 2e-4], 4096: [0.6, 6e-3] };
  return [
    ...Object.entries(seconds).flatMap(([size, [cpu, own]]) => [
      result(CPU, Number(size), cpu!),
      result(gpu(0), Number(size), own!),
    ]),
    result(CPU, 512, 1e-3, { workload: "add" }),
    result(SOFTWARE, 512, 4e-3, { workload: "add" }),
    result(gpu(1), 512, 1e-4, { workload: "add" }),
    result(gpu(1), 8192, null),
  ];
}

export function check(): CheckReport {
  const { id, name } = gpu(0);
  const findings = [
    { rule: "compute", verdict: "pass", message: "Matrix products were right." },
    { rule: "pcie-width", verdict: "fail", message: "The link is x4 of x16.", advice: "Have the card reseated." },
  ];
  return checkReportSchema.parse({
    id: "check0000001",
    startedAt: "2026-01-02T03:00:00.000Z",
    finishedAt: "2026-01-02T03:01:00.000Z",
    host: "node7",
    quick: false,
    verdict: "fail",
    findings: [],
    devices: [{ id, name, index: 0, verdict: "fail", findings }],
    jobIds: [],
  });
}
