// Turns a request for a check into jobs: each stage runs on all GPUs at once.

import { findDevices, whyOffLimits } from "../../bench/place/devices.ts";
import { jobFor } from "../../bench/place/jobs.ts";
import { type MachineView, placeOn } from "../../bench/place/place.ts";
import type { CheckRequest } from "../../core/check.ts";
import { gpuDevice } from "../../core/device.ts";
import { UserError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Device, Job, JobOptions, Params } from "../../core/job.ts";
import { NO_OPTIONS } from "../../core/request.ts";
import { allocationOf } from "../../system/slurm.ts";
import { findWorkload } from "../../workloads/list.ts";
import type { Baseline, Plan, Stage } from "../open-check.ts";
import type { Rules } from "../rules/settings.ts";

/** About what it takes to start a process, a context and the data. It only weighs the stages in the progress shown. */
const START_SECONDS = 2;

interface Step {
  stage: Stage;
  workload: string;
  given: Params;
  options: Partial<JobOptions>;
}

function stepsOf(rules: Rules, quick: boolean): Step[] {
  const work = quick ? rules.quick : rules.full;
  const copying = { durationSeconds: work.copySeconds, warmup: 3 };
  const burn: Params = { celsius: rules.limits.stopCelsius };
  if (work.matrixSize !== undefined) burn.size = work.matrixSize;
  if (work.memoryShare !== undefined) burn.share = work.memoryShare;
  const directions = quick ? (["to-device"] as const) : (["to-device", "to-host"] as const);
  return [
    { stage: "compute", workload: "burn", given: burn, options: { durationSeconds: work.burnSeconds } },
    { stage: "memory", workload: "bandwidth", given: { mib: work.memoryMib }, options: copying },
    ...directions.map((direction) => {
      return { stage: direction, workload: "transfer", given: { mib: work.transferMib, direction }, options: copying };
    }),
    {
      stage: "pairs",
      workload: "peer-copy",
      given: { mib: work.pairMib, pairs: "all" },
      options: { samples: 3, warmup: 1 },
    },
  ];
}

function chosenDevices(names: readonly string[], { snapshot }: MachineView, hiddenIds: readonly string[]): Device[] {
  const everyGpu = snapshot.gpus.filter(({ id }) => !hiddenIds.includes(id)).map(gpuDevice);
  const named = names.flatMap((name) => (/^(all|auto)$/i.test(name) ? everyGpu : findDevices(name, snapshot)));
  const other = named.find(({ kind }) => kind !== "gpu");
  if (other)
    throw new UserError(
      `check judges GPUs, and --device ${other.id} is none. \`run burn --device ${other.id}\` loads it.`,
    );
  return [...new Map(named.map((device) => [device.id, device])).values()];
}

/** A CUDA driver that does not start must fail the check. So its jobs are tried, and do not go to another engine. */
function withoutWayRound(view: MachineView): MachineView {
  return {
    ...view,
    async probe(engine, device) {
      const availability = await view.probe(engine, device);
      return engine.name === "cuda" && !availability.usable && availability.broken ? { usable: true } : availability;
    },
  };
}

async function jobsOf(step: Step, devices: readonly Device[], rules: Rules, view: MachineView): Promise<Job[]> {
  const task = { workload: findWorkload(step.workload), given: step.given, quick: false };
  const timeoutSeconds = (step.options.durationSeconds ?? 0) + rules.limits.patienceSeconds;
  const request = { tag: "check", options: { ...NO_OPTIONS, ...step.options, timeoutSeconds } };
  const group = newId();
  const jobs: Job[] = [];
  for (const device of devices) {
    if (step.workload === "transfer" && device.memoryShared) continue;
    jobs.push({ ...jobFor(task, await placeOn(device, null, task, view), request, view), group });
  }
  if (step.stage !== "pairs") return jobs;
  // One process does every pair in turn: a process for each would take minutes.
  const [first, ...others] = jobs.filter(({ skipReason }) => skipReason === null);
  return first && others.length > 0 ? [{ ...first, devices: [first, ...others].map(({ device }) => device) }] : [];
}

export async function planCheck(
  request: CheckRequest,
  rules: Rules,
  baseline: Baseline,
  view: MachineView,
): Promise<{ plan: Plan; jobs: Job[] }> {
  const { snapshot, env } = view;
  const { quick = false, force = false, saveBaseline = false, expectGpus = null } = request;
  const hiddenIds = snapshot.gpus
    .filter((gpu) => gpu.status !== "lost" && whyOffLimits(gpu, snapshot, env))
    .map(({ id }) => id);
  const devices = chosenDevices(request.devices ?? ["all"], view, hiddenIds);
  const plan: Plan = {
    id: newId(),
    startedAt: new Date().toISOString(),
    quick,
    force,
    saveBaseline,
    expectGpus,
    rules,
    baseline,
    before: snapshot,
    gpuIds: devices.map(({ id }) => id),
    hiddenIds,
    jobs: [],
    inUse: {},
    allotment: allocationOf(env)?.key,
  };
  const jobs: Job[] = [];
  for (const step of stepsOf(rules, quick)) {
    for (const job of await jobsOf(step, devices, rules, withoutWayRound(view))) {
      jobs.push({ ...job, kind: "check", checkId: plan.id });
      plan.jobs.push({ id: job.id, stage: step.stage, seconds: START_SECONDS + (job.options.durationSeconds ?? 0) });
    }
  }
  return { plan, jobs };
}
