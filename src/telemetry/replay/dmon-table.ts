// The log of `nvidia-smi dmon`, read as if it were the matching --query-gpu columns.
import { smiColumns } from "../nvidia/smi-csv.ts";
import type { Table } from "./table.ts";

/** It heads memory with MB, and means MiB. */
const FIELDS = new Map(
  Object.entries({
    gpu: "index",
    pwr: "power.draw",
    temp: "temperature.gpu",
    gtemp: "temperature.gpu",
    mtemp: "temperature.memory",
    sm: "utilization.gpu",
    mem: "utilization.memory",
    enc: "utilization.encoder",
    dec: "utilization.decoder",
    mclk: "clocks.mem",
    pclk: "clocks.sm",
    fb: "memory.used",
    pid: "pid",
    time: "timestamp",
  }),
);
/** `-o DT` adds the date and the time, and `--format csv` commas. */
export const DMON_HEADER: RegExp = /^\s*#\s*((date|time)[\s,]+){0,2}gpu([\s,]+\w+)+[\s,]*$/i;
const CELL = /^(-|N\/A|[\d.:/]+)$/;

const cellsOf = (line: string): string[] => line.match(/[^\s,#]+/g) ?? [];

export function dmonTable(header: string): Table | null {
  const heads = cellsOf(header.toLowerCase());
  const names = heads.map((head) => FIELDS.get(head) ?? "");
  const columns = smiColumns(names);
  if (!columns) return null;
  const [dateAt, timeAt] = [heads.indexOf("date"), heads.indexOf("time")];
  return {
    columns,
    names,
    unknownUnits: [],
    headerEndsSample: false,
    row(line) {
      const cells = cellsOf(line.replace(/^\^C/, ""));
      if (cells.length !== names.length || !cells.every((cell) => CELL.test(cell))) return null;
      const date = cells[dateAt]?.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1/$2/$3");
      return date && timeAt >= 0 ? cells.with(timeAt, `${date} ${cells[timeAt]}`) : cells;
    },
    looksLikeRow: (line) => /^\s*\d/.test(line),
    endsWhole: (cells, line) => /\s$/.test(line) || cells.at(-1) === "-" || names.at(-1) === "",
  };
}
