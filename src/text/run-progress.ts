// How far a command has come, or what became of it, for the tables of the shell, the screen and the exports.

import type { Result } from "../core/result.ts";
import { stepSecondsOf } from "../core/step-times.ts";
import { joined, known } from "../core/strings.ts";
import { formatBytes, formatElapsed, formatNumber, formatSeconds } from "../core/units.ts";
import type { JobOutput } from "../core/why.ts";
import type { Tone } from "./facts.ts";
import { energyWords } from "./usage.ts";

type Output = JobOutput | null | undefined;

export function percentDone(output: Output): number | null {
  return output?.step == null || !output.total ? null : Math.min(100, (100 * output.step) / output.total);
}

/** `62%`, `epoch 3: 62%` or `step 775`. */
export function progressWords(output: Output): string {
  const done =
    known(percentDone(output), (percent) => `${Math.floor(percent)}%`) ?? known(output?.step, (step) => `step ${step}`);
  return joined([known(output?.epoch, (epoch) => `epoch ${epoch}`), done], ": ");
}

export const lossWords = (output: Output): string =>
  output?.lossIsNan ? "nan" : (known(output?.loss, formatNumber) ?? "");

export const nanWords = ({ nanSinceStep }: JobOutput): string =>
  joined(["loss is nan", known(nanSinceStep, (step) => `since step ${step}`)], " ");

const lasted = (seconds: number | null): string =>
  known(seconds, (each) => (each < 60 ? formatSeconds : formatElapsed)(each)) ?? "";

/** What became of a command, in one line. */
export function endWords({ status, reason, answer, output, measuredSeconds, command }: Result): {
  text: string;
  tone: Tone;
} {
  const attempts = command?.attempts.length ? `attempt ${command.attempts.length + 1}` : null;
  if (status === "ok") {
    const done = joined([`done in ${lasted(measuredSeconds)}`, attempts]);
    return output?.lossIsNan ? { text: `${nanWords(output)}; ${done}`, tone: "warn" } : { text: done, tone: "good" };
  }
  if (status === "stopped") return { text: "stopped", tone: "muted" };
  if (status === "skipped") return { text: joined(["skipped", reason], ": "), tone: "warn" };
  const cause =
    answer && answer.cause !== "unknown"
      ? answer.message
      : (reason?.replace(/ `gpubench-tui queue log.*/, "") ?? status);
  return { text: joined([cause, attempts && `(${attempts})`], " "), tone: "bad" };
}

/** A command's whole time is no step. */
export function stepWords(result: Result): string {
  const seconds = result.command ? stepSecondsOf(result) : result.status === "ok" ? result.seconds?.median : null;
  return known(seconds, formatSeconds) ?? "";
}

export interface RunColumn {
  title: string;
  number?: true;
  cell(result: Result): string;
}

/** Commands side by side: a column for each variable of their sweep, and for each figure that one of them has. */
export function runColumns(results: readonly Result[]): RunColumn[] {
  const variables = [...new Set(results.flatMap(({ params }) => Object.keys(params)))];
  const withoutValues = ({ name, workload, params }: Result): string =>
    Object.entries(params).reduce((left, pair) => left.replace(` ${pair.join("=")}`, ""), name ?? workload);
  const figures: RunColumn[] = [
    { title: "Loss", cell: ({ output }) => lossWords(output) },
    { title: "Step time", cell: stepWords },
    { title: "Time", cell: ({ measuredSeconds }) => lasted(measuredSeconds) },
    { title: "Peak GPU memory", cell: ({ memory }) => known(memory.peakGpuBytes, formatBytes) ?? "" },
    { title: "Peak RAM", cell: ({ memory }) => known(memory.peakProcessBytes, formatBytes) ?? "" },
    { title: "Energy", cell: ({ energy }) => known(energy?.joules, energyWords) ?? "" },
  ];
  return [
    { title: "Name", cell: withoutValues },
    ...variables.map((name): RunColumn => ({ title: name, cell: ({ params }) => String(params[name] ?? "") })),
    ...figures.flatMap((column) => (results.some(column.cell) ? { ...column, number: true as const } : [])),
  ];
}
