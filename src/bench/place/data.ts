// `--data`, checked before anything is queued.

import { resolve } from "node:path";
import { UserError } from "../../core/errors.ts";
import { expandHome } from "../../core/home.ts";
import type { Job } from "../../core/job.ts";
import type { RunRequest } from "../../core/request.ts";
import { findWorkload, WORKLOADS } from "../../workloads/list.ts";
import type { Workload } from "../../workloads/workload.ts";
import { paramsOf } from "../job/setting.ts";

export function requireDataTaken(workloads: readonly Workload[]): void {
  const refusing = workloads.find(({ data }) => !data);
  if (!refusing) return;
  const taking = WORKLOADS.flatMap(({ name, data }) => (data ? name : []));
  throw new UserError(`${refusing.name} generates its own data. Leave out --data, which is for ${taking.join(", ")}.`);
}

/** The runner has another working directory, and no shell has expanded what was typed into the picker. */
export function withAbsoluteData(request: RunRequest): RunRequest {
  const { data } = request.options;
  if (data === null) return request;
  if (data === "") throw new UserError("--data is empty. Give the path of a file or folder.");
  return { ...request, options: { ...request.options, data: resolve(expandHome(data)) } };
}

export async function validateData(jobs: readonly Job[], onProgress?: (fraction: number) => void): Promise<void> {
  for (const job of jobs) {
    if (job.options.data === null) continue;
    const workload = findWorkload(job.workload);
    await workload.data?.validate(job.options.data, paramsOf(job, workload), onProgress);
  }
}
