// The container, pod and Slurm job of a process, which their managers write into the path of its cgroup.
import { join } from "node:path";
import type { GpuProcess } from "../../core/reading.ts";
import { readLine, readText } from "../kernel-files.ts";

/** `/docker/ID`, or with systemd's driver `docker-ID.scope`, `cri-containerd-ID.scope`, `crio-` or `libpod-`. */
const CONTAINER = /[/:-]([0-9a-f]{12})[0-9a-f]{52}(?=\.scope|\/|$)/m;
/** systemd's driver writes the UID with underscores. */
const POD = /kubepods.*?pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12})/;
const SLURM_JOB = /slurm.*?\/job_(\d+)(?=\/|$)/m;
/** From Slurm 26.05, a job's cgroup has its SLUID for a name. */
const SLURM_STEP = /^0::(.*slurmstepd[^/]*\/(s[0-9A-Z]{13})\/step_[^/]+)/m;

/** Anyone can read the title of the step's daemon, which has the job's number. Slurm's commands take a SLUID too. */
function slurmJobOfStep(sysroot: string, cgroups: string): string | undefined {
  const [, step, sluid] = SLURM_STEP.exec(cgroups) ?? [];
  if (!step) return undefined;
  const daemon = /^\d+/.exec(readText(join(sysroot, "sys/fs/cgroup", step, "slurm/cgroup.procs")) ?? "")?.[0];
  const title = daemon && readText(join(sysroot, "proc", daemon, "cmdline"));
  return /^slurmstepd: \[(\d+)\./.exec(title || "")?.[1] ?? sluid;
}

export function readPlace(sysroot: string, pid: number): Pick<GpuProcess, "container" | "pod" | "slurmJob"> {
  const folder = join(sysroot, "proc", String(pid));
  const cgroups = readText(join(folder, "cgroup")) ?? "";
  const podUid = POD.exec(cgroups)?.[1]?.replaceAll("_", "-") ?? null;
  // Only its owner and root can read this. Slurm need not use cgroups, and a pod's name is nowhere else.
  const environment = `\0${readText(join(folder, "environ")) ?? ""}`;
  const variable = (name: string): string | undefined =>
    new RegExp(`\0${name}=([\\w.-]{1,253})\0`).exec(environment)?.[1];
  const hostName = podUid && variable("HOSTNAME");
  // A pod on the host's network has the host's name.
  const podName = hostName === readLine(join(sysroot, "proc/sys/kernel/hostname")) ? undefined : hostName;
  return {
    container: CONTAINER.exec(cgroups)?.[1] ?? null,
    pod: podName ?? podUid,
    slurmJob: SLURM_JOB.exec(cgroups)?.[1] ?? variable("SLURM_JOB_ID") ?? slurmJobOfStep(sysroot, cgroups) ?? null,
  };
}
