// check, on other machines.

import { mergeChecks } from "../../check/fleet.ts";
import type { CheckReport, CheckRequest } from "../../core/check.ts";
import { EXIT_FOR } from "../../core/check-status.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import type { Result } from "../../core/result.ts";
import type { Answer } from "../../remote/ssh/protocol.ts";
import { checkHeadline } from "../../text/check.ts";
import { type CheckFlags, checkRequestFrom, refuseOutputOfMany } from "../check-flags.ts";
import { writeEvidence } from "../check-output.ts";
import { pausedLine } from "../job-progress.ts";
import { printCheck, printFleetCheck } from "../print-check.ts";
import { requireWritable } from "../settings.ts";
import { type Fleet, hostsOf, onEachHost, reportOutcomes } from "./each-host.ts";
import { abortOnInterrupt, JobFollower } from "./job-follower.ts";

interface Checked {
  report: CheckReport;
  limits: Answer<"siblingLimits"> | null;
}

/** With no request, it follows the host's latest check. */
async function checkOn(follower: JobFollower, request: CheckRequest | null, interrupt: AbortSignal): Promise<Checked> {
  if (request?.passive) return { report: await follower.begin("checkPassively", request), limits: null };
  const id = request ? await follower.begin("startCheck", request) : (await follower.begin("readCheck", null))?.id;
  if (!id) throw new UserError("No check has been run there. Leave out --last to run one.", EXIT.nothingRan);
  const limits = request?.rulesPath === undefined ? null : await follower.call("siblingLimits", request.rulesPath);
  for (;;) {
    const state = await follower.call("readCheck", id);
    if (!state) throw new UserError(`Check ${id} is gone. Was the state directory removed?`, EXIT.failed);
    if (state.status === "finished") return { report: state.report, limits };
    const { left, crash } = await follower.call("progress", state.jobIds);
    if (interrupt.aborted && !request) throw new UserError("Its check goes on.", EXIT.interrupted);
    if (interrupt.aborted || (crash && request)) await follower.call("stop", left);
    else if (crash)
      throw new UserError(pausedLine("The check is paused", crash, follower.host), EXIT_FOR["not-judged"]);
    await follower.pause({ key: state.activity, text: checkHeadline(state).text });
  }
}

export async function check(fleet: Fleet, flags: CheckFlags): Promise<number> {
  const { settings, output } = fleet;
  if (Object.keys(flags).some((name) => /^(slurm|partition|nodelist)/.test(name)))
    throw new UserError("Slurm's options and --host both choose the machines. Give one of them.");
  const request = checkRequestFrom(flags);
  if (request && !request.passive) requireWritable(settings);
  if (fleet.hosts.length > 1) refuseOutputOfMany(flags);
  const results = new Map<string, Result | null>();
  const interrupt = abortOnInterrupt();
  const outcomes = await onEachHost(fleet, async (host) => {
    const follower = new JobFollower(fleet, host, interrupt);
    try {
      const value = await checkOn(follower, request, interrupt);
      if (flags.output) for (const id of value.report.jobIds) results.set(id, await follower.call("result", id));
      return { value, exitStatus: EXIT_FOR[value.report.verdict] };
    } finally {
      follower.close();
    }
  });
  const merged = mergeChecks(
    outcomes.map(({ host, value, problem }) => ({ host, report: value?.report ?? null, problem })),
    outcomes.flatMap(({ value }) => value?.limits ?? [])[0],
  );
  const hosts = hostsOf(outcomes).map((outcome, at) => ({ ...outcome, ...merged.hosts[at] }));
  const only = outcomes.length === 1 ? outcomes[0]?.value?.report : undefined;
  if (settings.json) output.json({ ...only, ...merged, hosts });
  else if (only) printCheck(output, only, flags);
  else if (outcomes.length > 1) printFleetCheck(output, merged);
  if (only) await writeEvidence(only, (id) => results.get(id) ?? null, flags, output);
  const status = reportOutcomes(fleet, outcomes);
  return interrupt.aborted ? EXIT.interrupted : status === EXIT.badInput ? status : EXIT_FOR[merged.verdict];
}
