import { hostname } from "node:os";
import { asNode, type NodeFlags } from "../../bench/nodes.ts";
import { type ExpandedRequest, expand, jobsOf, validateRequests } from "../../bench/plans/expand.ts";
import { PlanError } from "../../bench/plans/mistakes.ts";
import type { RunFlags } from "../../bench/run-flags.ts";
import { deviceLabel } from "../../core/device.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import type { RunRequest } from "../../core/request.ts";
import { isUrl } from "../../core/server.ts";
import { speedUpsOf } from "../../core/speed-up.ts";
import { QueueClient } from "../../queue/client.ts";
import { ResultStore } from "../../results/store.ts";
import { whyLogoutEndsJobs } from "../../system/logind.ts";
import { batchCharts } from "../../text/bar-charts.ts";
import { jobTitle } from "../../text/result.ts";
import { runnerLabel } from "../../text/speed-charts.ts";
import { barChartLines } from "../../ui/figures/bar-chart.ts";
import { holdKey } from "../../workloads/server/key.ts";
import { placeChosen } from "../choice.ts";
import { exitStatusOf, queuedEntry, runAndFollow } from "../follow.ts";
import { Output } from "../output.ts";
import { printLatencyCharts, printResult, printSpeedUp } from "../print-run.ts";
import { beginSummary, summaryLine } from "../run-summary.ts";
import { requireWritable, type Settings } from "../settings.ts";
import { onAllocation, slurmNodeFlags } from "../slurm-nodes.ts";
import { thisMachine } from "../this-machine.ts";

function detach(jobs: Job[], client: QueueClient, settings: Settings, output: Output): number {
  client.submit(jobs);
  const entries = jobs.map((job) => queuedEntry({ status: "waiting", job, paused: false }));
  if (settings.json) output.json({ results: entries, jobs: entries, rendezvous: jobs[0]?.rendezvous });
  else for (const job of jobs) output.line(`${job.id}  ${jobTitle(job)} on ${deviceLabel(job.device)}`);
  for (const reason of new Set(jobs.flatMap(({ skipReason }) => skipReason ?? []))) output.warn(`Skipped: ${reason}`);
  const endsAtLogout = whyLogoutEndsJobs();
  if (endsAtLogout) output.warn(endsAtLogout);
  output.remark("Queued. `gpubench-tui queue wait` waits for the end, and `gpubench-tui history` has the results.");
  return jobs.every(({ skipReason }) => skipReason !== null) ? EXIT.nothingRan : EXIT.done;
}

async function runAsked(
  settings: Settings,
  asked: ExpandedRequest[],
  detached: boolean,
  { untilClear, ...node }: NodeFlags & { untilClear?: number } = {},
  silent = false,
): Promise<number> {
  requireWritable(settings);
  validateRequests(asked);
  const output = new Output(settings);
  const summarize = beginSummary(settings.stateDir);
  const cpuOnly = asked.every(({ request }) => request.devices.join() === "cpu");
  const machine = await thisMachine(settings, "first", cpuOnly ? { onSlowDriver: undefined } : {});
  const view = { ...machine, onReadingData: output.progress("Checking the files of --data") };
  const placed = await jobsOf(asked, view.snapshot, (request) => placeChosen(request, view));
  const jobs = await asNode(placed, node, view.env);
  for (const warning of new Set(jobs.flatMap(({ warnings }) => warnings))) output.warn(warning);
  if (untilClear) return (await import("../run-until-clear.ts")).runUntilClear(settings, jobs, untilClear);
  const client = new QueueClient(settings.stateDir);
  if (detached) return detach(jobs, client, settings, output);

  const { results, interrupted } = await runAndFollow(
    jobs,
    { client, store: new ResultStore(settings.stateDir), output },
    (result) => {
      if (!silent && !settings.json) printResult(output, result);
      if (silent && result.status !== "ok")
        output.warn(`${hostname()}: ${jobTitle(result)} ${result.status}: ${result.reason}`);
    },
  );
  const summary = summarize(results);
  const speedUps = speedUpsOf(results);
  if (settings.json && !silent) {
    output.json({ results, sweeps: speedUps, summary });
    output.remark(summaryLine(summary));
  } else if (!silent) {
    for (const curve of speedUps) printSpeedUp(output, curve);
    for (const chart of batchCharts(results, runnerLabel))
      output.lines([...barChartLines(chart, output.columns, output.unicode).slice(1), []]);
    printLatencyCharts(output, results);
    output.line(summaryLine(summary));
  }
  if (interrupted) return EXIT.interrupted;
  return results.length < jobs.length ? EXIT.failed : exitStatusOf(results);
}

export function runRequests(settings: Settings, requests: RunRequest[], detached: boolean): Promise<number> {
  return runAsked(
    settings,
    requests.map((request) => ({ request })),
    detached,
  );
}

export async function run(
  settings: Settings,
  targets: string[],
  given: RunFlags & NodeFlags & { untilClear?: number; apiKeyEnv?: string },
): Promise<number> {
  const inSlurm = await slurmNodeFlags(targets, given, process.env);
  const flags = inSlurm ?? given;
  if (given.untilClear && (given.detach || given.repeat || inSlurm || given.nodeRank !== undefined))
    throw new UserError(
      "--until-clear chooses the repeats as it goes, on this machine. Leave out --repeat, --detach, --host and --node-rank.",
    );
  try {
    const asked = expand(targets, given.untilClear ? { ...flags, repeat: 1 } : flags);
    if (given.apiKeyEnv !== undefined) {
      requireWritable(settings);
      validateRequests(asked);
      const urls = asked.flatMap(({ request }) => request.targets.filter(isUrl));
      await holdKey(given.apiKeyEnv, urls, settings.stateDir, process.env);
    }
    // The tasks of a step share their output, so all but the first speak only of a failure.
    const silent = Boolean(inSlurm?.nodeRank);
    const own = silent ? { ...settings, quiet: true } : settings;
    return onAllocation(targets, flags, process.env) ?? runAsked(own, asked, flags.detach ?? false, flags, silent);
  } catch (error) {
    if (!(error instanceof PlanError) || error.mistakes.length === 1) throw error;
    for (const mistake of error.mistakes) new Output(settings).warn(mistake);
    throw new UserError("Nothing was queued. Mend the plan's mistakes above.");
  }
}
