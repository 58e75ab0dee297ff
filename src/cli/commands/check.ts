import { Checks } from "../../check/checks.ts";
import { checkPassively, checkSaved } from "../../check/passive.ts";
import { CheckStore } from "../../check/store.ts";
import type { CheckReport, CheckRequest } from "../../core/check.ts";
import { EXIT_FOR } from "../../core/check-status.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import { QueueClient } from "../../queue/client.ts";
import { ResultStore } from "../../results/store.ts";
import { checkHeadline } from "../../text/check.ts";
import { type CheckFlags, checkRequestFrom } from "../check-flags.ts";
import { writeEvidence } from "../check-output.ts";
import { rest, stopJobs } from "../follow.ts";
import { pausedLine, progressOf } from "../job-progress.ts";
import { Output } from "../output.ts";
import { printCheck } from "../print-check.ts";
import { requireWritable, type Settings } from "../settings.ts";
import { thisMachine } from "../this-machine.ts";

async function follow(
  id: string,
  checks: Checks,
  client: QueueClient,
  output: Output,
  { interrupt, ours }: { interrupt: AbortSignal; ours: boolean },
): Promise<CheckReport> {
  for (let told = ""; ; ) {
    const state = checks.read(id);
    if (!state) throw new UserError(`Check ${id} is gone. Was the state directory removed?`, EXIT.failed);
    if (state.status === "finished") {
      output.transient(null);
      return state.report;
    }
    const view = client.look();
    const { crash } = progressOf(view, state.jobIds);
    if (crash && !ours) throw new UserError(pausedLine("The check is paused", crash), EXIT_FOR["not-judged"]);
    if (interrupt.aborted || crash) {
      await stopJobs(client, state.jobIds);
      await rest(client.look());
      continue;
    }
    if (process.stderr.isTTY) output.transient(checkHeadline(state).text);
    else if (state.activity !== told) output.remark(checkHeadline(state).text);
    told = state.activity;
    await rest(view, interrupt);
  }
}

async function judgeRecord(request: CheckRequest, { replay, sampler }: Settings, output: Output): Promise<CheckReport> {
  if (replay === null) return checkPassively(request, sampler, (message) => output.warn(message));
  return checkSaved(request, await (await import("../../telemetry/replay/evidence.ts")).readEvidence(replay));
}

/** A passive check needs no state directory, so one that cannot be read is no reason to end it. */
function lastUnderLoad({ replay, sampler, stateDir }: Settings): CheckReport | null {
  try {
    return replay === null && sampler.sysroot === "/" ? new CheckStore(stateDir).latestReport() : null;
  } catch {
    return null;
  }
}

/** Ctrl-C stops a check that this command started. A hang-up ends only this process. */
async function underLoad(
  request: CheckRequest | null,
  settings: Settings,
  output: Output,
  stop: AbortController,
): Promise<CheckReport> {
  const client = new QueueClient(settings.stateDir, settings);
  const checks = new Checks(settings.stateDir, client, settings);
  const interrupt = (): void => stop.abort();
  let id = checks.ids().at(-1);
  if (request) {
    if (settings.replay !== null)
      throw new UserError("A replay cannot be loaded. Add --passive to judge what it holds.");
    requireWritable(settings);
    const view = await thisMachine(settings, "first", { details: true });
    process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
    id = await checks.start(request, view, settings.sampler.sysroot);
  }
  if (id === undefined)
    throw new UserError("No check has been run here. `gpubench-tui check` runs one.", EXIT.nothingRan);
  return follow(id, checks, client, output, { interrupt: stop.signal, ours: request !== null });
}

export async function check(settings: Settings, _: string[], flags: CheckFlags): Promise<number> {
  const request = checkRequestFrom(flags);
  const output = new Output(settings);
  const stop = new AbortController();
  const report = await (request?.passive
    ? judgeRecord(request, settings, output)
    : underLoad(request, settings, output, stop));
  if (settings.json) for (const { rule, message } of report.findings) if (rule === "rules-file") output.warn(message);
  try {
    await writeEvidence(report, (id) => new ResultStore(settings.stateDir, settings).read(id), flags, output);
  } finally {
    if (settings.json) output.json(report);
    else printCheck(output, report, { all: flags.all, earlier: report.passive ? lastUnderLoad(settings) : null });
  }
  return stop.signal.aborted ? EXIT.interrupted : EXIT_FOR[report.verdict];
}
