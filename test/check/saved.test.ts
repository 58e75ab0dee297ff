// What people have at hand: nvidia-smi's text, a kernel log, and a bug report.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import type { CheckReport } from "../../src/core/check.ts";
import { parseSmiText } from "../../src/telemetry/nvidia/smi-text.ts";
import { scratch } from "../support/cli.ts";
import { captures } from "../support/extras.ts";
import { replayed, said } from "./machine.ts";

function judge(content: string | Buffer, request = {}) {
  const path = join(scratch(), "saved");
  writeFileSync(path, content);
  return replayed(path, request);
}
const all = (report: CheckReport, verdict: string) =>
  [report, ...report.devices]
    .map((each) => said(each, verdict))
    .filter(Boolean)
    .join("\n");

const LOADED = "NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  580.105.08";
const xid = (code: number, rest = "pid=7, name=python", where = "0000:1a:00") =>
  `NVRM: Xid (PCI:${where}): ${code}, ${rest}`;
const dmesg = (...lines: string[]) =>
  lines.map((line, at) => `[${String(at + 1).padStart(5)}.000000] ${line}\n`).join("");
const journal = (lines: string[], host = "box") =>
  lines.map((line, at) => `Mar 03 10:00:${String(at).padStart(2, "0")} ${host} kernel: ${line}\n`);

function card(bus: string, { brake = "Not Active", uncorrectable = 0, route = "False", mig = "" } = {}) {
  return `GPU 00000000:${bus}:00.0
    Product Name                          : NVIDIA H100 80GB HBM3
    MIG Mode
        Current                           : ${mig ? "Enabled" : "Disabled"}
${mig}    Accounting Mode                       : Disabled
    GPU UUID                              : GPU-${bus}000000-0000-0000-0000-000000000000
    Minor Number                          : 0
    PCI
        Device Id                         : 0x233010DE
        GPU Link Info
            Link Width
                Max                       : 16x
                Current                   : 16x
    Clocks Event Reasons
        SW Power Cap                      : Not Active
        HW Slowdown                       : ${brake}
            HW Power Brake Slowdown       : ${brake}
    FB Memory Usage
        Total                             : 81559 MiB
    BAR1 Memory Usage
        Total                             : 131072 MiB
    ECC Errors
        Volatile
            SRAM Uncorrectable Parity     : 0
            DRAM Uncorrectable            : ${uncorrectable}
        Aggregate
            DRAM Uncorrectable            : ${uncorrectable}
    Temperature
        GPU Current Temp                  : 45 C
    GPU Power Readings
        Average Power Draw                : 70.50 W
    Module Power Readings
        Average Power Draw                : 400.00 W
    Max Clocks
        SM                                : 1980 MHz
    Fabric
        State                             : Completed
        Status                            : Success
        Health
            Bandwidth                     : Full
            Route Unhealthy               : ${route}
    Processes                             : None

`;
}
const smi = (...cards: string[]) =>
  `\n==============NVSMI LOG==============\n\nDriver Version : 580.105.08\nAttached GPUs : ${cards.length}\n${cards.join("")}`;

describe("nvidia-smi's text", () => {
  const faulty = smi(
    card("1A"),
    card("1B", { brake: "Active" }),
    card("1C", { uncorrectable: 2 }),
    card("1D", { route: "True" }),
  );

  test.for<[string, (text: string) => string | Buffer]>([
    ["as it is", (text) => text],
    ["with no indentation", (text) => text.replace(/^ +/gm, "")],
    ["from a web page", (text) => text.replaceAll("  ", "\u00a0 ")],
    ["from Windows", (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le")],
    ["through pdsh", (text) => text.replace(/^(?=.)/gm, "node1: ")],
    ["packed", (text) => gzipSync(text)],
  ])("gives each card's fault, %s", async ([, saved]) => {
    const { devices } = await judge(saved(faulty));
    expect(devices.map((each) => said(each, "fail").split(":")[0])).toEqual(["", "throttling", "ecc", "fabric"]);
    expect(devices[0]?.readings?.maxPowerWatts).toBe(70.5);
  });

  test("is never passed when it is cut, wherever that is", async () => {
    const whole = smi(card("1A"), card("1B"));
    expect((await judge(whole)).verdict).toBe("pass");
    const [from, to] = [whole.indexOf("Product Name"), whole.lastIndexOf("Processes")];
    for (let end = from; end < to; end += 97) {
      const report = await judge(whole.slice(0, end));
      expect(said(report, "not-judged"), `at ${end}`).toMatch(/^report: /m);
      expect(report.verdict, `at ${end}`).toBe("not-judged");
    }
  });

  test("keeps a MIG instance's memory and errors apart from its card's", () => {
    const mig = `    MIG Device
        Index : 0
        GPU Instance ID : 2
        ECC Errors
            Volatile
                SRAM Uncorrectable : 5
        FB Memory Usage
            Total : 9984 MiB\n`;
    expect(parseSmiText(smi(card("1A", { mig: mig + mig }))).gpus).toMatchObject([
      {
        memoryTotalBytes: 81559 * 2 ** 20,
        ecc: { uncorrectedVolatile: 0 },
        migInstances: Array(2).fill({ gpuInstanceId: 2, memoryTotalBytes: 9984 * 2 ** 20 }),
      },
    ]);
  });

  test("real reports give their cards, and a cut one what it lacks", async (context) => {
    const folder = join(captures(context), "nvidia-text");
    const { gpus } = parseSmiText(readFileSync(join(folder, "rtx4090-x8.txt"), "utf8"));
    expect(gpus).toHaveLength(8);
    expect(gpus[0]).toMatchObject({
      ...{ pciId: "10de:2684", powerWatts: 67.76, powerLimitWatts: 450, clockMhz: 2520, maxClockMhz: 3105 },
      ...{ throttleReasons: [], recoveryAction: "none", processes: [{ pid: 58130, kind: "compute" }] },
      pcie: { generation: 4, width: 16, replays: 0 },
    });
    expect((await replayed(join(folder, "rtx4090-x8.txt"))).verdict).toBe("pass");
    const cut = await replayed(join(folder, "h100-cut.txt"), { expectGpus: 8 });
    expect(cut.verdict).toBe("not-judged");
    expect(all(cut, "not-judged")).toMatch(/only 1 of the machine's 8.*lacks its memory, ECC counts.*throttling/s);
  });
});

describe("a kernel log", () => {
  const AT_PROBE = [
    "NVRM: The NVIDIA GPU 0000:21:00.0",
    "NVRM: (PCI ID: 10de:2330) installed in this system has",
    "NVRM: fallen off the bus and is not responding to commands.",
  ];
  const NO_BAR = [
    "NVRM: This PCI I/O region assigned to your NVIDIA device is invalid:",
    "NVRM: BAR1 is 0M @ 0x0 (PCI:0000:21:00.0)",
  ];

  test.for<[string, string]>([
    ["an Xid of a MIG instance", dmesg(LOADED, xid(95, "Uncontained", "0000:21:00 GPU-I:02 GPU-CI:01"))],
    ["a card that does not start", dmesg(LOADED, "NVRM: GPU 0000:21:00.0: RmInitAdapter failed! (0x62:0x40:2015)")],
    ["a card that is off the bus when probed, in dmesg", dmesg(AT_PROBE.join("\n               "), LOADED)],
    ["the same in /dev/kmsg", `4,1,1000000,-;${AT_PROBE.join("\\x0a")}\n4,2,2000000,-;${LOADED}\n`],
    ["the same in syslog", journal([...AT_PROBE, LOADED]).join("")],
    ["a card with no address space", dmesg(...NO_BAR, "nvidia: probe of 0000:21:00.0 failed with error -1", LOADED)],
    [
      "the newest line first",
      journal([LOADED, xid(79, "", "0000:21:00")])
        .reverse()
        .join(""),
    ],
    ["colours", dmesg(LOADED, xid(79, "", "0000:21:00")).replaceAll("NVRM:", "\x1b[33mNVRM:\x1b[0m")],
    ["only what cleaned up after the fault", dmesg(xid(45, "Ch 8 caused by previous Xid 48", "0000:21:00"))],
    [
      "the driver's call for a reset",
      dmesg(xid(154, "changed from 0x0 (None) to 0x1 (GPU Reset Required)", "0000:21:00")),
    ],
  ])("fails the card, with %s", async ([, text]) => {
    expect(await judge(text)).toMatchObject({
      verdict: "fail",
      devices: [{ index: null, verdict: "fail", identity: { pciAddress: "0000:21:00.0" } }],
    });
  });

  test.for<[string, string[]]>([
    ["the driver was loaded again", [xid(109), LOADED]],
    ["the machine was restarted", [xid(79), "Linux version 6.8.0-45-generic"]],
    ["the driver asked for one", [xid(109), xid(154, "changed from 0x1 (GPU Reset Required) to 0x0 (None)")]],
  ])("says that a reset cleared an Xid when %s", async ([words, lines]) => {
    const report = await judge(dmesg(LOADED, ...lines));
    expect(report.verdict).toBe("pass");
    expect(all(report, "pass")).toContain(`A reset has since cleared it: ${words}`);
  });

  test("a load that found no card is cleared by one that did", async () => {
    const none = [
      "NVRM: The NVIDIA probe routine failed for 1 device(s).",
      "NVRM: None of the NVIDIA devices were initialized.",
    ];
    expect((await judge(dmesg(...AT_PROBE, ...none))).verdict).toBe("fail");
    expect((await judge(dmesg(...AT_PROBE, ...none, LOADED))).verdict).toBe("pass");
  });

  test("no flood of mild lines pushes out a fatal one, and the rest are counted", async () => {
    const mild = Array.from({ length: 3000 }, (_, at) =>
      xid(at % 2 ? 145 : 13, "Nonfatal", `0000:${10 + (at % 30)}:00`),
    );
    const fatal = xid(145, "RLW_SRC_TRACK Fatal XC1", "0000:11:00");
    const report = await judge(dmesg(LOADED, fatal, ...mild));
    expect(all(report, "fail")).toMatch(/^xid: Xid 145[^\n]*$/);
    expect(report.kernelLog).toHaveLength(201);
    expect(report.kernelLog[1]).toContain(fatal);
    expect(report.kernelLog.at(-1)).toMatch(/^\(2802 more lines/);
  });

  test("blames a card for the errors of its own port, and not of the one beside it", async () => {
    const start = [
      "pci 0000:00:01.1: PCI bridge to [bus 1a]",
      "nvidia 0000:1a:00.0: enabling device (0000 -> 0002)",
      LOADED,
    ];
    const error = (port: string) =>
      `pcieport ${port}: PCIe Bus Error: severity=Uncorrectable (Fatal), type=Inaccessible`;
    expect((await judge(dmesg(...start, error("0000:00:01.2")))).verdict).toBe("pass");
    expect(all(await judge(dmesg(...start, error("0000:00:01.1"))), "fail")).toMatch(/^pcie-errors: 1 fatal/);
  });

  test("passes a driver that logged no fault, and not a log that never mentions one", async () => {
    const power = "mlx5_core 0000:5c:00.0: Detected insufficient power on the PCIe slot (27W).";
    expect((await judge(dmesg(LOADED, power))).verdict).toBe("pass");
    expect((await judge(dmesg("usb 1-1: new device"))).verdict).toBe("not-judged");
    expect((await judge(dmesg(LOADED), { expectGpus: 8 })).verdict).toBe("not-judged");
  });

  test("of two machines is refused, since one's boot would clear the other's fault", async () => {
    const text = [...journal([LOADED, xid(79)], "a"), ...journal([LOADED], "b")].join("");
    await expect(judge(text)).rejects.toThrow(/several machines \(a and b\)/);
  });

  test("is judged with the report that was pasted beside it", async () => {
    const report = await judge(dmesg(LOADED, xid(48, "", "0000:1b:00")) + smi(card("1A"), card("1B")));
    expect(report.devices.map(({ index, verdict }) => `${index} ${verdict}`)).toEqual(["0 pass", "1 fail"]);
  });
});

describe("a bug report", () => {
  const pci = (bus: string) =>
    `0000:${bus}:00.0 3D controller [0302]: NVIDIA Corporation GH100 [10de:2330] (rev a1)\n\tKernel driver in use: nvidia\n`;
  function parts({
    now = [LOADED],
    before = [LOADED],
    query = smi(card("1A"), card("1B")),
    buses = ["1a", "1b"],
  } = {}) {
    return [
      "Start of NVIDIA bug report log file.  Please include this file, along\n\nuname: Linux gpu-7 6.8.0",
      `/usr/bin/lspci -nnDvvvxxxx\n\n${buses.map(pci).join("\n")}`,
      `Scanning kernel log files for NVIDIA kernel messages:\n\n  journalctl -b -0:\n${journal(now).join("")}\n  journalctl -b -1:\n${journal(before).join("")}`,
      `dmesg:\n\n${dmesg(...now.slice(1))}`,
      "*** /proc/version\n[ 1.000000] Linux version 6.8.0",
      `/usr/bin/nvidia-smi --query\n${query}`,
      "/usr/bin/nvidia-smi --query --unit\n\n==============NVSMI LOG==============\n\nAttached Units : 0",
      "End of NVIDIA bug report log file.",
    ].map((text) => `${"_".repeat(44)}\n\n${text}\n`);
  }
  /** The script packs each part by itself. */
  const packed = (texts: string[]) => Buffer.concat(texts.map((text) => gzipSync(text)));

  test("passes a healthy machine, whose fault of the boot before is a note", async () => {
    const report = await judge(packed(parts({ before: [LOADED, xid(79)] })));
    expect(report).toMatchObject({ verdict: "pass", host: "gpu-7", devices: [{ index: 0 }, { index: 1 }] });
    expect(all(report, "pass")).toMatch(/Xid 79.*the machine was restarted/);
  });

  test("fails an Xid of this boot, which it has twice, and a card that only lspci lists", async () => {
    const report = await judge(packed(parts({ now: [LOADED, xid(48)], buses: ["1a", "1b", "1c"] })));
    expect(all(report, "fail")).toMatch(
      /^pci-bus: A GPU at 0000:1c:00.0.*\nxid: Xid 48: [^,]*, in the kernel log[^\n]*$/,
    );
  });

  test("judges the log when nvidia-smi only failed", async () => {
    const query = "Unable to determine the device handle for GPU0000:1A:00.0: Unknown Error\n";
    const report = await judge(parts({ now: [LOADED, xid(79)], query }).join(""));
    expect(all(report, "fail")).toMatch(/^driver: Unable to determine.*\nxid: Xid 79/);
  });

  test("says what it lacks when the script hung, or the copy was cut", async () => {
    const report = await judge(packed(parts().slice(0, 6)).subarray(0, packed(parts().slice(0, 5)).length + 20));
    expect(report.verdict).toBe("not-judged");
    expect(said(report, "not-judged")).toContain("The bug report is cut short, and lacks nvidia-smi's report.");
  });

  test("is refused when it is damaged, or unpacks to more than the limit", async () => {
    await expect(judge(packed(parts()).fill(0xff, 30, 60))).rejects.toThrow(/damaged gzip/);
    const block = gzipSync(`${"x".repeat(1023)}\n`.repeat(16 * 1024));
    await expect(judge(Buffer.concat([packed(parts()), ...Array(17).fill(block)]))).rejects.toThrow(/over 256 MiB/);
  });
});
