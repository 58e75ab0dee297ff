// Turns a request into jobs. Every mistake is found here, before anything is queued.
import { gpuDevice } from "../../core/device.ts";
import { UserError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Device, Job } from "../../core/job.ts";
import { AUTO, withDefaults, withoutImplied } from "../../core/params.ts";
import type { Snapshot } from "../../core/reading.ts";
import type { RunRequest } from "../../core/request.ts";
import { isUrl } from "../../core/server.ts";
import type { Engine } from "../../engines/engine.ts";
import { findEngine } from "../../engines/list.ts";
import { findTarget } from "../../workloads/targets.ts";
import { carriedEnv } from "../job/environment.ts";
import { placeOnServer } from "../served.ts";
import { requireDataTaken, validateData, withAbsoluteData } from "./data.ts";
import { findDevices } from "./devices.ts";
import { explainingTorch } from "./explain-torch.ts";
import { requireRoom } from "./memory-fit.ts";
import { withPeers } from "./peers.ts";
import type { MachineView, Placement, Task } from "./place.ts";
import { NO_PREFERENCE, type Preference, place } from "./preference.ts";
import { makeProber } from "./probe.ts";
import { joinRanks } from "./ranks.ts";
import { withSharedDefaults } from "./shared-defaults.ts";
import { MAX_JOBS, requireKnownNames, sweep, tooMany } from "./sweep.ts";

/** Null stands for `auto`. */
interface Pair {
  device: Device | null;
  engine: Engine | null;
}

export function viewOf(snapshot: Snapshot): MachineView {
  const gpus = snapshot.gpus.filter(({ status }) => status !== "lost");
  return { snapshot, env: process.env, probe: explainingTorch(makeProber(gpus.map(gpuDevice)), gpus, process.env) };
}

/** The part of a request that can be checked without looking at the machine. */
export function tasksOf(request: RunRequest): Task[] {
  const workloads = request.targets.map(findTarget);
  requireKnownNames(workloads, request.set);
  if (request.options.data !== null) requireDataTaken(workloads);
  for (const name of request.engines) if (name !== "auto") findEngine(name);
  const { quick } = request.options;
  return workloads.flatMap((workload) => sweep(workload, request.set).map((given) => ({ workload, given, quick })));
}

/** Every device with every engine. A pair that makes no sense is left out when both its halves have a better use. */
function pairsOf(request: RunRequest, snapshot: Snapshot): Pair[] {
  const named = request.devices.flatMap((name) => (name === "auto" ? [null] : findDevices(name, snapshot)));
  const devices = [...new Map(named.map((device) => [device?.id, device])).values()];
  const engines = [...new Set(request.engines)].map((name) => (name === "auto" ? null : findEngine(name)));
  if (request.together && engines.length > 1)
    throw new UserError("--together runs one engine on several devices. Give one --engine.");
  const all = engines.flatMap((engine) => devices.map((device) => ({ device, engine })));
  const sensible = all.filter(({ device, engine }) => !device || !engine || engine.suits(device));
  const used = (pair: Pair, half: keyof Pair): boolean => sensible.some((other) => other[half] === pair[half]);
  return all.filter((pair) => sensible.includes(pair) || !used(pair, "device") || !used(pair, "engine"));
}

export function jobFor(
  task: Task,
  placement: Placement,
  request: Pick<RunRequest, "tag" | "options">,
  view: MachineView,
): Omit<Job, "group"> {
  const { workload, given, quick } = task;
  const setting = { device: placement.device, engine: placement.engine, quick };
  requireRoom(workload, given, setting, view.snapshot);
  const values = withDefaults(workload.params, given, setting);
  const params = withoutImplied(workload.params, values, setting);
  const needsPeers = placement.skipReason === null && workload.outline(values).demand.ability === "peer-copy";
  return {
    id: newId(),
    kind: "benchmark",
    workload: workload.name,
    ...(workload.file && { file: workload.file, guessed: Object.keys(values).filter((name) => !(name in given)) }),
    ...(workload.fileOf && { file: workload.fileOf(values) }),
    params: { ...params, ...Object.fromEntries(Object.entries(given).filter(([, value]) => value === AUTO)) },
    tag: request.tag,
    ...placement,
    devices: [placement.device],
    options: request.options,
    queuedAt: new Date().toISOString(),
    env: carriedEnv(view.env),
    ...(needsPeers && withPeers(placement.device, params, view)),
  };
}

export async function placeJobs(
  asked: RunRequest,
  view: MachineView,
  saved: Preference = NO_PREFERENCE,
): Promise<Job[]> {
  const request = withAbsoluteData(asked);
  const tasks = tasksOf(request);
  const onlyServers = tasks.every(({ workload }) => isUrl(workload.name));
  const pairs = onlyServers ? [] : pairsOf(request, view.snapshot);
  if (tasks.length * pairs.length > MAX_JOBS) throw tooMany(tasks.length * pairs.length);
  const jobs: Job[] = [];
  for (const task of tasks) {
    if (isUrl(task.workload.name)) {
      const placement = placeOnServer(task.workload.name, request, view.snapshot);
      jobs.push({ ...jobFor(task, placement, request, view), devices: placement.devices, group: null });
      continue;
    }
    const oneEngine = new Set(pairs.map(({ engine }) => engine)).size === 1;
    const group = (request.together || (task.workload.together && oneEngine)) && pairs.length > 1 ? newId() : null;
    const placeAll = async (which: Task): Promise<Placement[]> => {
      const placements: Placement[] = [];
      for (const { device, engine } of pairs) placements.push(await place(device, engine, which, view, saved));
      return placements;
    };
    const placed = await placeAll(task);
    const alike = withSharedDefaults(task, placed);
    const each = (alike === task ? placed : await placeAll(alike)).map((placement) => ({
      ...jobFor(alike, placement, request, view),
      group,
    }));
    const named = pairs.some(({ device }) => device !== null);
    jobs.push(...(task.workload.spansDevices ? joinRanks(each, named, view) : each));
  }
  await validateData(jobs, view.onReadingData);
  const sweepId = new Set(jobs.map(({ device }) => device.kind === "cpu")).size > 1 ? newId() : null;
  return sweepId ? jobs.map((job) => ({ ...job, sweep: sweepId })) : jobs;
}
