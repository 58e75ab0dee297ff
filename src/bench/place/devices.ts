import { cpuDevice, gpuDevice, softwareDevice } from "../../core/device.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import { isWork } from "../../core/in-use.ts";
import type { Device } from "../../core/job.ts";
import type { Gpu, Snapshot } from "../../core/reading.ts";
import { suggest } from "../../core/strings.ts";
import { whyHidden } from "../../core/visible.ts";
import { lostWords } from "../../text/gpu-state.ts";

const VENDORS = ["nvidia", "apple", "amd", "intel"];

/** The best first: by vendor, then one that is free before one in use, then by memory. */
export function rankedGpus({ gpus }: Snapshot): Gpu[] {
  const inUse = (gpu: Gpu): number => Number(gpu.processes?.some(isWork) ?? false);
  return gpus.toSorted(
    (a, b) =>
      VENDORS.indexOf(a.vendor) - VENDORS.indexOf(b.vendor) ||
      inUse(a) - inUse(b) ||
      (b.memoryTotalBytes ?? 0) - (a.memoryTotalBytes ?? 0) ||
      a.index - b.index,
  );
}

/** Why no engine should touch this GPU, or null. */
export function whyOffLimits(gpu: Gpu, { gpus }: Snapshot, env: NodeJS.ProcessEnv): string | null {
  if (gpu.status === "lost") return `${lostWords(gpu, "The GPU is lost")}. Reset it or restart the machine.`;
  return whyHidden(gpu, gpus, env);
}

function noGpuBecause({ notices }: Snapshot): string {
  const notice = notices.find(({ kind }) => kind === "fault") ?? notices.find(({ kind }) => kind === "no-gpu");
  return notice?.message ?? "No GPU was found.";
}

/** What a --device value other than `auto` names. */
export function findDevices(given: string, snapshot: Snapshot): Device[] {
  const { gpus, host } = snapshot;
  const name = given.toLowerCase();
  if (name === "cpu") return [cpuDevice(host)];
  if (name === "software") return [softwareDevice("software adapter", host)];
  if (name === "all") {
    if (gpus.length > 0) return gpus.map(gpuDevice);
    throw new UserError(
      `--device all has no GPU to run on. ${noGpuBecause(snapshot)} Use --device cpu.`,
      EXIT.nothingRan,
    );
  }
  const isIndex = /^\d+$/.test(name);
  const named = (gpu: Gpu): boolean =>
    isIndex
      ? gpu.index === Number(name)
      : gpu.pciAddress === name ||
        gpu.id.toLowerCase() === name ||
        (name.length >= 8 && gpu.id.toLowerCase().startsWith(name));
  const [match, second] = gpus.filter(named);
  if (match && second) throw new UserError(`"${given}" fits more than one GPU, such as ${match.id}. Give more of it.`);
  if (match) return [gpuDevice(match)];
  const last = gpus.at(-1);
  if (isIndex && last)
    throw new UserError(
      `There is no GPU ${given}: the last is GPU ${last.index}. Did you mean --device ${last.index}?`,
    );
  if (isIndex) throw new UserError(`There is no GPU ${given}. ${noGpuBecause(snapshot)} Use --device cpu.`);
  const ids = gpus.map((gpu) => (name.length > 8 ? gpu.id : String(gpu.index)));
  throw new UserError(`There is no device "${given}". ${suggest(given, ["cpu", "auto", "all", "software", ...ids])}`);
}
