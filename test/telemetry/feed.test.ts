import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { snapshotSchema } from "../../src/core/reading.ts";
import { unknownGpu } from "../../src/core/unknown.ts";
import { programPath } from "../../src/system/programs.ts";
import { takeSnapshot, watchSampler } from "../../src/telemetry/feed.ts";
import { explainMissingGpus } from "../../src/telemetry/sampler/no-gpu.ts";
import { openVendors } from "../../src/telemetry/sampler/sources.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { ROOT } from "../support/paths.ts";
import { until } from "../support/until.ts";
import { addPciCard, anyAlive, gpuBox, OPTIONS, watch } from "./gpu-box.ts";

test("the first snapshot has no rates, and one with rates has them and the inventory", async () => {
  const first = await takeSnapshot(OPTIONS, "first");
  expect(snapshotSchema.parse(first)).toEqual(first);
  expect(first.host.cpu.utilizationPercent).toBeNull();
  const { host } = await takeSnapshot(OPTIONS, "with-rates");
  expect(host.cpu.utilizationPercent).toBeTypeOf("number");
  expect(host.os).toBeTypeOf("string");
});

test("the sampler exits when its reader is gone", async () => {
  const child = spawn(process.execPath, [programPath("sampler"), JSON.stringify(OPTIONS)]);
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child.stdout, "data");
  child.stdout.destroy();
  expect(await once(child, "exit")).toEqual([0, null]);
});

test.for(["hang", "crash"])(
  "after a driver's %s, readings are stale until a new sampler answers",
  async (fault, context) => {
    const box = gpuBox({ header: need(context, "nvmlHeader") });
    const feed = watch();
    await feed.next();
    box.set({ "gpu0.xid": 79 });
    await feed.next((s) => s.gpus[0]!.xids!.length > 0);
    box.set({ [fault]: "read" });
    const stale = await feed.next((s) => s.stale);
    box.set({ [fault]: "no", "gpu0.util": 55 });
    expect(stale.gpus.map((gpu) => gpu.status)).toEqual(Array(8).fill("stale"));
    expect(stale.notices[0]).toMatchObject({
      kind: "fault",
      message: expect.stringContaining("Readings have stopped"),
    });
    const fresh = await feed.next((s) => !s.stale && s.gpus[0]!.source === "nvml" && s.gpus[0]!.status === "ok");
    expect(fresh.gpus[0]).toMatchObject({ utilizationPercent: 55, xids: [{ code: 79 }] });
    expect(fresh.notices).toEqual([]);
    await until("the first sampler to be gone", () => !anyAlive(box.logged("init").slice(0, 1)));
  },
);

test.for(["hang", "crash"])(
  "a %s on every start leaves the host's readings, and nvidia-smi is used",
  async (fault, context) => {
    const box = gpuBox({ header: need(context, "nvmlHeader") }, { [fault]: "init" });
    const feed = watch();
    const { notices, host, gpus } = await feed.next((s) => !s.stale && s.gpus.length === 8);
    expect(notices[0]).toMatchObject({
      kind: "fault",
      message: expect.stringMatching(/^The NVIDIA driver (does not answer|crashed \(SIG)/),
    });
    expect(host.memory.totalBytes).toBeGreaterThan(0);
    expect(gpus[0]).toMatchObject({ source: "nvidia-smi", status: "ok" });
    feed.stop();
    await until("everything to be gone", () => !anyAlive([...box.logged("init"), ...box.logged("smi")]));
  },
);

test("with no way to read the cards, their rows stay as stale beside live host readings, until NVML is back", async (context) => {
  const box = gpuBox({ header: need(context, "nvmlHeader"), smi: false });
  const feed = watch();
  await feed.next();
  box.set({ crash: "read" });
  const { gpus } = await feed.next((s) => !s.stale && s.notices[0]?.message.includes("NVIDIA driver crashed"));
  expect(gpus.map((gpu) => gpu.status)).toEqual(Array(8).fill("stale"));
  box.set({ crash: "no" });
  await feed.next((s) => s.gpus[0]!.status === "ok" && s.notices.length === 0);
});

test("a one-off snapshot ends with a fault when the driver never answers", async (context) => {
  gpuBox({ header: need(context, "nvmlHeader"), smi: false }, { hang: "init" });
  const { notices, host } = await takeSnapshot(OPTIONS, "with-rates");
  expect(notices).toMatchObject([{ kind: "fault", message: "The NVIDIA driver does not answer." }]);
  expect(host.cpu.utilizationPercent).toBeTypeOf("number");
});

/** A process that watches the sampler, and prints `s` for each stale snapshot and `.` for each other. */
function startWatcher() {
  const contents = `import { watchSampler } from "./src/telemetry/feed.ts";
    watchSampler(${JSON.stringify(OPTIONS)}, (snapshot) => process.stdout.write(snapshot.stale ? "s" : "."));`;
  const define = { "import.meta.url": JSON.stringify(`file://${ROOT}dist/js/watcher.js`) };
  const built = buildSync({
    stdin: { contents, resolveDir: ROOT },
    bundle: true,
    platform: "node",
    write: false,
    define,
  });
  const file = join(scratch(), "watcher.cjs");
  writeFileSync(file, built.outputFiles[0]!.contents);
  const child = spawn(process.execPath, [file]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const watcher = { child, output: "" };
  child.stdout.on("data", (text) => {
    watcher.output += text;
  });
  return watcher;
}

test("a sampler that is stuck in the driver dies with a parent that was killed", async (context) => {
  const box = gpuBox({ header: need(context, "nvmlHeader") }, { hang: "read" });
  const { child } = startWatcher();
  await until("the hang", () => box.logged("hang").length > 0);
  expect(anyAlive(box.logged("hang"))).toBe(true);
  child.kill("SIGKILL");
  await until("the sampler to be gone", () => !anyAlive(box.logged("hang")));
});

test("being suspended for longer than the hang limit is not taken for a hang", async (context) => {
  const box = gpuBox({ header: need(context, "nvmlHeader") });
  const watcher = startWatcher();
  await until("a snapshot", () => watcher.output);
  watcher.child.kill("SIGSTOP");
  await delay(5500);
  watcher.child.kill("SIGCONT");
  await until("more snapshots", () => watcher.output.length > 40);
  expect(watcher.output).not.toContain("s");
  expect(box.logged("init")).toHaveLength(1);
});

test("other vendors are numbered after NVIDIA, and one that throws becomes a notice", async () => {
  const cards = (vendor: "nvidia" | "amd", indexes: number[]) => () => ({
    read: () => ({ gpus: indexes.map((index) => unknownGpu({ id: `${vendor}${index}`, index, vendor })), notices: [] }),
    close() {},
  });
  const broken = () => Promise.reject(new Error("EIO"));
  const vendors = [
    { name: "NVIDIA", open: cards("nvidia", [0, 2]) },
    { name: "One", open: broken },
    { name: "Two", open: () => ({ read: broken, close() {} }) },
    { name: "AMD", open: cards("amd", [0, 1]) },
  ];
  const { gpus, notices } = await (await openVendors(vendors, OPTIONS, () => {})).read();
  expect(gpus.map((gpu) => `${gpu.id}=${gpu.index}`)).toEqual(["nvidia0=0", "nvidia2=2", "amd0=3", "amd1=4"]);
  expect(notices.map((notice) => notice.message)).toEqual([
    "One GPUs could not be read: EIO",
    "Two GPUs could not be read: EIO",
  ]);
});

test.for([
  ["0x1a03", "ast", false, /no NVIDIA, AMD or Intel card on the PCI bus/, /seated/],
  ["0x10de", null, false, /NVIDIA card at 0000:1a:00.0 has no driver/, /Install NVIDIA's driver/],
  ["0x1002", null, false, /AMD card .* has no driver/, /amdgpu/],
  ["0x10de", "nouveau", false, /its driver, nouveau/, /Install NVIDIA's driver/],
  ["0x10de", "nvidia", true, /container was started without GPUs/, /--gpus all/],
  ["0x10de", "nvidia", false, /libnvidia-ml.so.1 and nvidia-smi are missing/, /nvidia-utils/],
] as const)("with no GPU, vendor %s and driver %s are explained", ([vendor, driver, contained, message, fix]) => {
  const sysroot = scratch();
  addPciCard(sysroot, 0, driver, vendor);
  expect(explainMissingGpus(sysroot, [], contained)).toEqual([
    { kind: "no-gpu", message: expect.stringMatching(message), fix: expect.stringMatching(fix) },
  ]);
});

test("while its slow file is there, the sampler leaves out every second reading", async () => {
  const slowFile = join(scratch(), "settled");
  writeFileSync(slowFile, "");
  const times: number[] = [];
  const feed = watchSampler({ ...OPTIONS, intervalMs: 200, slowFile }, ({ time, stale }) => {
    if (!stale) times.push(Date.parse(time!));
  });
  onTestFinished(() => feed.stop());
  await until("eight readings", () => times.length >= 8);
  expect(times[7]! - times[1]!).toBeGreaterThan(9 * 200);
});
