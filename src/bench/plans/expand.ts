// From what `run` was given, which may be workloads, plans and suites, to jobs.
import { UserError } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import type { Snapshot } from "../../core/reading.ts";
import type { RunRequest } from "../../core/request.ts";
import { suggest } from "../../core/strings.ts";
import { findTarget } from "../../workloads/targets.ts";
import { findDevices } from "../place/devices.ts";
import { tasksOf } from "../place/jobs.ts";
import { inRounds, type RepeatedJobs, requireFewJobs } from "../place/rounds.ts";
import { requireKnownNames } from "../place/sweep.ts";
import { type RunFlags, requestFrom } from "../run-flags.ts";
import { type PlannedRun, readPlan, setFor } from "./plan-file.ts";
import { suites } from "./suites.ts";

export interface ExpandedRequest {
  request: RunRequest;
  repeat?: number;
  /** Only for a run of a plan. It is null for a flag that the command line gave. */
  where?(flag?: keyof RunFlags): string | null;
}

const isSuite = (target: string): boolean => /^suite[^./]*$/.test(target);

function runsOf(target: string): PlannedRun[] | null {
  if (/\.toml$/i.test(target)) return readPlan(target);
  if (!isSuite(target)) return null;
  const all = suites();
  const suite = all.find(({ name }) => name === target);
  if (suite) return readPlan(suite.path, suite.name);
  const names = all.map(({ name }) => name);
  throw new UserError(`There is no suite "${target}". ${suggest(target, names)}`);
}

function placed(error: unknown, where: string | null | undefined): unknown {
  return error instanceof UserError && where ? new UserError(`${where}: ${error.message}`, error.exitStatus) : error;
}

/** `given` wins over a plan. Throws for all that can be checked without looking at the machine. */
export function expand(targets: readonly string[], given: RunFlags): ExpandedRequest[] {
  const parts = targets.map((target) => ({ target, runs: runsOf(target) }));
  if (parts.every(({ runs }) => runs === null))
    return [{ request: requestFrom([...targets], given), repeat: given.repeat }];
  const runs = parts.flatMap(
    ({ target, runs }): (Omit<PlannedRun, "where"> & Pick<ExpandedRequest, "where">)[] =>
      runs ?? [{ targets: [target], flags: {} }],
  );
  requireKnownNames(runs.flatMap((run) => run.targets).map(findTarget), given.set ?? {});
  return runs.map((run) => {
    const set = { ...run.flags.set, ...setFor(run.targets.map(findTarget), given.set) };
    // Both say when to stop measuring, so either flag replaces both keys.
    const stopping = (given.samples ?? given.duration) ? { samples: undefined, duration: undefined } : {};
    const flags = { ...run.flags, ...stopping, ...given, set };
    return {
      request: requestFrom(run.targets, flags),
      repeat: flags.repeat,
      where: (flag) => (flag && flag in given ? null : (run.where?.(flag) ?? null)),
    };
  });
}

/** For the picker, where a setting that is left alone does not override a suite's. */
export function expandRequest(request: RunRequest): ExpandedRequest[] {
  const { targets, devices, engines, tag, options } = request;
  if (!targets.some(isSuite)) return [{ request }];
  return expand(targets, {
    device: devices,
    ...(!engines.includes("auto") && { engine: engines }),
    ...(options.quick && { quick: true }),
    ...(options.durationSeconds !== null && { duration: options.durationSeconds * 1000 }),
    ...(tag !== null && { tag }),
  });
}

/** Throws for the mistakes that show without looking at the machine. */
export function validateRequests(asked: readonly ExpandedRequest[]): void {
  const least: { jobs: unknown[]; repeat: number }[] = [];
  for (const { request, repeat = 1, where } of asked) {
    try {
      least.push({ jobs: tasksOf(request), repeat });
      requireFewJobs(least);
    } catch (error) {
      throw placed(error, where?.());
    }
  }
}

/** Every job, in the order to run them. */
export async function jobsOf(
  asked: readonly ExpandedRequest[],
  snapshot: Snapshot,
  place: (request: RunRequest) => Promise<Job[]>,
): Promise<Job[]> {
  for (const { request, where } of asked.filter((each) => each.where)) {
    try {
      for (const name of request.devices) if (name !== "auto") findDevices(name, snapshot);
    } catch (error) {
      throw placed(error, where?.("device"));
    }
  }
  const batches: RepeatedJobs[] = [];
  for (const { request, repeat = 1, where } of asked) {
    try {
      batches.push({ jobs: await place(request), repeat });
      requireFewJobs(batches);
    } catch (error) {
      throw placed(error, where?.());
    }
  }
  return inRounds(batches);
}
