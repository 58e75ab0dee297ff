// The whole check on stand-ins that are set to each distinct machine of the cloud captures.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Gpu } from "../../src/core/reading.ts";
import { openRecording } from "../../src/telemetry/replay/open.ts";
import { checkBox, said } from "../check/machine.ts";
import type { Settings } from "../standins/nvml.ts";
import { captures } from "../support/extras.ts";
import { sampled } from "../support/matrix.ts";
import { ROOT } from "../support/paths.ts";

/**
 * What the captures lack: compute capability, NVLinks, and the lowest published TFLOP/s and GB/s. For the K80, M60, P100
 * and RTX 5000, of which none was found, they are 70% of the datasheet's.
 */
const CARDS: [RegExp, capability: string, links: number, tflops: number, gbs: number][] = [
  [/K80/, "3.7", 0, 3, 168],
  [/M60/, "5.2", 0, 3.4, 112],
  [/P100/, "6.0", 0, 6.5, 537],
  [/V100-SXM2/, "7.0", 6, 84, 766],
  [/V100/, "7.0", 0, 75, 766],
  [/T4/, "7.5", 0, 25, 235],
  [/RTX 5000/, "7.5", 0, 62, 314],
  [/A100-SXM4-40/, "8.0", 12, 237, 1358],
  [/A100/, "8.0", 12, 237, 1490],
  [/A10G/, "8.6", 0, 69.7, 484],
  [/A10|A16|A40/, "8.6", 0, 56, 469],
  [/L40S/, "8.9", 0, 230, 657],
  [/L4/, "8.9", 0, 66, 231],
  [/H100 PCIe/, "9.0", 0, 449, 1630],
  [/H100 NVL/, "9.0", 0, 488, 2725],
  [/H100/, "9.0", 18, 730, 2900],
  [/PRO 6000/, "12.0", 0, 409, 1458],
];
const NOT_SUPPORTED = -3;
const POWER_CAP = 4;

/** A matrix of nvbandwidth's, as the lowest figure for each GPU. */
function measured(path: string, name: string): (number | undefined)[] {
  const cases = JSON.parse(readFileSync(path, "utf8").replace(/^[^{]*/, "") || "{}").nvbandwidth?.testcases ?? [];
  const rows: string[][] = cases.find((each) => each.name === name)?.bandwidth_matrix ?? [];
  return (rows[0] ?? []).map((_, gpu) => {
    const values = rows.map((row) => Number(row[gpu])).filter(Boolean);
    return values.length > 0 ? Math.min(...values) : undefined;
  });
}

function settingsOf(gpus: Gpu[], bandwidths: string): Settings {
  const [toDevice, local, peer] = [
    "host_to_device_memcpy_ce",
    "device_local_copy",
    "device_to_device_memcpy_write_ce",
  ].map((name) => measured(bandwidths, name));
  const each = gpus.flatMap((gpu, at) => {
    const [, capability, links, tflops, gbs] = CARDS.find(([names]) => names.test(gpu.name!))!;
    const [major, minor] = capability.split(".");
    const { pcie, details, ecc } = gpu;
    const readings = {
      ...{
        name: gpu.name,
        major,
        minor,
        vgpu: Number(details?.vgpu ?? 0),
        ecc: ecc?.enabled == null ? null : Number(ecc.enabled),
      },
      ...{ limitWatts: gpu.powerLimitWatts, defaultLimitWatts: gpu.powerDefaultLimitWatts, watts: gpu.powerLimitWatts },
      ...{
        temperature: gpu.temperatureCelsius,
        slowdownTemperature: gpu.slowdownTemperatureCelsius,
        throttle: POWER_CAP,
      },
      ...{
        maxClock: gpu.maxClockMhz,
        clock: gpu.maxClockMhz && Math.round(0.45 * gpu.maxClockMhz),
        memoryClock: details?.maxMemoryClockMhz,
      },
      ...{
        pcieGen: pcie?.maxGeneration,
        pcieMaxGen: pcie?.maxGeneration,
        pcieWidth: pcie?.width,
        pcieMaxWidth: pcie?.maxWidth,
      },
      ...{ pcieReplays: pcie?.replays, correctedLifetime: ecc?.correctedLifetime ?? 0, fabricState: null },
      ...{ nvlinks: links, nvlinksActive: gpus.length > 1 ? links : 0 },
      ...{ gflops: tflops * 1000, memoryGbs: local![at] ? 2 * local![at] : gbs, pcieGbs: toDevice![at] },
      ...{
        peerAccess: Number(peer![at] !== undefined || links > 0),
        peerGbs: peer![at] ?? { 6: 24, 12: 263, 18: 387 }[links] ?? 1,
      },
    };
    return Object.entries(readings).map(([key, value]) => [`gpu${at}.${key}`, value ?? NOT_SUPPORTED]);
  });
  return { count: gpus.length, ...Object.fromEntries(each) };
}

/** Machines are alike with the same cards, links and ECC mode. Of those, the one with the slowest transfers is taken. */
async function distinctMachines(folder: string) {
  const kinds = new Map<string, { file: string; settings: Settings }>();
  for (const file of readdirSync(folder).filter((name) => name.endsWith(".xml"))) {
    const bandwidths = join(folder, file.replace(/xml$/, "nvbandwidth.json"));
    if (!existsSync(bandwidths) || measured(bandwidths, "host_to_device_memcpy_ce").length === 0) continue;
    const { gpus } = (await openRecording(join(folder, file))).at(0);
    if (gpus.length === 0) continue;
    const settings = settingsOf(gpus, bandwidths);
    const kind = ["count", "gpu0.name", "gpu0.pcieMaxGen", "gpu0.pcieWidth", "gpu0.ecc", "gpu0.peerAccess"]
      .map((key) => settings[key])
      .join();
    if (
      Number(settings["gpu0.pcieGbs"]) < Number(kinds.get(kind)?.settings["gpu0.pcieGbs"] ?? Number.POSITIVE_INFINITY)
    )
      kinds.set(kind, { file, settings });
  }
  return [...kinds.values()];
}

const FOLDER = join(ROOT, "../shared/captures/cloud");
const MACHINES = existsSync(FOLDER) ? await distinctMachines(FOLDER) : [];

test("the captures hold as many distinct machines, and as many with whole cards, as docs/check.md says", (context) => {
  captures(context);
  expect([MACHINES.length, MACHINES.filter(({ settings }) => !settings["gpu0.vgpu"]).length]).toEqual([62, 48]);
});

test.for(sampled(MACHINES, 24))("$file passes, and does not with planted faults", async ({ settings }, context) => {
  const { check, cuda } = checkBox(context, settings, { burnSeconds: 1 });
  const healthy = await check("--quick");
  expect([healthy, ...healthy.devices].flatMap((each) => said(each, "warn") + said(each, "fail") || [])).toEqual([]);
  expect(healthy.verdict).toBe("pass");
  if (settings["gpu0.vgpu"]) return expect(said(healthy.devices[0], "not-judged")).toMatch(/compute-speed: .*vGPU/);

  // On every card, so that no sibling gives it away. Each fault has to be found by a rule of its own.
  const share = (key: string, part: number) => ({ [`all.${key}`]: part * Number(settings[`gpu0.${key}`]) });
  const linked = Number(settings["gpu0.nvlinksActive"]) > 0;
  cuda.set({
    ...{ ...share("gflops", 0.3), ...share("memoryGbs", 0.3), ...share("pcieGbs", 0.25), ...share("peerGbs", 0.1) },
    ...{ "all.clock": Math.round(0.15 * Number(settings["gpu0.maxClock"])), "all.throttle": 0, "all.nvlinksActive": 0 },
  });
  for (const device of (await check("--quick")).devices) {
    const found = device.findings.flatMap(({ rule, verdict }) =>
      verdict === "fail" || verdict === "warn" ? rule : [],
    );
    expect(found).toEqual(
      expect.arrayContaining([
        "compute-speed",
        "memory-speed",
        "to-device-speed",
        "clock",
        ...(linked ? ["nvlink", "pairs"] : []),
      ]),
    );
    expect(device.verdict).toBe("fail");
  }
});
