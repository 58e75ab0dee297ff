// Evidence that a check must not lose, and healthy machines that it must not fail, on the stand-in driver.
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { boundedEvents } from "../../src/core/bounded-events.ts";
import { gpuDevice } from "../../src/core/device.ts";
import { anyUse } from "../../src/core/in-use.ts";
import { withDefaults } from "../../src/core/params.ts";
import { GIB } from "../../src/core/units.ts";
import { evidenceOf } from "../../src/export/gather.ts";
import { html } from "../../src/export/html.ts";
import { markdown } from "../../src/export/markdown.ts";
import { ResultStore } from "../../src/results/store.ts";
import { memtest } from "../../src/workloads/hardware/memtest.ts";
import { FAULT } from "../standins/cuda.ts";
import { pretendCuda } from "../standins/torch.ts";
import { gpuBox, isRunning } from "../support/box.ts";
import { scratch, start as startCli } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { until } from "../support/until.ts";
import { gpuOf, judged, resultOf } from "./judged.ts";
import { checkBox, kernelFiles, said } from "./machine.ts";

const OUTSIDE = { container: "", KUBERNETES_SERVICE_HOST: "", APPTAINER_CONTAINER: "" };

describe("on record", () => {
  test("a card that is on the bus and not listed fails, where this process should see it", async (context) => {
    const { json } = gpuBox(context, { count: 1, "all.limitWatts": 700 }, OUTSIDE);
    const { root, put, log } = kernelFiles();
    for (const bus of ["1a", "21"]) {
      const folder = `sys/bus/pci/devices/0000:${bus}:00.0`;
      for (const [file, text] of Object.entries({ class: "0x030200", vendor: "0x10de", device: "0x2330" }))
        put(`${folder}/${file}`, text);
      symlinkSync("../../drivers/nvidia", join(root, folder, "driver"));
    }
    put("proc/driver/nvidia/gpus/0000:21:00.0/information", "Device Minor: \t 1");
    const check = () => json("check", "--passive", "--sysroot", root);
    expect(said(await check(), "fail")).toMatch(/^pci-bus: A GPU at 0000:21:00.0/);
    put(".dockerenv", "");
    expect((await check()).verdict).toBe("pass");
    log("NVRM: GPU 0000:21:00.0: RmInitAdapter failed! (0x62:0x40:2015)");
    expect(said(await check(), "warn")).toMatch(/0000:21:00.*RmInitAdapter failed/);
    put("dev/nvidia1", "");
    expect(said(await check(), "fail")).toMatch(/0000:21:00.*RmInitAdapter failed/);
  });

  test("the fabric's health and the links' errors count, and a call about IMEX is no reset", async (context) => {
    const healthy = 0b1_1010_1010;
    const { check } = checkBox(context, {
      ...{
        count: 6,
        "all.fabricHealth": healthy,
        "gpu1.fabricHealth": healthy ^ 0b11_0000,
        "gpu2.fabricHealth": 0x4aa,
      },
      ...{ "gpu3.nvlinkFailures": 1, "gpu4.nvlinkReplays": 3, "gpu5.recoveryAction": 5 },
    });
    const { devices } = await check("--passive");
    expect(
      devices.map((each) => (each.verdict === "pass" ? "" : `${each.verdict} ${said(each, each.verdict)}`)),
    ).toEqual([
      "",
      "fail fabric: The NVLink fabric reports: an unhealthy route.",
      "fail fabric: The NVLink fabric reports: an incorrect configuration.",
      expect.stringMatching(/^fail nvlink-errors: .* 1 failed retraining /),
      expect.stringMatching(/^warn nvlink-errors: .* 3 replays /),
      expect.stringMatching(/^warn recovery: .*IMEX/),
    ]);
  });

  test("a port that is disabled or unused, and went down once, is no fault", async (context) => {
    const { check, sysroot } = checkBox(context, { count: 1 });
    for (const [name, state, packets] of [
      ["mlx5_0", "3: Disabled", "9000000000"],
      ["mlx5_1", "2: Polling", "212"],
    ]) {
      const files = {
        state: "1: DOWN",
        phys_state: state,
        "counters/link_downed": "1",
        "counters/port_rcv_packets": packets,
      };
      for (const [file, text] of Object.entries(files))
        sysroot.put(`sys/class/infiniband/${name}/ports/1/${file}`, text!);
    }
    expect((await check("--passive")).verdict).toBe("pass");
  });

  test("a driver that is slow to start is waited for, though nvidia-smi answers first", async (context) => {
    const { json, nvml } = gpuBox(context, { count: 2, initMs: 6000, "all.limitWatts": 700 });
    const report = await json("check", "--passive", "--sysroot", kernelFiles().root);
    expect(nvml.logged("smi")).not.toEqual([]);
    expect(report).toMatchObject({ verdict: "pass", exit: 0 });
    expect(said(report.devices[0], "pass")).toContain("18 of 18 NVLinks");
  });

  test("a storm of mild Xids does not hide a fatal one from the events, and is counted", async (context) => {
    const { start, nvml, json } = gpuBox(context, { count: 1 });
    const { output, child, ended } = start("stream", "--interval", "200ms");
    await until("a reading", () => output.stdout.includes("\n"));
    nvml.set({ "gpu0.xid": ["48", ...Array(40).fill("45")].join("\ngpu0.xid ") });
    await until("all of them", () => /"xidCount":41.*\n/.test(output.stdout));
    child.kill();
    await ended;
    const path = join(scratch(), "readings.jsonl");
    writeFileSync(path, output.stdout);
    const told = (await json("events", "--replay", path)).events.map(({ message }) => message).join("\n");
    expect(told).toMatch(/Xid 48: double-bit/);
    expect(told).toMatch(/\d+ more Xid errors/);
  });
});

test("the screen's list of events keeps a serious one through a flood of others", () => {
  const event = (subject: string, severity: "serious" | "warning") =>
    ({ time: null, kind: "xid", severity, gpuIndex: 0, subject, message: "" }) as const;
  const flood = Array.from({ length: 50 }, (_, at) => event(at % 2 ? "13" : "109", at % 2 ? "warning" : "serious"));
  expect(boundedEvents([event("48", "serious"), ...flood], 4).map(({ subject }) => subject)).toEqual([
    "48",
    "13",
    "109",
    "13",
  ]);
});

describe("healthy machines", () => {
  test("an idle superchip is free, though its memory keeps pages that have no owner", () => {
    const idle = { utilizationPercent: 0, processes: [], memoryUsedBytes: 40 * GIB, memoryTotalBytes: 96 * GIB };
    const useOf = (name: string) => anyUse(gpuOf({ gpu: { ...idle, name } }, 0));
    expect(["NVIDIA GH200 480GB", "NVIDIA GB200"].map(useOf)).toEqual([null, null]);
    expect(useOf("NVIDIA H200")).toMatch(/not listed/);
  });

  test("three of a mesh's eight cards need not be neighbours, unless their links are down", () => {
    const copies = [0, 1, 2].flatMap((from) =>
      [0, 1, 2].flatMap((to) => {
        const direct = from + to === 1;
        return from === to
          ? []
          : { from: `GPU-${from}`, to: `GPU-${to}`, direct, bytesPerSecond: direct ? 48e9 : 11e9 };
      }),
    );
    const card = (activeLinks: number) => ({
      gpu: { name: "Tesla V100-SXM2-32GB", nvlink: { links: 6, activeLinks } },
    });
    const failed = (third: number) =>
      judged([card(6), card(6), card(third)], {}, copies).devices.map((each) => said(each, "fail"));
    expect(failed(6)).toEqual(["", "", ""]);
    expect(failed(0)).toEqual(["", "", expect.stringMatching(/^pairs: /)]);
  });

  test("memtest leaves the host most of a memory that they share", () => {
    const shareOf = (memoryShared: boolean) => {
      const device = gpuDevice(gpuOf({ gpu: { memoryShared, memoryTotalBytes: 128 * GIB } }, 0));
      return withDefaults(memtest.params, {}, { device, engine: "cuda", quick: false }).share;
    };
    expect([false, true].map(shareOf)).toEqual([0.9, 0.008]);
  });

  test("a stage whose Python is killed from outside blames no card", async (context) => {
    const { options, cuda, env } = checkBox(context, { count: 1 }, { burnSeconds: 60 });
    const noCublas = { GPUBENCH_TUI_CUBLAS: scratch(), PRETEND_LOG: join(scratch(), "log") };
    const python = ["--python", pretendCuda(context)];
    const { ended, output } = startCli(["check", "--json", ...options, ...python], { ...env, ...noCublas });
    await until("the burn to be queued", () => output.stderr.includes("Checking: "));
    // The probe's Python held the card before.
    const holder = () =>
      [...readFileSync(cuda.env.NVML_STANDIN_CONTROL, "utf8").matchAll(/^gpu0\.context (\d+)$/gm)]
        .map(([, pid]) => Number(pid))
        .find((pid, at) => at > 0 && isRunning(pid));
    process.kill(await until("the burn's Python to hold the card", holder), "SIGTERM");
    const report = JSON.parse((await ended).stdout);
    expect(report.verdict).toBe("not-judged");
    expect(said(report.devices[0], "not-judged")).toMatch(/^compute: .*ended from outside/m);
  });
});

test("a slow card's charts are drawn on the scale of the fast ones", () => {
  const burns = [1900, 500].map((clockMhz, at) => {
    const timeline = [0, 1].map((atSeconds) => ({ atSeconds, clockMhz }));
    return resultOf(`burn${at}`, gpuOf({}, at), { workload: "burn", detail: { timeline } });
  });
  const report = evidenceOf(judged([{}, {}]), burns);
  expect(String(html.write(report)).match(/>1900 MHz</g)).toHaveLength(2);
  expect(String(markdown.write(report))).toMatch(/██ 1900 MHz.*▃▃ 500 MHz/s);
});

describe("under load", () => {
  test("sees one flipped low bit, errors that come with the load, and a PyTorch for the CPU", async (context) => {
    const faults = { count: 4, "gpu1.fault": FAULT.flipped, "gpu1.faultFrom": 8 };
    const { start, options, cuda, cli } = checkBox(context, faults);
    const page = join(scratch(), "evidence.html");
    const { ended } = start("check", "--quick", "--json", ...options, "--python", need(context, "torch"), "-o", page);
    await until("the load", () => cuda.logged("context").length > 0);
    cuda.set({ "gpu2.sramExceeded": 1, "gpu3.nvlinkRecoveries": 1 });
    const report = JSON.parse((await ended).stdout);
    expect(report.devices.map((each) => said(each, "fail").split(":")[0])).toEqual([
      "",
      "compute",
      "memory-repair",
      "nvlink-errors",
    ]);
    expect(said(report, "warn")).toMatch(/^pytorch: .*CPU-only/m);
    expect(said(report, "fail")).toBe("");
    expect(readFileSync(page, "utf8")).toMatch(
      /<\/h1>\s*<p class="verdict bad">Check: FAIL.*A rules file shrank the test/s,
    );
    expect((await cli("snapshot")).stdout).toMatch(/^1 .*failed check$.*GPU 1 failed its check .*\(compute\)/ms);
  });

  test("ends when a stage's result has been deleted, and passes nothing", async (context) => {
    const { start, options, stateDir, cli } = checkBox(context, { count: 1 });
    const { ended } = start("check", "--json", ...options);
    const { id } = await until("a result", () => new ResultStore(stateDir).entries([])[0]);
    await cli("history", "delete", id);
    const report = JSON.parse((await ended).stdout);
    expect(report.verdict).toBe("not-judged");
    expect(said(report, "not-judged")).toMatch(/^results: .*compute/m);
  });
});
