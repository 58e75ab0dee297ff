// Narrows a reading to what Slurm allotted, for clusters whose cgroups do not do that already.
import type { Gpu, Host, Notice } from "../../core/reading.ts";
import { plural } from "../../core/strings.ts";
import type { Allocation } from "../../system/slurm.ts";
import type { SourceReading } from "../source.ts";
import type { PciCard } from "./pci.ts";

/** Slurm counts each compute partition of an AMD card as a GPU. */
const slurmDevices = (gpus: readonly Gpu[]): Gpu[] =>
  gpus.flatMap((gpu) => Array<Gpu>(gpu.rocm?.partitions ?? 1).fill(gpu));

function allocatedGpus(all: readonly Gpu[], wanted: readonly string[], cards: readonly PciCard[]): Gpu[] {
  if (!wanted.every((each) => /^\d+$/.test(each)))
    return all.filter((gpu) =>
      [gpu, ...(gpu.migInstances ?? [])].some(({ id }) => wanted.some((each) => id?.startsWith(each))),
    );
  // Slurm counts one vendor's cards, and not the graphics built into the CPU beside them.
  const vendor = ["nvidia", "amd", "intel"].find((name) => [...all, ...cards].some((each) => each.vendor === name));
  const gpus = all.filter((gpu) => gpu.vendor === vendor);
  // Where a cgroup hides the others, the rest are numbered from 0 again, and Slurm's numbers no longer fit.
  const devices = slurmDevices(gpus);
  return devices.length <= wanted.length
    ? gpus
    : [...new Set(devices.filter((_, place) => wanted.includes(String(place))))];
}

function noticeFor({ jobId, gpus: wanted }: Allocation, found: readonly Gpu[]): Notice {
  if (wanted.length === 0) {
    const message = `No GPU: Slurm job ${jobId} was allotted none here.`;
    return {
      kind: "no-gpu",
      message,
      fix: "Ask for one, as in `srun --gres=gpu:1`. If you did, the node's gres.conf names no device files.",
    };
  }
  const allotted = `Slurm job ${jobId} was allotted ${plural(wanted.length, "GPU")}`;
  if (slurmDevices(found).length >= wanted.length || found.some((gpu) => gpu.migInstances))
    return { kind: "info", message: `${allotted}. Any others are left out.`, fix: null };
  const fix = "Compare `nvidia-smi -L` on the node with its gres.conf. In a container, pass the GPUs in.";
  return { kind: "fault", message: `${allotted}, and ${slurmDevices(found).length} of them can be found.`, fix };
}

export function narrowGpus(reading: SourceReading, allocation: Allocation, cards: readonly PciCard[]): SourceReading {
  const gpus = allocation.gpus.length === 0 ? [] : allocatedGpus(reading.gpus, allocation.gpus, cards);
  return { ...reading, gpus, notices: [...reading.notices, noticeFor(allocation, gpus)] };
}

/** Nothing counts the use of a share that only the environment sets, so that is unknown. */
export function narrowHost(host: Host, { cores, memoryBytes }: Allocation): Host {
  let { cpu, memory } = host;
  if (cores !== null && cores < (cpu.limitCores ?? cpu.count ?? Number.POSITIVE_INFINITY))
    cpu = { ...cpu, limitCores: cores, limitUtilizationPercent: null };
  if (memoryBytes !== null && memoryBytes < (memory.limitBytes ?? memory.totalBytes ?? Number.POSITIVE_INFINITY))
    memory = { ...memory, limitBytes: memoryBytes, limitUsedBytes: null };
  return { ...host, cpu, memory };
}
