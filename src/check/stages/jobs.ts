// Turns a check's stages into jobs.
import { jobFor } from "../../bench/place/jobs.ts";
import { type MachineView, placeOn, type Task } from "../../bench/place/place.ts";
import { gpuDevice } from "../../core/device.ts";
import { newId } from "../../core/ids.ts";
import type { Job } from "../../core/job.ts";
import type { Gpu } from "../../core/reading.ts";
import { NO_OPTIONS } from "../../core/request.ts";
import { findEngine } from "../../engines/list.ts";
import { findWorkload } from "../../workloads/list.ts";
import type { OpenCheck } from "../open-check.ts";
import { STAGES, type Stage, type StageSetup } from "./list.ts";
import { STAGE_NAMES } from "./names.ts";

/** About what it takes to prepare a stage's data. It only weighs the stages in the progress shown. */
const START_SECONDS = 1;

/** A CUDA driver that does not start must fail the check. So its jobs are tried, and do not go to another engine. */
function withoutFallback(view: MachineView): MachineView {
  return {
    ...view,
    async probe(engine, device) {
      const availability = await view.probe(engine, device);
      return engine.name === "cuda" && !availability.usable && availability.broken ? { usable: true } : availability;
    },
  };
}

/** Notes in the check what CUDA says of a GPU, and gives whether only our own kernels can multiply on it. */
async function askCuda(gpu: Gpu, check: OpenCheck, view: MachineView): Promise<boolean> {
  const [cuda, device] = [findEngine("cuda"), gpuDevice(gpu)];
  if (gpu.status === "lost" || !cuda.suits(device)) return false;
  const answer = await view.probe(cuda, device);
  const { smCount = null, memoryBusBits = null, cannotCompute = null } = answer.usable ? answer : {};
  check.cuda[gpu.id] = { smCount, memoryBusBits, lacks: answer.usable ? cannotCompute : answer.reason };
  return cannotCompute !== null && !(await view.probe(findEngine("torch"), device)).usable;
}

async function jobsOfStage(stage: Stage, setups: readonly StageSetup[], view: MachineView): Promise<Job[]> {
  const [workload, group, engine] = [
    findWorkload(stage.workload),
    newId(),
    stage.engine ? findEngine(stage.engine) : null,
  ];
  const jobs: Job[] = [];
  for (const setup of setups) {
    const work = stage.work(setup);
    if (!work) continue;
    const task: Task = { workload, given: work.params, quick: false };
    const timeoutSeconds = (work.options.durationSeconds ?? 0) + setup.limits.patienceSeconds;
    const request = { tag: "check", options: { ...NO_OPTIONS, ...work.options, timeoutSeconds } };
    jobs.push({ ...jobFor(task, await placeOn(gpuDevice(setup.gpu), engine, task, view), request, view), group });
  }
  if (stage.scope === "card") return jobs;
  const able = jobs.filter(({ skipReason, device }) => skipReason === null && device.vendor === jobs[0]?.device.vendor);
  if (able[0] && able.length > 1) return [{ ...able[0], devices: able.map(({ device }) => device) }];
  // A stage that several GPUs should have had is reported as not tried.
  const alike = jobs.filter(({ device }) => device.vendor === jobs[0]?.device.vendor);
  return alike.length > 1 ? alike.filter(({ skipReason }) => skipReason !== null).slice(0, 1) : [];
}

/** Also lists them in the check. */
export async function jobsOfCheck(
  check: OpenCheck,
  soakSeconds: number | undefined,
  machine: MachineView,
): Promise<Job[]> {
  const view = withoutFallback(machine);
  const { rules, quick } = check;
  const gpus = check.gpuIds.flatMap((id) => check.before.gpus.find((gpu) => gpu.id === id) ?? []);
  const shared = {
    sizes: quick ? rules.quick : rules.full,
    limits: rules.limits,
    quick,
    soakSeconds,
    gpuCount: gpus.length,
  };
  const setups: StageSetup[] = [];
  for (const gpu of gpus) setups.push({ ...shared, gpu, driverOnly: await askCuda(gpu, check, view) });
  const jobs: Job[] = [];
  for (const name of STAGE_NAMES) {
    for (const job of await jobsOfStage(STAGES[name], setups, view)) {
      jobs.push({ ...job, kind: "check", checkId: check.id });
      check.jobs.push({ id: job.id, stage: name, seconds: START_SECONDS + (job.options.durationSeconds ?? 0) });
    }
  }
  return jobs;
}
