// What the rules about the host are given.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Finding } from "../core/check.ts";
import type { Gpu, Host } from "../core/reading.ts";
import { readPorts } from "../telemetry/faults/record.ts";
import { openHost } from "../telemetry/host/host.ts";
import { readLine, readText } from "../telemetry/kernel-files.ts";
import { inContainer } from "../telemetry/sampler/no-gpu.ts";

export interface Machine {
  /** Where proc/ and sys/ are read. */
  sysroot: string;
  env: NodeJS.ProcessEnv;
  host: Host;
  /** Those that this process may use. */
  gpus: readonly Gpu[];
  contained: boolean;
  virtual: boolean;
  /** An InfiniBand or RoCE port is up, and this process could use it. */
  hasRdma: boolean;
}

export type HostRule = (machine: Machine) => Finding[];

/** Arm's processors have no flag for it, so the firmware's names are read too. */
function isVirtual(sysroot: string): boolean {
  const firmware = ["sys_vendor", "product_name"].map((file) => readLine(join(sysroot, "sys/class/dmi/id", file)));
  return (
    /^flags\s*:.*\bhypervisor\b/m.test(readText(join(sysroot, "proc/cpuinfo"), 16_384) ?? "") ||
    /QEMU|KVM|VMware|Xen|Virtual Machine|Google Compute|OpenStack|Amazon EC2(?!.*metal)/.test(firmware.join(" "))
  );
}

export async function readMachine(sysroot: string, gpus: readonly Gpu[], env: NodeJS.ProcessEnv): Promise<Machine> {
  const host = await openHost({ sysroot, intervalMs: 1000, diskPath: sysroot }).read();
  const contained = inContainer(sysroot);
  // A container sees the host's adapters in sysfs, whether or not it was given them.
  const given = !contained || existsSync(join(sysroot, "dev/infiniband"));
  const hasRdma = given && readPorts(sysroot).some(({ state }) => state === "ACTIVE");
  return { sysroot, env, host, gpus, contained, virtual: isVirtual(sysroot), hasRdma };
}
