import { deviceLabel } from "../../core/device.ts";
import { grouped, type Repeats, runKey } from "../../core/pairing.ts";
import type { Result } from "../../core/result.ts";
import { formatSeconds } from "../../core/units.ts";
import { formatTime } from "../../text/facts.ts";
import { jobTitle } from "../../text/result.ts";
import { plot } from "../paint/plot.ts";
import { heading, paragraph } from "../paint/text.ts";
import type { Line } from "../screen/grid.ts";
import { DIM } from "../screen/style.ts";

/** Where a version changed from one run to the next, which is the first suspect when the time did. */
function versionChanges(runs: Repeats): string[] {
  return runs.flatMap(({ versions, finishedAt }, position) =>
    Object.entries(versions).flatMap(([name, version]) => {
      const before = runs[position - 1]?.versions[name];
      return before && before !== version
        ? `${name} went from ${before} to ${version} at run ${position + 1}, ${formatTime(finishedAt)}.`
        : [];
    }),
  );
}

function trendLines(runs: Repeats, width: number): Line[] {
  const [first] = runs;
  const title = `Trend of ${jobTitle(first)} on ${deviceLabel(first.device)} through ${first.engine}${first.options.quick ? ", --quick" : ""}`;
  const span = `The time for a step in ${runs.length} runs, evenly spaced, from ${formatTime(first.finishedAt)} to ${formatTime((runs.at(-1) ?? first).finishedAt)}.`;
  const medians = runs.map(({ seconds }) => seconds?.median ?? null);
  return [
    ...heading(title),
    ...plot(medians, width, 5, formatSeconds),
    ...[span, ...versionChanges(runs)].flatMap((text) => paragraph(text, width, DIM)),
  ];
}

/** A chart for each run that has been repeated. Only like is set beside like. */
export function repeatedLines(results: readonly Result[], width: number): Line[] {
  const timed = results.filter(({ seconds }) => seconds);
  return [...grouped(timed, runKey).values()].flatMap((runs) => (runs.length > 1 ? trendLines(runs, width) : []));
}

export function trendsLines(results: readonly Result[], width: number): Line[] {
  const lines = repeatedLines(results, width).slice(1);
  return lines.length > 0
    ? lines
    : paragraph("A trend needs two good runs of the same workload, parameters, device and engine.", width);
}
