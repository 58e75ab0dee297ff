// The log of `nvidia-smi --query-gpu=... --format=csv`.
import { UserError } from "../../core/errors.ts";
import type { Gpu, Notice, Snapshot } from "../../core/reading.ts";
import { plural, printable } from "../../core/strings.ts";
import { unknownGpu } from "../../core/unknown.ts";
import { type LostCard, lostCard } from "../nvidia/smi-errors.ts";
import { deviceNotices } from "../nvidia/values.ts";
import { CsvIndex } from "./csv-index.ts";
import { RowList, regroup, type Samples } from "./csv-regroup.ts";
import { rowTimeMs } from "./csv-time.ts";
import type { LogFile } from "./file.ts";
import { type Log, lossNotices, snapshotOf, toolError } from "./log.ts";
import type { Table } from "./table.ts";

export const CSV_COMMAND =
  "nvidia-smi --query-gpu=timestamp,index,name,utilization.gpu,memory.used,memory.total,power.draw --format=csv -l 1";

function lostGpu({ index, pciAddress, reason }: LostCard, others: Gpu[]): Gpu {
  let free = 0;
  while (others.some((gpu) => gpu.index === free)) free++;
  const gpu = unknownGpu({ id: pciAddress, index: index ?? free, vendor: "nvidia" });
  return { ...gpu, status: "lost", statusReason: reason, source: "nvidia-smi", pciAddress };
}

/** By bisection, as a script that alternates two queries makes a section of every sample. */
function tableAt(sections: CsvIndex["sections"], position: number): Table {
  let [low, high] = [0, sections.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if ((sections[middle]?.first ?? 0) <= position) low = middle;
    else high = middle - 1;
  }
  const section = sections[low];
  if (!section) throw new Error("A sample has no header.");
  return section.table;
}

/** Above this, a log that only has gaps is not worth the memory that regrouping takes. */
const MAX_UNEVEN_SAMPLES = 200_000;

function samplesOf(file: LogFile, index: CsvIndex): Samples & { cutShort: boolean } {
  const { spans, sections, cutShort } = index;
  const hasGaps = index.uneven && !index.hasErrors && !index.repeatsAnHour && spans.length <= MAX_UNEVEN_SAMPLES;
  if (index.outOfOrder || hasGaps) {
    const list = new RowList(file, index.dateOrder);
    new CsvIndex(file, list);
    const samples = regroup(file, list.rows);
    if (samples) {
      const size = (position: number): number => samples.text(position).split("\n").length;
      // In nvidia-smi's own order, a last sample that lacks cards was cut, and would show them as gone.
      const partial =
        cutShort && !index.outOfOrder && samples.length > 1 && size(samples.length - 1) < size(samples.length - 2);
      return { ...samples, length: samples.length - Number(partial), cutShort: partial || index.lastRowCut };
    }
  }
  return { length: spans.length, table: (at) => tableAt(sections, at), text: (at) => spans.text(at), cutShort };
}

function noticesAbout(index: CsvIndex, cutShort: boolean, timeLost: boolean): Notice[] {
  const notices = lossNotices(cutShort, index.damaged);
  const say = (message: string, fix: string | null): number => notices.push({ kind: "info", message, fix });
  if (index.lastCellUnsure) say("The last line may be cut short, so its last value was left out.", null);
  if (index.guessedCards !== null) {
    const message = `The log does not say which GPU a row is about, and was read as ${plural(index.guessedCards, "GPU")}.`;
    say(message, "Add index to --query-gpu.");
  }
  for (const column of new Set(index.sections.flatMap(({ table }) => table.unknownUnits)))
    say(`The unit of ${printable(column)} is not known, so it was left out.`, "Give it in nvidia-smi's own unit.");
  if (timeLost) {
    const fix = "Replay the original log, or save the column as yyyy/mm/dd hh:mm:ss.000. With dmon, give -o DT.";
    say("The timestamps have no clear date, so the times are unknown.", fix);
  }
  return notices;
}

export function openCsvLog(file: LogFile): Log {
  const index = new CsvIndex(file);
  const samples = samplesOf(file, index);
  const errorAbove = toolError(index.errorAbove);
  if (samples.length === 0) {
    if (errorAbove) return { length: 1, at: () => snapshotOf(null, [], [errorAbove]), timeAt: () => null, notices: [] };
    throw new UserError(`${file.name} has a header but no whole row of GPU readings. Record with \`${CSV_COMMAND}\`.`);
  }

  function sample(position: number): { table: Table; rows: string[][]; others: string[] } {
    const lines = samples.text(position).split(/[\r\n]+/);
    const table = samples.table(position);
    const [rows, others]: [string[][], string[]] = [[], []];
    for (const line of lines) {
      const cells = table.row(line);
      if (cells) rows.push(cells);
      else others.push(line);
    }
    return { table, rows, others };
  }

  function timeOf({ table, rows: [cells] }: { table: Table; rows: string[][] }): number | null {
    if (!cells) return null;
    return rowTimeMs(table, cells, index.dateOrder);
  }

  function at(position: number): Snapshot {
    const { table, rows, others } = sample(position);
    if (position === 0 && errorAbove) others.push(index.errorAbove);
    const gpus: Gpu[] = [];
    const lost = others.flatMap((line) => lostCard(line) ?? []);
    let number = 0;
    for (const cells of rows) {
      while (lost.some((card) => card.index === number)) number++;
      const gpu = table.columns.gpu(cells, number++, !(index.lastCellUnsure && cells === rows.at(-1)));
      if (gpu) gpus.push(gpu);
    }
    for (const card of lost) {
      if (!gpus.some((gpu) => gpu.pciAddress === card.pciAddress || gpu.index === card.index))
        gpus.push(lostGpu(card, gpus));
    }
    gpus.sort((a, b) => a.index - b.index);
    const error = others.length > 0 ? toolError(others.join("\n")) : null;
    return snapshotOf(timeOf({ table, rows }), gpus, [...(error ? [error] : []), ...deviceNotices(gpus)]);
  }

  const last = sample(samples.length - 1);
  const timeLost = last.rows.length > 0 && last.table.names.includes("timestamp") && timeOf(last) === null;
  return {
    length: samples.length,
    host: index.host,
    at,
    timeAt: (position) => timeOf(sample(position)),
    notices: noticesAbout(index, samples.cutShort, timeLost),
  };
}
