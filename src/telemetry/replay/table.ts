// The columns under one header of a CSV or dmon log.
import type { SmiColumns } from "../nvidia/smi-csv.ts";

export interface Table {
  columns: SmiColumns;
  /** In lower case, without units. */
  names: string[];
  /** Header cells whose unit is not understood. */
  unknownUnits: string[];
  /** False where the header is printed again after so many lines, wherever that falls. */
  headerEndsSample: boolean;
  /** Whether the last cell of a line that has no end is whole all the same. */
  endsWhole(cells: string[], line: string): boolean;
  /** The cells of a row of data. Null for any other line. */
  row(line: string): string[] | null;
  /** Whether a line that is no row was meant as one. */
  looksLikeRow(line: string): boolean;
}
