import type { Order, Params } from "../../core/job.ts";
import { type Setting, withDefaults } from "../../core/params.ts";
import type { Workload } from "../../workloads/workload.ts";

export function settingOf({ device, engine, options }: Order): Setting {
  return { device, engine, quick: options.quick };
}

/** A job stores only some of its parameters. These are all of them. */
export function paramsOf(job: Order, workload: Workload): Params {
  return withDefaults(workload.params, job.params, settingOf(job));
}

const DEFAULT_TIMEOUT_SECONDS = 600;

export function timeoutSecondsOf({ options }: Order): number {
  return options.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS + (options.durationSeconds ?? 0);
}
