// Metrics of the state directory. Nothing here writes to it.

import { CheckStore } from "../check/store.ts";
import type { Verdict } from "../core/check.ts";
import { UserError } from "../core/errors.ts";
import type { Result } from "../core/result.ts";
import { QueueClient } from "../queue/client.ts";
import { type Found, ResultStore } from "../results/store.ts";
import { usingStateDir } from "../system/state-dir.ts";
import { type Exposition, epochSeconds, type Labels } from "./exposition.ts";

const RESULTS_READ = 500;
const MAX_KINDS = 100;
const VERDICTS: readonly Verdict[] = ["pass", "warn", "fail", "not-judged"];

function labelsOf({ workload, file, device, engine, params }: Result): Labels {
  const pairs = Object.entries(params).map(([name, value]) => `${name}=${value}`);
  return { workload, file: file?.fingerprint ?? null, device: device.id, engine, params: pairs.sort().join(",") };
}

/** The latest of each kind of run, newest first. A user's command, or a run that was stopped or skipped, says nothing of the machine. */
function latestOfEach(results: readonly Result[]): Result[] {
  const kinds = new Map<string, Result>();
  for (const result of results.toReversed()) {
    const key = JSON.stringify(labelsOf(result));
    if (result.command || result.kind === "profile" || result.status === "stopped" || result.status === "skipped")
      continue;
    if (!kinds.has(key)) kinds.set(key, result);
  }
  return [...kinds.values()].slice(0, MAX_KINDS);
}

function addResult(out: Exposition, result: Result): void {
  const labels = labelsOf(result);
  const ok = result.status === "ok";
  out.add("result_ok", "1 when the latest such run was right, 0 when it failed or was wrong.", ok, labels);
  out.add("result_timestamp_seconds", "When it finished.", epochSeconds(result.finishedAt), labels);
  if (!ok) return;
  out.add("result_step_seconds", "The median time of a step.", result.seconds?.median, labels);
  out.add("result_flops_per_second", "Floating-point operations a second.", result.flopsPerSecond, labels);
  out.add("result_bytes_per_second", "Bytes moved a second.", result.bytesPerSecond, labels);
  out.add("result_items_per_second", "Items, such as images, a second.", result.itemsPerSecond, labels);
  out.add("result_power_watts", "The GPU's mean power while it was measured.", result.energy?.meanWatts, labels);
  out.add("result_warnings", "Reasons to doubt the figure.", result.warnings.length, labels);
}

export class StoredMetrics {
  private readonly stateDir: string;
  private readonly client: QueueClient;
  private readonly results: ResultStore;
  private cached: { stamp: string; found: Found } | null = null;

  constructor(stateDir: string) {
    this.stateDir = stateDir;
    this.client = new QueueClient(stateDir, { readonly: true });
    this.results = new ResultStore(stateDir, { readonly: true });
  }

  /** A part that cannot be read is flagged, and the others are still served. */
  addTo(out: Exposition): void {
    const parts = { queue: this.addQueue, results: this.addResults, check: this.addCheck };
    for (const [part, add] of Object.entries(parts)) {
      let whole = false;
      try {
        whole = usingStateDir(this.stateDir, () => add.call(this, out));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
      out.add("state_unreadable", "1 when a file of this part of the state directory cannot be read.", !whole, {
        part,
      });
    }
  }

  private addQueue(out: Exposition): boolean {
    const { jobs, pauseReason, unreadable } = this.client.look();
    for (const status of ["waiting", "running"])
      out.add("queue_jobs", "Unfinished jobs.", jobs.filter((job) => job.status === status).length, { status });
    out.add("queue_paused", "1 when waiting jobs do not start.", pauseReason !== null);
    return unreadable.length === 0;
  }

  private addResults(out: Exposition): boolean {
    const stamp = this.results.stamp();
    if (this.cached?.stamp !== stamp)
      this.cached = { stamp, found: this.results.find({ limit: RESULTS_READ, known: this.cached?.found.results }) };
    const { results, problems } = this.cached.found;
    for (const result of latestOfEach(results)) addResult(out, result);
    return problems.length === 0;
  }

  private addCheck(out: Exposition): boolean {
    const report = new CheckStore(this.stateDir).latestReport();
    if (!report) return true;
    out.addState("check_verdict", "1 for the last check's verdict.", "verdict", VERDICTS, report.verdict, {});
    out.add("check_timestamp_seconds", "When the last check finished.", epochSeconds(report.finishedAt));
    for (const { index: gpu, id: uuid, verdict, figures } of report.devices) {
      const labels = { gpu, uuid };
      out.addState("check_gpu_verdict", "1 for its verdict on this GPU.", "verdict", VERDICTS, verdict, labels);
      out.add("check_gpu_flops_per_second", "The compute speed that it measured.", figures.compute, labels);
      out.add("check_gpu_memory_bytes_per_second", "The memory speed that it measured.", figures.memory, labels);
    }
    return true;
  }
}
