import { setTimeout as delay } from "node:timers/promises";
import type { CheckReport } from "../../core/check.ts";
import { EXIT_FOR } from "../../core/check-status.ts";
import { checkHeadline } from "../../core/describe/check.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import { Checks } from "../../runner/check/checks.ts";
import { QueueClient } from "../../runner/queue/client.ts";
import { type CheckFlags, checkRequestFrom } from "../check-flags.ts";
import { stopJobs } from "../follow.ts";
import { pausedLine, progressOf } from "../job-progress.ts";
import { Output } from "../output.ts";
import { printCheck } from "../print-check.ts";
import { requireWritable, type Settings } from "../settings.ts";
import { thisMachine } from "../this-machine.ts";

const POLL_MS = 100;

async function follow(
  id: string,
  checks: Checks,
  client: QueueClient,
  output: Output,
  stopped: () => boolean,
): Promise<CheckReport> {
  for (let told = ""; ; await delay(POLL_MS)) {
    const state = checks.read(id);
    if (!state) throw new UserError(`Check ${id} is gone. Was the state directory removed?`, EXIT.failed);
    if (state.status === "finished") {
      output.transient(null);
      return state.report;
    }
    const { crash } = progressOf(client.look(), state.jobIds);
    if (crash && !stopped()) throw new UserError(pausedLine("The check is paused", crash), EXIT.failed);
    if (stopped()) await stopJobs(client, state.jobIds);
    else if (process.stderr.isTTY) output.transient(checkHeadline(state).text);
    else if (state.activity !== told) output.remark(checkHeadline(state).text);
    told = state.activity;
  }
}

/** Ctrl-C stops a check that this command started. A hang-up ends only this process. */
export async function check(settings: Settings, _: string[], flags: CheckFlags): Promise<number> {
  const request = checkRequestFrom(flags);
  const client = new QueueClient(settings.stateDir, settings);
  const checks = new Checks(settings.stateDir, client, settings);
  let interrupted = false;
  const interrupt = (): void => {
    interrupted = true;
  };
  let id = checks.ids().at(-1);
  if (request) {
    requireWritable(settings);
    const site = await thisMachine(settings);
    process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
    id = await checks.start(request, site);
  }
  if (id === undefined)
    throw new UserError("No check has been run here. `gpubench-tui check` runs one.", EXIT.nothingRan);
  const output = new Output(settings);
  const report = await follow(id, checks, client, output, () => interrupted);
  if (settings.json) output.json(report);
  else printCheck(output, report);
  return interrupted ? EXIT.interrupted : EXIT_FOR[report.verdict];
}
