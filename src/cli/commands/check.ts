import { Checks } from "../../check/checks.ts";
import type { CheckReport } from "../../core/check.ts";
import { EXIT_FOR } from "../../core/check-status.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import { QueueClient } from "../../queue/client.ts";
import { checkHeadline } from "../../text/check.ts";
import { type CheckFlags, checkRequestFrom } from "../check-flags.ts";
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
  interrupt: AbortSignal,
): Promise<CheckReport> {
  for (let told = ""; ; ) {
    const state = checks.read(id);
    if (!state) throw new UserError(`Check ${id} is gone. Was the state directory removed?`, EXIT.failed);
    if (state.status === "finished") {
      output.transient(null);
      return state.report;
    }
    if (interrupt.aborted) {
      await stopJobs(client, state.jobIds);
      await rest(client.look());
      continue;
    }
    const view = client.look();
    const { crash } = progressOf(view, state.jobIds);
    if (crash) throw new UserError(pausedLine("The check is paused", crash), EXIT.failed);
    if (process.stderr.isTTY) output.transient(checkHeadline(state).text);
    else if (state.activity !== told) output.remark(checkHeadline(state).text);
    told = state.activity;
    await rest(view, interrupt);
  }
}

/** Ctrl-C stops a check that this command started. A hang-up ends only this process. */
export async function check(settings: Settings, _: string[], flags: CheckFlags): Promise<number> {
  const request = checkRequestFrom(flags);
  const client = new QueueClient(settings.stateDir, settings);
  const checks = new Checks(settings.stateDir, client, settings);
  const stop = new AbortController();
  const interrupt = (): void => stop.abort();
  let id = checks.ids().at(-1);
  if (request) {
    requireWritable(settings);
    const view = await thisMachine(settings);
    process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
    id = await checks.start(request, view);
  }
  if (id === undefined)
    throw new UserError("No check has been run here. `gpubench-tui check` runs one.", EXIT.nothingRan);
  const output = new Output(settings);
  const report = await follow(id, checks, client, output, stop.signal);
  if (settings.json) output.json(report);
  else printCheck(output, report);
  return stop.signal.aborted ? EXIT.interrupted : EXIT_FOR[report.verdict];
}
