// run, on other machines: each queues its jobs, and they are followed from here.

import { EXIT, UserError } from "../../core/errors.ts";
import type { Result } from "../../core/result.ts";
import { speedUpsOf } from "../../core/speed-up.ts";
import { plural } from "../../core/strings.ts";
import { validated } from "../../remote/ssh/connection.ts";
import { exitStatusOf } from "../follow.ts";
import { noResult, pausedLine } from "../job-progress.ts";
import { printLatencyCharts, printResult, printSpeedUp } from "../print-run.ts";
import { type RunSummary, statusCounts, summaryLine } from "../run-summary.ts";
import { requireWritable } from "../settings.ts";
import { type Fleet, type HostAnswer, onEachHost, relayStderr, reportOutcomes } from "./each-host.ts";
import { documentSchema } from "./forward.ts";
import { abortOnInterrupt, JobFollower } from "./job-follower.ts";

type Changes = Pick<RunSummary, "memoryChangeBytes" | "diskChangeBytes">;
const UNKNOWN_CHANGES: Changes = { memoryChangeBytes: null, diskChangeBytes: null };

const summaryOf = (results: readonly Result[], changes: Changes): RunSummary => ({
  runs: results.length,
  statuses: statusCounts(results),
  wallSeconds: process.uptime(),
  ...changes,
});

async function queueJobs(fleet: Fleet, host: string, follower: JobFollower): Promise<string[]> {
  const end = fleet.argv.includes("--") ? fleet.argv.indexOf("--") : fleet.argv.length;
  const { status, stdout, stderr } = await follower.begin(
    "command",
    fleet.argv.toSpliced(end, 0, "--detach", "--json", "--quiet"),
  );
  const problem = relayStderr(fleet, host, stderr);
  if (problem || !stdout) throw new UserError(problem ?? "It queued nothing.", status || EXIT.failed);
  return (validated(documentSchema, stdout).jobs ?? []).map(({ id }) => id);
}

async function runOn(
  fleet: Fleet,
  host: string,
  interrupt: AbortSignal,
): Promise<HostAnswer<{ results: Result[]; changes: Changes }>> {
  const follower = new JobFollower(fleet, host, interrupt);
  const finished = new Map<string, Result>();
  let ids: string[] = [];
  const results = (): Result[] => ids.flatMap((id) => finished.get(id) ?? []);
  try {
    ids = await queueJobs(fleet, host, follower);
    for (;;) {
      const { left, doing, crash } = await follower.call("progress", ids);
      const unfinished = new Set(left);
      if (interrupt.aborted && left.length > 0) await follower.call("stop", left);
      for (const id of ids.filter((each) => !finished.has(each) && !unfinished.has(each))) {
        const result = await follower.call("result", id);
        if (!result) throw noResult(id);
        finished.set(id, result);
        if (!fleet.settings.json) printResult(fleet.output, result, host);
      }
      if (left.length === 0) break;
      if (crash && !interrupt.aborted)
        throw new UserError(pausedLine(`${plural(left.length, "job")} did not run`, crash, host), EXIT.failed);
      await follower.pause(doing);
    }
    const changes = await follower.call("changes");
    const value = { results: results(), changes: follower.reconnected ? UNKNOWN_CHANGES : changes };
    return { value, exitStatus: exitStatusOf(value.results) };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return {
      value: { results: results(), changes: UNKNOWN_CHANGES },
      exitStatus: error.exitStatus,
      problem: error.message,
    };
  } finally {
    follower.close();
  }
}

export async function run(fleet: Fleet): Promise<number> {
  const { settings, output } = fleet;
  requireWritable(settings);
  const interrupt = abortOnInterrupt();
  const outcomes = await onEachHost(fleet, (host) => runOn(fleet, host, interrupt));
  const results = outcomes.flatMap(({ host, value }) => value?.results.map((each) => ({ ...each, host })) ?? []);
  const speedUps = outcomes.flatMap(({ host, value }) =>
    speedUpsOf(value?.results ?? []).map((each) => ({ ...each, host })),
  );
  const hosts = outcomes.map(({ value, ...outcome }) => ({
    ...outcome,
    summary: summaryOf(value?.results ?? [], value?.changes ?? UNKNOWN_CHANGES),
  }));
  const summary = (hosts.length === 1 && hosts[0]?.summary) || summaryOf(results, UNKNOWN_CHANGES);
  if (settings.json) output.json({ results, sweeps: speedUps, summary, hosts });
  else {
    for (const curve of speedUps) printSpeedUp(output, curve, curve.host);
    printLatencyCharts(output, results);
    for (const each of hosts) if (each.summary.runs > 0) output.line(`${each.host}: ${summaryLine(each.summary)}`);
  }
  const status = reportOutcomes(fleet, outcomes);
  return interrupt.aborted ? EXIT.interrupted : status;
}
