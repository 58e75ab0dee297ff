import { joined, known } from "../../core/strings.ts";
import { formatBytes, formatWhole } from "../../core/units.ts";
import { gauge } from "../paint/bar.ts";
import { paintFrame } from "../paint/frame.ts";
import { paintHint, paintLines } from "../paint/text.ts";
import type { Line, Span, Surface } from "../screen/grid.ts";
import { DIM, GREEN } from "../screen/style.ts";
import type { State } from "../state/state.ts";

/** The narrowest cell that has room for a core's number, gauge and figure. */
const CELL = 18;

/** A gauge for each core, in as few columns as fit them in `rows`. */
export function coreLines(percents: readonly (number | null)[], width: number, rows: number, unicode: boolean): Line[] {
  const across = Math.max(1, Math.min(Math.floor((width + 2) / CELL), Math.ceil(percents.length / Math.max(1, rows))));
  const digits = String(percents.length - 1).length;
  const cells = Math.max(0, Math.floor((width + 2) / across) - digits - 8);
  const cell = (percent: number | null, core: number): Span[] => [
    { text: `${String(core).padStart(digits)} `, style: DIM },
    ...(percent === null ? [{ text: " ".repeat(cells) }] : gauge(percent, cells, GREEN, unicode)),
    { text: `${formatWhole(percent, "%").padStart(5)}  ` },
  ];
  return Array.from({ length: Math.ceil(percents.length / across) }, (_, row) =>
    percents.slice(row * across, (row + 1) * across).flatMap((percent, column) => cell(percent, row * across + column)),
  );
}

/** Takes the place of the GPUs' processes on a machine that has no GPU. */
export function paintCores(surface: Surface, { snapshot, unicode }: State): void {
  const host = snapshot?.stale ? undefined : snapshot?.host;
  const lines = coreLines(host?.cpu.corePercents ?? [], surface.width - 4, surface.height - 2, unicode);
  const footer = joined(
    [
      known(host?.cpu.loadAverages?.[0], (load) => `load ${load.toFixed(2)}`),
      known(host?.disk, ({ freeBytes }) => `${formatBytes(freeBytes)} of disk free`),
    ],
    " · ",
  );
  const inside = paintFrame(surface, {
    title: "Cores",
    footer,
    corner: lines.length > surface.height - 2 ? [{ text: "Enter shows all", style: DIM }] : [],
  });
  if (snapshot && lines.length === 0) paintHint(inside, "No reading of each core.");
  else paintLines(inside, lines, 1);
}
