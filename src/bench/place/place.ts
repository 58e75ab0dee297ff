// Chooses the engine for a device, and for `auto` the device too.

import { cpuDevice, deviceLabel, gpuDevice } from "../../core/device.ts";
import type { Device, Params } from "../../core/job.ts";
import { withDefaults } from "../../core/params.ts";
import type { Problem } from "../../core/problem.ts";
import type { Snapshot } from "../../core/reading.ts";
import { type Engine, whyDeclined } from "../../engines/engine.ts";
import { ALL_ENGINES } from "../../engines/list.ts";
import { tensorsOf } from "../../graph/tensor.ts";
import type { Workload } from "../../workloads/workload.ts";
import { rankedGpus, whyOffLimits } from "./devices.ts";
import type { Prober } from "./probe.ts";

/** What placing a job needs to know of the machine. */
export interface MachineView {
  snapshot: Snapshot;
  env: NodeJS.ProcessEnv;
  probe: Prober;
  /** How much of `--data` has been checked, from 0 to 1. */
  onReadingData?(fraction: number): void;
}

export interface Task {
  workload: Workload;
  given: Params;
  quick: boolean;
}

export interface Placement {
  device: Device;
  engine: string;
  skipReason: string | null;
  problem?: Extract<Problem, "declined" | "unavailable">;
  warnings: string[];
}

async function tryEngine(engine: Engine, device: Device, task: Task, view: MachineView): Promise<Placement> {
  const placed = { device, engine: engine.name, skipReason: null, warnings: [] };
  const skipped = (problem: Placement["problem"], skipReason: string): Placement => ({
    ...placed,
    skipReason,
    problem,
  });
  if (!engine.suits(device)) return skipped("declined", `${engine.name} runs on ${engine.suitsWhat}.`);
  const params = withDefaults(task.workload.params, task.given, { device, engine: engine.name, quick: task.quick });
  const { demand } = task.workload.outline(params);
  const declined = whyDeclined(engine, demand, device);
  if (declined) return skipped("declined", declined);
  // The CPU's first engine ships with us. Should it not load, the job says so, and nobody waits for a probe.
  if (engine.name === "ort-cpu") return placed;
  const availability = await view.probe(engine, device);
  if (!availability.usable) return skipped("unavailable", availability.reason);
  const computes = demand.graphs.flatMap(tensorsOf).some(({ op }) => op !== "input");
  if (computes && availability.cannotCompute) return skipped("unavailable", availability.cannotCompute);
  return device.kind === "software" && availability.name
    ? { ...placed, device: { ...device, name: availability.name } }
    : placed;
}

interface Refusal {
  engine: Engine;
  declined: boolean;
  reason: string;
}

/** One engine's reason stands for all: that of the best which would do the work once it is installed. */
function whyNoEngine(refusals: readonly Refusal[]): string {
  const [best, ...others] = refusals.filter(({ declined }) => !declined);
  // An engine that declines the work says so under its own name.
  if (!best || refusals.length === 1) return refusals[0]?.reason ?? "";
  const names = others.map(({ engine }) => engine.name).join(", ");
  return `${best.engine.name}: ${best.reason}${names && ` \`gpubench-tui devices\` says what ${names} would need.`}`;
}

/** `engine` is null for `auto`. */
export async function placeOn(
  device: Device,
  engine: Engine | null,
  task: Task,
  view: MachineView,
): Promise<Placement> {
  const candidates = engine ? [engine] : ALL_ENGINES.filter((each) => each.suits(device) && !each.onlyByName);
  const skipped = { device, engine: candidates[0]?.name ?? "auto", warnings: [] };
  const gpu = view.snapshot.gpus.find(({ id }) => id === device.id);
  const offLimits = gpu && whyOffLimits(gpu, view.snapshot, view.env);
  if (offLimits) return { ...skipped, skipReason: offLimits, problem: "unavailable" };
  const refusals: Refusal[] = [];
  const warnings: string[] = [];
  for (const candidate of candidates) {
    const placement = await tryEngine(candidate, device, task, view);
    const { skipReason } = placement;
    if (skipReason === null) return { ...placement, warnings };
    const declined = placement.problem === "declined";
    if (candidate.name === "cuda" && !declined) {
      warnings.push(`The cuda engine cannot run this here, so it may be far from the card's full speed. ${skipReason}`);
    }
    refusals.push({ engine: candidate, declined, reason: skipReason });
  }
  const problem = refusals.every(({ declined }) => declined) ? "declined" : "unavailable";
  const [only, second] = refusals.filter(({ declined }) => !declined);
  const named = only && !second ? only.engine.name : skipped.engine;
  return { ...skipped, engine: named, skipReason: whyNoEngine(refusals), problem };
}

/** A workload's defaults follow its device, so on the CPU it may be another model or size altogether. */
function cpuSizes({ workload, given, quick }: Task, cpu: Placement, gpu: Placement): string {
  const [used, wanted] = [cpu, gpu].map(({ device }) =>
    withDefaults(workload.params, given, { device, engine: cpu.engine, quick }),
  );
  const changed = Object.entries(used ?? {}).filter(([name, value]) => value !== wanted?.[name]);
  return changed.length > 0 ? `, with its defaults (${changed.map((entry) => entry.join("=")).join(", ")})` : "";
}

/** The best GPU that an engine reaches, and otherwise the CPU with a warning that says why. */
export async function placeAuto(engine: Engine | null, task: Task, view: MachineView): Promise<Placement> {
  const cpu = cpuDevice(view.snapshot.host);
  const gpus = rankedGpus(view.snapshot).map(gpuDevice);
  let refused: Placement | undefined;
  for (const device of gpus.filter((gpu) => engine?.suits(gpu) ?? true)) {
    const placement = await placeOn(device, engine, task, view);
    if (placement.skipReason === null) return placement;
    refused ??= placement;
  }
  if (refused && engine && !engine.suits(cpu)) return refused;
  const placement = await placeOn(cpu, engine, task, view);
  if (placement.skipReason !== null) return refused ?? placement;
  const fault = engine ? undefined : view.snapshot.notices.find(({ kind }) => kind === "fault");
  if (refused) {
    const gpu = `${deviceLabel(refused.device)} (${refused.device.name})`;
    placement.warnings.push(
      `${gpu} is visible but no engine reaches it, so auto uses the CPU${cpuSizes(task, placement, refused)}. ${refused.skipReason}`,
    );
  } else if (fault) {
    placement.warnings.push(`No GPU can be used, so auto uses the CPU. ${fault.message} ${fault.fix ?? ""}`.trim());
  }
  return placement;
}
