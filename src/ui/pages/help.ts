import { BINDINGS, GROUPS } from "../keys/bindings.ts";
import { factLines, heading, paragraph } from "../paint/text.ts";
import type { Line } from "../screen/grid.ts";
import { CYAN } from "../screen/style.ts";

const LEGEND =
  "n/a is a reading that the device does not give, and a gap in a chart is a time that was not recorded. " +
  "Dim dots above a chart are its peaks, and a ! under it is an event. " +
  "A free GPU has no work and no memory in use; a held one has memory in use and has been idle for 10 s. " +
  "Busy is the share of time in which any kernel ran, so one small kernel can read 100%; SM, Tensor and DRAM say how much of the card was working. " +
  "Runs are marked under the charts, and a ! after a result means that its details have a warning. " +
  "Jobs go on if the terminal hangs up.";

export function helpLines(width: number): Line[] {
  const groups = GROUPS.flatMap((group) => {
    const keys = BINDINGS.filter((binding) => binding.group === group).map(({ shown, help }) => ({
      label: shown.padEnd(10),
      value: help,
    }));
    return [...heading(group), ...factLines(keys, width, CYAN)];
  });
  return [...groups.slice(1), ...heading("Reading the screen"), ...paragraph(LEGEND, width)];
}
