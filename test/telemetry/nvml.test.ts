import { mkdirSync, writeFileSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { snapshotSchema } from "../../src/core/reading.ts";
import { MIB } from "../../src/core/units.ts";
import { markMeasuring } from "../../src/system/measuring.ts";
import { takeSnapshot } from "../../src/telemetry/feed.ts";
import { standinUuid } from "../standins/nvml.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { until } from "../support/until.ts";
import { addPciCard, gpuBox, OPTIONS, watch } from "./gpu-box.ts";

const first = () => takeSnapshot(OPTIONS, "first");

test("eight GPUs are read exactly", async (context) => {
  gpuBox(
    { header: need(context, "nvmlHeader") },
    {
      "all.correctedVolatile": 1,
      "all.uncorrectedVolatile": 2,
      "all.correctedLifetime": 2 ** 33,
      "all.uncorrectedLifetime": 4,
      "all.remappedCorrectable": 5,
      "all.remappedUncorrectable": 6,
      "all.remapPending": 1,
      "all.nvlinksActive": 17,
      "all.pcieReplays": 7,
      "all.throttle": "0x45",
    },
  );
  const snapshot = await first();
  expect(snapshotSchema.parse(snapshot)).toEqual(snapshot);
  expect(snapshot.notices.filter((notice) => notice.kind !== "info")).toEqual([]);
  expect(snapshot.gpus.filter((gpu) => gpu.vendor === "nvidia")).toEqual(
    Array.from({ length: 8 }, (_, i) => ({
      id: standinUuid(i),
      index: i,
      vendor: "nvidia",
      name: "NVIDIA H100 80GB HBM3",
      status: "ok",
      statusReason: null,
      source: "nvml",
      driverVersion: "580.105.08",
      pciAddress: `0000:${(0x1a + i).toString(16)}:00.0`,
      pciId: "10de:2330",
      computeCapability: "9.0",
      utilizationPercent: 10 + i,
      memoryBusyPercent: 20 + i,
      encoderPercent: 1 + i,
      decoderPercent: 2 + i,
      memoryUsedBytes: 1024 * (i + 1) * MIB,
      memoryTotalBytes: 81559 * MIB,
      memoryReservedBytes: 479 * MIB,
      memoryShared: false,
      temperatureCelsius: 40 + i,
      memoryTemperatureCelsius: 50 + i,
      slowdownTemperatureCelsius: 89,
      powerWatts: 100.5 + i,
      powerLimitWatts: 650,
      powerDefaultLimitWatts: 700,
      energyJoules: 5_000_000 + i,
      clockMhz: 1700 + i,
      maxClockMhz: 1980,
      memoryClockMhz: 2619,
      performanceState: "P0",
      fanPercent: 30 + i,
      fanRpm: 1500 + i,
      throttleReasons: ["power-cap", "hw-thermal"],
      pcie: {
        generation: 5,
        maxGeneration: 5,
        width: 16,
        maxWidth: 16,
        txBytesPerSecond: null,
        rxBytesPerSecond: null,
        replays: 7,
      },
      nvlink: { links: 18, activeLinks: 17 },
      fabric: { state: "completed", error: null },
      ecc: {
        enabled: true,
        correctedVolatile: 1,
        uncorrectedVolatile: 2,
        correctedLifetime: 2 ** 33,
        uncorrectedLifetime: 4,
      },
      remappedRows: { correctable: 5, uncorrectable: 6, pending: true, failed: false },
      retiredPages: null,
      recoveryAction: null,
      failedQueries: null,
      details: null,
      smActivePercent: null,
      tensorActivePercent: null,
      memoryActivePercent: null,
      nvlinkRxBytesPerSecond: null,
      nvlinkTxBytesPerSecond: null,
      xids: [],
      xidCount: 0,
      rocm: null,
      migInstances: null,
      processes: [],
    })),
  );
});

test("64 GPUs are listed, and their handles are taken once", async (context) => {
  const box = gpuBox({ header: need(context, "nvmlHeader") }, { count: 64, moving: 1 });
  const feed = watch();
  const last = await feed.next(() => feed.seen.length > 12);
  expect(last.gpus.map((gpu) => gpu.id)).toEqual(Array.from({ length: 64 }, (_, i) => standinUuid(i)));
  expect(box.logged("handle")).toHaveLength(64);
  expect(box.logged("smi")).toEqual([]);
  expect(feed.seen.at(-1)!.gpus[0]!.energyJoules).toBeGreaterThan(feed.seen[0]!.gpus[0]!.energyJoules!);
});

test.for([
  ["a current driver", false, 0],
  ["driver 535, whose struct is longer", false, 1],
  ["driver 418", true, 0],
] as const)("every process is listed on %s", async ([, oldDriver, longProcesses], context) => {
  const many = Array.from({ length: 100 }, (_, i) => `${9_000_000 + i}:${i}`).join(" ");
  gpuBox(
    { header: need(context, "nvmlHeader"), oldDriver },
    {
      longProcesses,
      "gpu0.processes": "9000001:5000:C:70 9000002:-1:C 9000003:30:G:5 9000004:40:B",
      "gpu1.processes": many,
    },
  );
  const { gpus } = await first();
  expect(gpus[0]!.processes!.map((p) => [p.pid, p.memoryBytes, p.kind, p.utilizationPercent, p.migInstanceId])).toEqual(
    [
      [9000001, 5000 * MIB, "compute", 70, null],
      [9000002, null, "compute", 0, null],
      [9000004, 40 * MIB, "both", 0, null],
      [9000003, 30 * MIB, "graphics", 5, null],
    ],
  );
  expect(gpus[1]!.processes!.map((p) => `${p.pid}:${p.memoryBytes! / MIB}`).join(" ")).toBe(many);
  expect(gpus[1]!.processes![0]!.utilizationPercent).toBeNull();
});

test("driver 418 is read through the older symbols", async (context) => {
  const box = gpuBox({ header: need(context, "nvmlHeader"), oldDriver: true }, { count: 1, "gpu0.throttle": 0x80 });
  const feed = watch();
  const { gpus } = await feed.next((s) => s.gpus[0]!.pcie!.txBytesPerSecond);
  expect(gpus[0]).toMatchObject({
    memoryUsedBytes: 1024 * MIB,
    memoryReservedBytes: null,
    temperatureCelsius: 40,
    throttleReasons: ["power-brake"],
    fanRpm: null,
    fabric: null,
    remappedRows: null,
    pcie: { txBytesPerSecond: 1000 * 1024, rxBytesPerSecond: 2000 * 1024 },
  });
  box.set({ "gpu0.xid": 31 });
  await feed.next((s) => s.gpus[0]!.xids![0]?.code === 31);
});

test("a card that lacks optional readings is listed, with null for each", async (context) => {
  const missing = [
    "util",
    "fan",
    "fanRpm",
    "limitWatts",
    "watts",
    "joules",
    "ecc",
    "throttle",
    "nvlinks",
    "fabricState",
  ];
  gpuBox(
    { header: need(context, "nvmlHeader") },
    {
      count: 1,
      ...Object.fromEntries(missing.map((key) => [`gpu0.${key}`, -3])),
      "gpu0.pstate": 32,
      "gpu0.clock": 2 ** 32 - 1,
    },
  );
  expect((await first()).gpus[0]).toMatchObject({
    status: "ok",
    temperatureCelsius: 40,
    utilizationPercent: null,
    fanPercent: null,
    fanRpm: null,
    powerLimitWatts: null,
    powerWatts: null,
    energyJoules: null,
    ecc: null,
    throttleReasons: null,
    nvlink: null,
    fabric: null,
    performanceState: null,
    clockMhz: null,
  });
});

test.for([
  [15, "GPU is lost", "GPU 2 is lost."],
  [999, "Unknown Error", "GPU 2 is lost: Unknown Error."],
] as const)(
  "a GPU lost with code %i keeps its row and its Xid, and comes back",
  async ([code, reason, message], context) => {
    const box = gpuBox({ header: need(context, "nvmlHeader") });
    const feed = watch();
    await feed.next();
    box.set({ "gpu2.xid": 79, "gpu2.lost": code, "gpu3.util": 77 });
    const { gpus, notices } = await feed.next((s) => s.gpus[2]!.status === "lost" && s.gpus[2]!.xids!.length > 0);
    expect(gpus[2]).toMatchObject({ id: standinUuid(2), statusReason: reason, powerWatts: null, xids: [{ code: 79 }] });
    expect(gpus[3]).toMatchObject({ status: "ok", utilizationPercent: 77 });
    expect(notices).toContainEqual(expect.objectContaining({ kind: "fault", message }));
    await feed.next(() => box.logged("handle").length > 9);
    box.set({ "gpu2.lost": 0 });
    await feed.next((s) => s.gpus[2]!.powerWatts === 102.5);
    // The stand-in crashes when a lost handle is used again, which would have restarted the sampler.
    expect(box.logged("init")).toHaveLength(1);
  },
);

test("a GPU that is lost from the start is named from the kernel's records", async (context) => {
  gpuBox({ header: need(context, "nvmlHeader") }, { count: 3, "gpu1.lost": 999 });
  const sysroot = scratch();
  for (const index of [0, 1, 2]) addPciCard(sysroot, index, "nvidia");
  const folder = join(sysroot, "proc/driver/nvidia/gpus/0000:1b:00.0");
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, "information"),
    `Model: \t\t NVIDIA H100\nIRQ:   \t\t 16\nGPU UUID: \t ${standinUuid(1)}\n`,
  );
  const { gpus } = await takeSnapshot({ ...OPTIONS, sysroot }, "first");
  expect(gpus.map((gpu) => gpu.status)).toEqual(["ok", "lost", "ok"]);
  expect(gpus[1]).toMatchObject({ id: standinUuid(1), name: "NVIDIA H100", pciAddress: "0000:1b:00.0" });
});

test("another job's GPUs are neither listed nor numbered", async (context) => {
  gpuBox({ header: need(context, "nvmlHeader") }, { "all.lost": 4, "gpu5.lost": 0 });
  expect((await first()).gpus).toMatchObject([{ id: standinUuid(5), index: 0 }]);
});

test("MIG lists its instances and their processes, and says why there is no utilisation", async (context) => {
  gpuBox({ header: need(context, "nvmlHeader") }, { "gpu1.mig": 2, "gpu1.processes": "9000001:150:C:90:1" });
  const { gpus, notices } = await first();
  expect(gpus[1]).toMatchObject({
    utilizationPercent: null,
    powerWatts: 101.5,
    migInstances: [0, 1].map((index) => ({
      id: `MIG-00000000-0000-0000-000${index + 1}-000000000001`,
      index,
      gpuInstanceId: 7 + index,
      computeInstanceId: 0,
      name: "NVIDIA H100 80GB HBM3 MIG 1g.10gb",
      memoryUsedBytes: 100 * (index + 1) * MIB,
      memoryTotalBytes: 9984 * MIB,
    })),
    processes: [{ pid: 9000001, migInstanceId: 8, utilizationPercent: null }],
  });
  expect(notices[0]!.message).toMatch(/MIG is on for GPU 1,/);
});

test("unified memory is what the GPU's processes hold, and only on a card known to have it", async (context) => {
  gpuBox(
    { header: need(context, "nvmlHeader") },
    {
      count: 3,
      "all.totalMib": -3,
      "all.name": "NVIDIA GB10",
      "gpu0.processes": "9000001:100 9000002:50",
      "gpu2.name": "NVIDIA GeForce RTX 3070",
    },
  );
  expect((await first()).gpus).toMatchObject([
    { memoryShared: true, memoryUsedBytes: 150 * MIB, memoryTotalBytes: totalmem(), pcie: null },
    { memoryShared: true, memoryUsedBytes: 0 },
    { memoryShared: false, memoryUsedBytes: null, memoryTotalBytes: null, pcie: { generation: 5 } },
  ]);
});

test("PCIe gives the idle link beside its maximum, and traffic that wraps the counters each tick", async (context) => {
  const kibPerSecond = 20 * 1024 ** 2;
  gpuBox(
    { header: need(context, "nvmlHeader") },
    { count: 1, "gpu0.pcieGen": 1, "gpu0.pcieWidth": 8, "gpu0.txKibPerSecond": kibPerSecond, "gpu0.fabricStatus": 10 },
  );
  const near = (rate: number | null, kib: number) => Math.abs(rate! / 1024 / kib - 1) < 0.05;
  const { gpus } = await watch({ intervalMs: 250 }).next(
    ({ gpus: [gpu] }) => near(gpu!.pcie!.txBytesPerSecond, kibPerSecond) && near(gpu!.pcie!.rxBytesPerSecond, 2000),
  );
  expect(gpus[0]).toMatchObject({
    pcie: { generation: 1, maxGeneration: 5, width: 8, maxWidth: 16 },
    fabric: { error: "Timeout" },
  });
});

test("a sleeping card is not woken", async (context) => {
  const box = gpuBox({ header: need(context, "nvmlHeader") }, { count: 2 });
  const sysroot = scratch();
  const statuses = [0, 1].map((index) => addPciCard(sysroot, index, "nvidia"));
  for (const path of statuses) writeFileSync(path, "suspended\n");
  const feed = watch({ sysroot });
  expect((await feed.next()).gpus).toMatchObject([{ status: "asleep", pciId: "10de:2330" }, { status: "asleep" }]);
  expect([...box.logged("init"), ...box.logged("smi")]).toEqual([]);
  writeFileSync(statuses[1]!, "active\n");
  const { gpus } = await feed.next((s) => s.gpus[1]!.status === "ok");
  expect(gpus).toMatchObject([{ status: "asleep", powerWatts: null }, { powerWatts: 101.5 }]);
  expect(box.logged("handle")).toEqual([1]);
});

test.for([
  [18, "Driver/library version mismatch", /Reboot/],
  [9, "Driver Not Loaded", /modprobe nvidia/],
] as const)(
  "NVML failing to start with code %i gives the driver's reason and the fix",
  async ([init, reason, fix], context) => {
    const message = `Failed to initialize NVML: ${reason}`;
    gpuBox({ header: need(context, "nvmlHeader") }, { init, "smi.error": message });
    const { gpus, notices, host } = await first();
    expect(gpus).toEqual([]);
    expect(notices).toEqual([{ kind: "fault", message, fix: expect.stringMatching(fix) }]);
    expect(host.memory.totalBytes).toBe(totalmem());
  },
);

test.for([0, 1])(
  "processes are listed seldom, and less still while a job measures; moving %i",
  async (moving, context) => {
    vi.stubEnv("NVML_STANDIN_LOG_LISTS", "1");
    const box = gpuBox({ header: need(context, "nvmlHeader") }, { count: 1, moving });
    const stateDir = scratch();
    const { seen, next } = watch({ stateDir });
    // Where the stand-in's swing turns, its memory can hold still for a tick, which rightly prompts three more lists.
    const listsATick = async () => {
      let [lists, ticks] = [0, 0];
      await until("a stretch with no turn in the memory's swing", async () => {
        const start = seen.length;
        await next(() => seen.length >= start + 5);
        [lists, ticks] = [box.logged("list").length, seen.length];
        await next(() => seen.length >= ticks + 30);
        const used = seen.slice(start).map(({ gpus }) => gpus[0]?.memoryUsedBytes);
        return !moving || used.every((bytes, tick) => bytes !== used[tick - 1]);
      });
      return (box.logged("list").length - lists) / (seen.length - ticks);
    };
    expect(await listsATick()).toBeCloseTo(1 / 5, 1);
    markMeasuring(stateDir, true);
    expect(await listsATick()).toBeCloseTo(1 / 15, 1);
  },
);
