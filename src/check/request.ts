// From a request to a check that has no jobs yet.
import { findDevices, whyOffLimits } from "../bench/place/devices.ts";
import type { CheckRequest } from "../core/check.ts";
import { gpuDevice } from "../core/device.ts";
import { UserError } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import type { Snapshot } from "../core/reading.ts";
import { allocationOf } from "../system/slurm.ts";
import type { OpenCheck } from "./open-check.ts";
import type { Rules } from "./rules/settings.ts";

function chosenIds(names: readonly string[], snapshot: Snapshot, hiddenIds: readonly string[]): string[] {
  const everyGpu = snapshot.gpus.filter(({ id }) => !hiddenIds.includes(id)).map(gpuDevice);
  const named = names.flatMap((name) => (/^(all|auto)$/i.test(name) ? everyGpu : findDevices(name, snapshot)));
  const other = named.find(({ kind }) => kind !== "gpu");
  if (other)
    throw new UserError(
      `check judges GPUs, and --device ${other.id} is none. \`run burn --device ${other.id}\` loads it.`,
    );
  return [...new Set(named.map(({ id }) => id))];
}

export function openCheck(request: CheckRequest, rules: Rules, snapshot: Snapshot, env: NodeJS.ProcessEnv): OpenCheck {
  const { quick = false, passive = false, force = false, saveBaseline = false, expectGpus = null } = request;
  const hiddenIds = snapshot.gpus
    .filter((gpu) => gpu.status !== "lost" && whyOffLimits(gpu, snapshot, env))
    .map(({ id }) => id);
  return {
    ...{ id: newId(), startedAt: new Date().toISOString(), quick, passive, force, saveBaseline, expectGpus, rules },
    baseline: {},
    before: snapshot,
    recordBefore: null,
    sysroot: "/",
    gpuIds: chosenIds(request.devices ?? ["all"], snapshot, hiddenIds),
    hiddenIds,
    cuda: {},
    doctor: [],
    jobs: [],
    inUse: {},
    allotment: allocationOf(env)?.key,
  };
}
