// Whether a job fits in memory, judged before it allocates anything.

import { deviceLabel } from "../../core/device.ts";
import { UserError } from "../../core/errors.ts";
import type { Device, Job, Params } from "../../core/job.ts";
import { type Setting, withDefaults, withoutImplied } from "../../core/params.ts";
import type { Snapshot } from "../../core/reading.ts";
import { formatBytes, MIB } from "../../core/units.ts";
import { elementCount, MAX_ELEMENTS, tensorsOf } from "../../graph/tensor.ts";
import { workloadOf } from "../../workloads/targets.ts";
import type { Outline, Workload } from "../../workloads/workload.ts";
import { settingOf } from "../job/setting.ts";

/** Node and an engine, before any tensor. */
const PROCESS_BYTES = 200 * MIB;
/** The system and the driver keep some of any memory. */
const USABLE_SHARE = 0.9;

/** Bytes to spare; null when unknown. */
interface Room {
  host: number | null;
  device: number | null;
  is: "to give" | "free now";
}

function shortfall(outline: Outline, { device, engine }: Setting, room: Room): string | null {
  const { hostBytes, deviceBytes, inPlaceBytes, demand } = outline;
  const onHost = device.memoryShared ? deviceBytes - (engine === "ort-cpu" ? inPlaceBytes : 0) : 0;
  const needs = [
    { bytes: device.memoryShared ? 0 : deviceBytes, room: room.device, where: deviceLabel(device) },
    { bytes: PROCESS_BYTES + hostBytes + onHost, room: room.host, where: "this machine" },
  ];
  const short = needs.find((need) => need.room !== null && need.bytes > need.room);
  if (short)
    return `needs ${formatBytes(short.bytes)} of memory, and ${short.where} has ${formatBytes(short.room)} ${room.is}`;
  const huge = demand.graphs.flatMap(tensorsOf).some((tensor) => elementCount(tensor.shape) > MAX_ELEMENTS);
  return huge
    ? `needs a tensor of more than ${MAX_ELEMENTS} elements, which is the limit however much memory there is`
    : null;
}

/** Less than the value that it has. */
function largestFit(given: Params, name: string, value: number, fits: (given: Params) => boolean): number {
  let [low, high] = [0, value];
  while (high - low > 1) {
    const middle = low + Math.floor((high - low) / 2);
    if (fits({ ...given, [name]: middle })) low = middle;
    else high = middle;
  }
  return low;
}

/** The largest value that fits, for the largest of the parameters that memory grows with. */
function nearestFit(workload: Workload, given: Params, setting: Setting, fits: (given: Params) => boolean): string {
  const values = withDefaults(workload.params, given, setting);
  const candidates = workload.params
    .flatMap((param) => (param.type === "integer" && param.scales && param.name in values ? param : []))
    .map(({ name, min }) => ({ name, min, value: Number(values[name]) }))
    .sort((a, b) => Number(b.name in given) - Number(a.name in given) || b.value - a.value);
  for (const { name, min, value } of candidates) {
    const low = largestFit(given, name, value, fits);
    if (low >= Math.max(1, min)) return `The largest that fits is ${name}=${low}.`;
  }
  return `Lower ${candidates.map(({ name }) => name).join(" and ") || "its size"}.`;
}

function whyNot(workload: Workload, given: Params, setting: Setting, room: Room): string | null {
  const lacking = (values: Params): string | null =>
    shortfall(workload.outline(withDefaults(workload.params, values, setting)), setting, room);
  const problem = lacking(given);
  if (problem === null) return null;
  const fits = (values: Params): boolean => {
    try {
      return lacking(values) === null;
    } catch (error) {
      if (error instanceof UserError) return false;
      throw error;
    }
  };
  const values = withDefaults(workload.params, given, setting);
  const { device } = setting;
  const own = workload.whatFits?.(values, {
    device,
    roomBytes: (device.memoryShared ? room.host : room.device) ?? 0,
    fits,
    largest: (params, name) => largestFit(params, name, Number(params[name]), fits) || null,
  });
  const named = Object.entries(own ? withoutImplied(workload.params, values, setting) : given);
  const asked = [workload.name, ...named.map(([name, value]) => `${name}=${value}`)].join(" ");
  return `${asked} ${problem}. ${own ?? nearestFit(workload, given, setting, fits)}`;
}

/** Refuses a job that would not fit even on an idle machine. */
export function requireRoom(workload: Workload, given: Params, setting: Setting, { host }: Snapshot): void {
  const usable = (bytes: number | null): number | null => (bytes === null ? null : bytes * USABLE_SHARE);
  const room: Room = {
    is: "to give",
    host: usable(host.memory.limitBytes ?? host.memory.totalBytes),
    device: usable(setting.device.memoryBytes),
  };
  const problem = whyNot(workload, given, setting, room);
  if (problem) throw new UserError(problem);
}

function roomNow(device: Device, { host: { memory }, gpus }: Snapshot): Room {
  const free = (total: number | null = null, used: number | null = null): number | null =>
    total === null || used === null ? null : total - used;
  const frees = [free(memory.totalBytes, memory.usedBytes), free(memory.limitBytes, memory.limitUsedBytes ?? 0)].filter(
    (bytes) => bytes !== null,
  );
  const gpu = gpus.find(({ id }) => id === device.id);
  return {
    is: "free now",
    host: frees.length > 0 ? Math.min(...frees) : null,
    device: free(gpu?.memoryTotalBytes, gpu?.memoryUsedBytes),
  };
}

/** What is free of the memory that the job's device draws on, when that is known. */
export function freeBytesNow(job: Job, snapshot: Snapshot): number | undefined {
  const { host, device } = roomNow(job.device, snapshot);
  return (job.device.memoryShared ? host : device) ?? undefined;
}

/** Starting a job in memory that others hold could have the system kill their work. */
export function whyNoRoomNow(job: Job, snapshot: Snapshot): string | null {
  const workload = workloadOf(job);
  for (const device of job.devices) {
    const why = whyNot(workload, job.params, { ...settingOf(job), device }, roomNow(device, snapshot));
    if (why) return why;
  }
  return null;
}
