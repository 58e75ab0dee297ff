// The rules about the machine, on made-up /proc and /sys, and the choice of a build.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Gpu } from "../../src/core/reading.ts";
import { GIB } from "../../src/core/units.ts";
import { doctorFindings } from "../../src/doctor/doctor.ts";
import { pythonOfCommand } from "../../src/doctor/find-python.ts";
import type { PythonFacts } from "../../src/doctor/probe.ts";
import { pytorchFindings } from "../../src/doctor/pytorch.ts";
import { cudaInstall, kernelsFor } from "../../src/doctor/wheels.ts";
import { gpuOf } from "../check/judged.ts";
import { kernelFiles } from "../check/machine.ts";
import { scratch } from "../support/cli.ts";

describe("the machine", () => {
  /** A switch's port, or a root port, whose second extended capability is ACS. */
  function config(control: number, type = 6) {
    const bytes = Buffer.alloc(4096);
    bytes[0x34] = 0x40;
    bytes.set([0x10, 0, type << 4], 0x40);
    bytes.writeUInt32LE(0x1480_0001, 0x100);
    bytes.writeUInt32LE(0x0001_000d, 0x148);
    bytes.writeUInt16LE(control, 0x14e);
    return bytes;
  }
  const cpus = (count: number) => ["", ...Array(count).keys()].map((at) => `cpu${at} 1 0 1 1 0 0 0 0 0 0`).join("\n");
  const SOUND = {
    "proc/stat": cpus(16),
    "proc/meminfo": "MemTotal: 134217728 kB\nMemAvailable: 100000000 kB",
    "proc/mounts": "tmpfs /dev/shm tmpfs rw,nosuid,size=16777216k 0 0",
    "proc/self/limits": "Max locked memory         8388608              8388608              bytes",
  };
  const VIRTUAL = { "proc/cpuinfo": "flags\t\t: fpu hypervisor avx2" };
  const RDMA = { "sys/class/infiniband/mlx5_0/ports/1/state": "4: ACTIVE" };

  async function warned(files: Record<string, string>, { acs = 0, iommu = "identity", gpu = {} as Partial<Gpu> } = {}) {
    const { root, put } = kernelFiles();
    for (const [path, text] of Object.entries({ ...SOUND, ...files })) put(path, text);
    const port = "sys/devices/pci0000:00/0000:00:01.0";
    mkdirSync(join(root, "sys/bus/pci/devices"), { recursive: true });
    const gpus = [0, 1].map((index) => {
      const [pciAddress, bridge] = [`0000:0${3 + index}:00.0`, `${port}/0000:02:0${index}.0`];
      put(`${bridge}/${pciAddress}/iommu_group/type`, iommu);
      writeFileSync(join(root, bridge, "config"), config(acs));
      symlinkSync(join(root, bridge, pciAddress), join(root, "sys/bus/pci/devices", pciAddress));
      return gpuOf(
        { gpu: { name: "NVIDIA L40S", nvlink: null, memoryTotalBytes: 45 * GIB, pciAddress, ...gpu } },
        index,
      );
    });
    writeFileSync(join(root, port, "config"), config(0x1d, 4));
    const findings = await doctorFindings({ python: undefined, gpus, sysroot: root, env: {} });
    return findings.flatMap(({ rule, verdict }) => (verdict === "warn" && rule !== "disk" ? rule : []));
  }

  test.for<[string, Parameters<typeof warned>, string[]]>([
    ["as it should be", [{}], []],
    ["Docker's /dev/shm", [{ "proc/mounts": "shm /dev/shm tmpfs rw,size=65536k 0 0" }], ["shared-memory"]],
    ["little locked memory, with RDMA", [RDMA], ["locked-memory"]],
    ["a container that was not given the adapter", [{ ...RDMA, ".dockerenv": "" }], []],
    ["few cores", [{ "proc/stat": cpus(4) }], ["cores"]],
    ["little memory", [{ "proc/meminfo": "MemTotal: 16777216 kB" }], ["host-memory"]],
    ["ACS and an IOMMU", [{}, { acs: 0x1d, iommu: "DMA-FQ" }], ["acs", "iommu"]],
    ["the same in a virtual machine", [VIRTUAL, { acs: 0x1d, iommu: "DMA-FQ" }], []],
    ["the same with NVLink", [{}, { acs: 0x1d, iommu: "DMA", gpu: { nvlink: { links: 12, activeLinks: 12 } } }], []],
  ])("%s", async ([, machine, rules]) => {
    expect(await warned(...machine)).toEqual(rules);
  });
});

describe("builds", () => {
  const facts: PythonFacts = {
    ...{ python: "/my env/python", pythonMinor: 12, machine: "x86_64", prefix: "/my env", installed: ["torch", "pip"] },
    ...{
      version: "2.6.0+cpu",
      cuda: null,
      hip: null,
      usable: false,
      architectures: [],
      fromConda: false,
      driver: null,
    },
    ...{ complaint: null, cudnnError: null, error: null, interrupted: null, done: true },
    ...{ ownLibraries: [], loadedLibraries: [] },
  };

  test.for<[string, string, string | null]>([
    ["8.9", "sm_80 sm_86 sm_90", "binary"],
    ["8.0", "sm_86 sm_90", null],
    ["12.0", "sm_80 sm_90", null],
    ["12.0", "sm_90 compute_90", "ptx"],
    ["10.3", "sm_100a", null],
    ["12.1", "sm_120f", "binary"],
  ])("a card of %s runs %s as %s", ([capability, built, expected]) => {
    expect(kernelsFor(capability, built.split(" "))).toBe(expected);
  });

  test.for<[number, string, string | null]>([
    [130, "9.0", "torch==2.6.0 --index-url https://download.pytorch.org/whl/cu126"],
    [122, "9.0", "torch==2.6.0 --index-url https://download.pytorch.org/whl/cu118"],
    [130, "12.0", "'torch==2.14.*' --index-url https://download.pytorch.org/whl/cu130"],
    [128, "12.0", "'torch==2.13.*' --index-url https://download.pytorch.org/whl/cu129"],
    [114, "12.0", null],
  ])("a driver for CUDA %i and a card of %s get %s", ([cuda, capability, words]) => {
    const pip = "'/my env/python' -m pip";
    expect(cudaInstall(facts, cuda, [capability])).toBe(
      words && `${pip} uninstall -y torch && ${pip} install ${words}`,
    );
  });

  test("a release, a CUDA and a card that no table has are not called wrong", () => {
    const driver = { error: null, status: 0, version: 14_010, path: null };
    const later = { ...facts, version: "3.4.0", cuda: "14.2", usable: true, architectures: ["sm_150"], driver };
    const gpu = gpuOf({ gpu: { computeCapability: "15.1", driverVersion: "650.10" } }, 0);
    expect(pytorchFindings(later, [gpu], {})).toMatchObject([{ verdict: "pass" }]);
  });
});

test("a command's Python is its own, or its launcher's", () => {
  const folder = scratch();
  const programs = {
    python3: "",
    torchrun: `#!${folder}/python3\n`,
    tool: "#!/usr/bin/env python3\n",
    job: "#!/bin/sh\n",
  };
  for (const [name, text] of Object.entries(programs)) writeFileSync(join(folder, name), text, { mode: 0o755 });
  const lines = ["python3 a.py", "env A=1 torchrun a.py", "./tool", "./job", "env PATH=/x python3"];
  const python = join(folder, "python3");
  expect(lines.map((line) => pythonOfCommand(line.split(" "), { PATH: folder }, folder))).toEqual([
    python,
    python,
    python,
    null,
    null,
  ]);
});
