// What several formats say in the same words. A report travels, so its times are in UTC.

import type { CheckReport } from "../core/check.ts";
import { deviceLabel } from "../core/device.ts";
import { grouped } from "../core/pairing.ts";
import type { Result } from "../core/result.ts";
import { joined, known, plural } from "../core/strings.ts";
import { formatBytes } from "../core/units.ts";
import { type Fact, facts } from "../text/facts.ts";
import { jobTitle, outcome } from "../text/result.ts";
import { endWords, type RunColumn, runColumns, stepWords } from "../text/run-progress.ts";
import { runnerLabel, SOFTWARE_NOTE } from "../text/speed-charts.ts";
import type { Report } from "./format.ts";

export function utcTime(time: string): string | null {
  const ms = Date.parse(time);
  return Number.isNaN(ms) ? null : new Date(ms).toISOString();
}

export function shortTime(time: string): string {
  return utcTime(time)?.slice(0, 19).replace("T", " ") ?? "unknown";
}

export const runTitle = (result: Result): string => jobTitle(result) + (result.options.quick ? " (quick)" : "");

export const hostOf = ({ machine }: Result): string => machine?.name ?? "an unknown machine";

export function checkCaption({ host, finishedAt, id, passive }: CheckReport): string {
  return `Checked ${host ? `on ${host} ` : ""}at ${shortTime(finishedAt)} UTC${passive ? "" : `, id ${id}`}.`;
}

export function burnsOf(results: readonly Result[]): { title: string; result: Result }[] {
  return results
    .filter(({ workload, status }) => workload === "burn" && status !== "skipped")
    .map((result) => ({ title: `${deviceLabel(result.device)}${result.params.pulse ? ", in steps" : ""}`, result }));
}

export function reportTitle({ ofCheck, comparison }: Report): string {
  return ofCheck ? "Health check" : comparison ? "Comparison" : "Benchmark report";
}

const ANONYMOUS = "Names, addresses and paths are replaced.";

/** How many results there are, how they ended and when. A check's jobs end "ok" on a card that fails it, so they are not counted. */
export function overview({ results, older, anonymous, ofCheck }: Report): string {
  if (ofCheck) return anonymous ? ANONYMOUS : "";
  const counts = [...grouped(results, ({ status }) => status)].map(([status, all]) => `${all.length} ${status}`);
  const times = results.flatMap(({ finishedAt }) => utcTime(finishedAt) ?? []).sort();
  const span = [...new Set([times[0], times.at(-1)].flatMap((time) => known(time, shortTime) ?? []))].join(" to ");
  return joined(
    [
      results.length === 0
        ? "No results."
        : `${plural(results.length, "result")} (${counts.join(", ")})${span && `, ${span} UTC`}.`,
      older > 0 && `Left out for room: ${plural(older, "older result")}.`,
      anonymous && ANONYMOUS,
    ],
    " ",
  );
}

/** A version that changed between runs is listed with each of its values. */
export function machines(results: readonly Result[]): { name: string; facts: Fact[] }[] {
  return [...grouped(results, hostOf)].map(([name, own]) => {
    const machine = own.at(-1)?.machine;
    const gpus = [...grouped(machine?.gpus ?? [], String)].map(([gpu, all]) => `${all.length} × ${gpu}`);
    const versions = grouped(
      own.flatMap((result) => Object.entries(result.versions)),
      ([part]) => (part === "gpubenchTui" ? "gpubench-tui" : part),
    );
    const versionWords = [...versions].map(
      ([part, all]) => `${part} ${[...new Set(all.map(([, version]) => version))].join(" and ")}`,
    );
    const cores = known(machine?.cpuCount, (count) => plural(count, "core"));
    return {
      name,
      facts: facts([
        ["GPUs", machine && (gpus.join(", ") || "none seen")],
        ["CPU", joined([machine?.cpu, cores, known(machine?.limitCores, (limit) => `limited to ${limit}`)])],
        ["Memory", known(machine?.memoryBytes, formatBytes)],
        ["System", joined([machine?.os, machine?.kernel, machine?.arch])],
        ["Versions", versionWords.join(", ")],
      ]),
    };
  });
}

/** The table of results for people. Columns that would say nothing are left out. */
export function tableColumns(results: readonly Result[]): RunColumn[] {
  const ofCommands = results.length > 0 && results.every(({ kind }) => kind === "command");
  const figures: RunColumn[] = [
    { title: "Workload", cell: runTitle },
    { title: "Device", cell: runnerLabel },
    { title: "Step", number: true, cell: stepWords },
  ];
  return [
    { title: "Finished (UTC)", cell: ({ finishedAt }) => shortTime(finishedAt) },
    ...(new Set(results.map(hostOf)).size > 1 ? [{ title: "Machine", cell: hostOf }] : []),
    ...(ofCommands ? [...runColumns(results), { title: "Device", cell: runnerLabel }] : figures),
    { title: "Result", cell: (result) => (result.kind === "command" ? endWords(result).text : outcome(result)) },
    ...(results.some(({ tag }) => tag !== null) ? [{ title: "Tag", cell: ({ tag }: Result) => tag ?? "" }] : []),
  ];
}

/** Why a run has no figure, or why to doubt it. */
export function remarks({ reason, warnings, device, status }: Result): string {
  const unsaid = device.kind === "software" && status === "ok" && warnings.length === 0;
  return joined([reason, ...warnings, unsaid && SOFTWARE_NOTE], " ");
}
