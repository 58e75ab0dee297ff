// What is on record: in real captures, in the driver and in the kernel's files.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { standinUuid } from "../standins/nvml.ts";
import { box } from "../support/box.ts";
import { captures } from "../support/extras.ts";
import { checkBox, replayed, said, verdicts } from "./machine.ts";

test("passes every healthy cloud machine, and names the real faults", async (context) => {
  const folder = join(captures(context), "cloud");
  const files = readdirSync(folder).filter((name) => name.endsWith(".xml"));
  const faults: Record<string, string> = {};
  for (const file of files) {
    const report = await replayed(join(folder, file));
    if (report.verdict !== "pass")
      faults[file] = [report, ...report.devices].map((each) => said(each, report.verdict)).join("");
  }
  const none = "driver: No devices were found";
  expect(files).toHaveLength(92);
  expect(faults).toEqual({
    "gcp-a2-megagpu-16g.xml": expect.stringMatching(/^ecc: 478 uncorrectable .* 3 rows/),
    "upcloud-GPU-12xCPU-128GB-2xL4.xml": none,
    "upcloud-GPU-16xCPU-192GB-1xL4.xml": none,
    "upcloud-GPU-8xCPU-64GB-1xL4.xml": none,
  });
});

test("a replay needs no state directory, and is not narrowed by this machine's variables", async (context) => {
  const { cli } = box({ CUDA_VISIBLE_DEVICES: "0" }, "/dev/null/state");
  const ended = await cli("check", "--passive", "--replay", join(captures(context), "cloud/aws-p3.8xlarge.xml"));
  expect(ended).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/\nCheck: PASS\. 4 GPUs: .*nothing was loaded\. Not judged: speed.*kernel-log\.\n$/),
  });
});

describe("on a live machine", () => {
  test("judges busy cards by the driver's record, and loads none", async (context) => {
    const faults = [
      ["recoveryAction", 1, "fail", "recovery"],
      ["inforom", -14, "fail", "inforom"],
      ["retiredSingle", 63, "fail", "retired-pages"],
      ["sramExceeded", 1, "fail", "memory-repair"],
      ["correctedVolatile", 50_000, "warn", "ecc-corrected"],
      ["remappedUncorrectable", 9, "warn", "row-remap"],
      ["pcieReplays", 90_000, "warn", "pcie-replays"],
      ["memoryTemperature", 99, "warn", "memory-temperature"],
      ["temperature", -999, "warn", "readings"],
      ["clock", 210, "fail", "clock"],
    ] as const;
    const planted = Object.fromEntries(faults.map(([key, value], at) => [`gpu${at + 1}.${key}`, value]));
    const ordinary = {
      "all.util": 99,
      "all.processes": "5000000:900",
      "all.pcieReplays": 300,
      "all.correctedLifetime": 2000,
    };
    const { check, cuda } = checkBox(context, {
      count: faults.length + 1,
      ...ordinary,
      ...planted,
      "gpu3.remappedCorrectable": -3,
    });
    const report = await check("--passive", "--readonly");
    expect(
      report.devices.map((each) => [
        each.verdict,
        each.verdict === "pass" ? "" : said(each, each.verdict).split(":")[0],
      ]),
    ).toEqual([["pass", ""], ...faults.map(([, , ...expected]) => expected)]);
    expect(cuda.logged("context")).toEqual([]);
  });

  test("grades the kernel's Xids, and keeps only the lines about these cards", async (context) => {
    const { check, sysroot } = checkBox(context, { count: 5, "gpu3.recoveryAction": 0 });
    const xid = (bus: string, code: number) => `NVRM: Xid (PCI:0000:${bus}:00): ${code}, pid=7, name=python, more`;
    sysroot.log(
      xid("1a", 79),
      "NVRM: loading NVIDIA UNIX x86_64 Kernel Module",
      xid("1b", 31),
      xid("1c", 48),
      xid("1d", 95),
      xid("99", 48),
    );
    const report = await check("--passive");
    expect(verdicts(report)).toEqual(["pass", "pass", "fail", "fail", "pass"]);
    expect(report.devices.map((each) => each.findings.find(({ rule }) => rule === "xid").message)).toEqual(
      [/79.*reset has since cleared/, /31.*program caused/, /48/, /95.*none is expected/, /No Xid/].map((words) =>
        expect.stringMatching(words),
      ),
    );
    expect(report.kernelLog).toHaveLength(5);
  });

  test("reads switches, PCIe errors and InfiniBand ports", async (context) => {
    const { check, sysroot } = checkBox(context);
    const port = (name: string, state: string, downed: number) => {
      sysroot.put(`sys/class/infiniband/${name}/ports/1/state`, state);
      sysroot.put(`sys/class/infiniband/${name}/ports/1/counters/link_downed`, String(downed));
    };
    port("mlx5_0", "4: ACTIVE", 0);
    port("mlx5_1", "1: DOWN", 0);
    sysroot.put("sys/bus/pci/devices/0000:1a:00.0/aer_dev_correctable", "RxErr 3\nTOTAL_ERR_COR 3");
    sysroot.log("nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32 egress non-posted PRIV error");
    expect((await check("--passive")).verdict).toBe("pass");

    port("mlx5_2", "1: DOWN", 1);
    sysroot.put("sys/class/infiniband/mlx5_2/ports/1/counters/port_rcv_packets", "7000000000");
    sysroot.put("sys/bus/pci/devices/0000:1b:00.0/aer_dev_fatal", "DLP 1\nTOTAL_ERR_FATAL 1");
    sysroot.log("nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 30 LTSSM Fault Up");
    const report = await check("--passive");
    expect(said(report, "fail")).toMatch(/^sxid: .*20034.*\ninfiniband: Port mlx5_2:1 was in use, and is down\.$/);
    expect(report.devices[1]).toMatchObject({ id: standinUuid(1), verdict: "fail" });
    expect(said(report.devices[1], "fail")).toMatch(/^pcie-errors: 1 fatal/);
  });

  test("a kernel log that cannot be read is not judged, with the way to read it", async (context) => {
    const { check, sysroot } = checkBox(context, { count: 1 });
    rmSync(join(sysroot.root, "dev/kmsg"));
    expect(await check("--passive")).toMatchObject({
      verdict: "pass",
      findings: expect.arrayContaining([
        expect.objectContaining({
          rule: "kernel-log",
          verdict: "not-judged",
          advice: expect.stringContaining("dmesg_restrict"),
        }),
      ]),
    });
  });
});
