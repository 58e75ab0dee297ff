import { isatty } from "node:tty";
import { cannotRun } from "../../command/refusals.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import type { Result } from "../../core/result.ts";
import { formatSeconds } from "../../core/units.ts";
import { withSoftwareCause } from "../../doctor/unused-gpu.ts";
import { type Recorded, record, recordRunning, WATCH_MS } from "../../profile/record.ts";
import { type Report, reportOf, withTrace } from "../../profile/report.ts";
import { resultOf, traceResult } from "../../profile/result.ts";
import { timelineRows } from "../../profile/timeline.ts";
import { diagnoseTrace } from "../../profile/trace/diagnose.ts";
import { installTorchHook, type Traced } from "../../profile/trace/torch.ts";
import { readTrace } from "../../profile/trace/trace.ts";
import { diagnosisFacts } from "../../text/diagnosis.ts";
import { keepProfile } from "../keep-profile.ts";
import { Output } from "../output.ts";
import { requireWritable, type Settings } from "../settings.ts";

/** What a timeline's row needs beside its chart. */
const MARGIN_COLUMNS = 34;

const NOTHING_TRACED = { kernelCount: 0, gpuBusySeconds: null, kernels: [], steps: null };

export interface ProfileFlags {
  pySpy: boolean;
  tag?: string;
  interval?: number;
  pid?: number;
  duration?: number;
  torch?: boolean;
  trace?: boolean;
}

function printTimeline(output: Output, report: Report): void {
  const rows = timelineRows(report, Math.max(20, Math.min(100, output.columns - MARGIN_COLUMNS)), output.unicode);
  if (rows.length > 0) output.line();
  output.table(["", "", ""], rows);
}

/** With the tag that its result gets. */
type Tagged = Settings & { tag?: string };

/** Stores the result, and prints the document or else the figures and the diagnoses. */
function present(settings: Tagged, result: Result, document: object, readings?: Report): void {
  const problem = keepProfile(settings, { ...result, tag: settings.tag ?? null });
  // Like `time`, it leaves stdout to a command that it ran.
  const output = new Output(
    settings,
    settings.json || result.command?.exitCode == null ? process.stdout : process.stderr,
  );
  if (settings.json) output.json({ id: problem ? null : result.id, ...document });
  else {
    output.line();
    output.facts(result.report ?? []);
    if (readings) printTimeline(output, readings);
    for (const [headline, ...rest] of result.diagnoses?.map(diagnosisFacts) ?? []) {
      output.line();
      output.line(headline?.value, headline?.tone);
      for (const { label, value } of rest) output.line(label ? `${label}: ${value}` : `  ${value}`);
    }
    if (!problem) output.remark(`\`gpubench-tui show ${result.id}\` prints this again.`);
  }
  if (problem) output.warn(problem);
}

async function presentRecorded(settings: Tagged, recorded: Recorded, traced?: Traced): Promise<number> {
  const readings = reportOf(recorded);
  const report = traced ? withTrace(readings, traced) : readings;
  // Set first, so that it holds even if the reader of our output has gone.
  process.exitCode = report.exitCode ?? EXIT.done;
  if (recorded.pid === undefined)
    report.diagnoses = await withSoftwareCause(report.diagnoses, recorded.command, recorded.snapshot?.gpus ?? []);
  present(
    settings,
    resultOf(report, recorded.snapshot),
    traced ? { ...report, trace: traced.trace ?? NOTHING_TRACED } : report,
    report,
  );
  return process.exitCode;
}

async function readTraces(settings: Tagged, paths: string[]): Promise<number> {
  const trace = await readTrace(paths, new Output(settings).progress("Reading traces"));
  const diagnoses = diagnoseTrace(trace);
  present(settings, traceResult(paths, trace, diagnoses), { diagnoses, trace });
  return EXIT.done;
}

async function watch(settings: Tagged, pid: number, flags: ProfileFlags): Promise<number> {
  const { pySpy, interval: intervalMs, duration: durationMs = WATCH_MS } = flags;
  const stopping = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopping.abort());
  const recording = recordRunning(pid, { intervalMs, pySpy, durationMs, stop: stopping.signal });
  const output = new Output(settings);
  output.transient(`Watching PID ${pid} for ${formatSeconds(durationMs / 1000)}. Ctrl-C gives the report sooner.`);
  return presentRecorded(settings, await recording.finally(() => output.transient(null)));
}

async function run(settings: Tagged, command: string[], { pySpy, interval, torch }: ProfileFlags): Promise<number> {
  requireWritable(settings);
  const typed = process.argv.slice(-command.length);
  if (command[0] === "" || command.some((word, at) => word !== typed[at])) {
    throw new UserError("Put our options first, then --, then the command: gpubench-tui profile -- python train.py -v");
  }
  const how = { intervalMs: interval, outputToStderr: settings.json, pySpy, cannotRun };
  if (!torch) return presentRecorded(settings, await record(command, how));
  const hook = installTorchHook();
  const waiting = setInterval(() => {
    // In a log this would cut into the command's lines, and Node would make a pipe that they share non-blocking.
    if (!isatty(2) || !hook.hasTrace()) return;
    clearInterval(waiting);
    new Output(settings).remark(
      "gpubench-tui: Steps have been traced. The report comes when the command ends, or after Ctrl-C.",
    );
  }, 5000);
  try {
    // py-spy's pauses would be in the trace.
    const recorded = await record(command, { ...how, pySpy: false, env: hook.env }).finally(() =>
      clearInterval(waiting),
    );
    return presentRecorded(settings, recorded, await hook.read(Boolean(recorded.snapshot?.gpus.length)));
  } finally {
    hook.remove();
  }
}

export function profile(given: Settings, args: string[], flags: ProfileFlags): Promise<number> {
  const settings: Tagged = { ...given, tag: flags.tag };
  const { pid, duration, torch, trace } = flags;
  if (settings.replay !== null) throw new UserError("A replay has no program to profile. Leave out --replay.");
  if (duration !== undefined && pid === undefined)
    throw new UserError("--duration is for --pid. A command is watched until it ends.");
  if (torch && (trace || pid !== undefined))
    throw new UserError("--torch has to start the script: gpubench-tui profile --torch -- python train.py");
  if (pid === undefined ? args.length === 0 : args.length > 0 || trace)
    throw new UserError("Give one thing to profile: -- COMMAND, --pid PID or --trace FILE.");
  if (trace) return readTraces(settings, args);
  return pid === undefined ? run(settings, args, flags) : watch(settings, pid, flags);
}
