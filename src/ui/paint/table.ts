import { clip, widthOf } from "../screen/cells.ts";
import type { Line, Span, Surface, Target } from "../screen/grid.ts";
import { BOLD, CYAN, DIM, PLAIN, type Style } from "../screen/style.ts";

interface Sizing {
  title: string;
  /** When there is too little room, the lowest goes first. */
  priority: number;
  /** Never narrower than this, so that columns stay put while readings change. */
  width?: number;
  /** Its text may be cut down to this width before any column is dropped. */
  shrinksTo?: number;
  /** It takes spare room, up to this width. */
  growsTo?: number;
  right?: true;
  /** It draws the next column's figure, and takes over its title. */
  leads?: true;
  /** One of the neighbours that the table's `span` is drawn across. */
  spanned?: true;
}

/** A `cell` is text, which sets the column's width. `draw` fills whatever width there is. */
export type Column<Row> = Sizing &
  ({ cell(row: Row): Span; draw?: undefined } | { draw(row: Row, width: number): Line; cell?: undefined });

export interface Table<Row> {
  columns: readonly Column<Row>[];
  /** The rows in view. */
  rows: readonly Row[];
  selected: Row | undefined;
  focused: boolean;
  header: boolean;
  targetOf(row: Row): Target;
  /** What a row has in place of the `spanned` columns, given their width and that up to the edge. */
  span?(row: Row, width: number, toEdge: number): Line;
}

interface Fitted<Row> {
  column: Column<Row>;
  cells: Span[];
  widths: number[];
  natural: number;
  width: number;
  /** Cells before it, beyond the one between any two columns. */
  indent: number;
}

function measure<Row>(column: Column<Row>, { rows, header }: Table<Row>): Fitted<Row> {
  const cells = column.cell ? rows.map(column.cell) : [];
  const widths = cells.map(({ text }) => widthOf(text));
  const natural = Math.max(column.width ?? 0, header ? column.title.length : 0, ...widths);
  return { column, cells, widths, natural, indent: 0, width: Math.min(natural, column.shrinksTo ?? natural) };
}

function fit<Row>(table: Table<Row>, room: number): Fitted<Row>[] {
  const fitted = table.columns.map((column) => measure(column, table));
  /** With a gap of one cell. */
  let spare = room + 1;
  for (const { width } of fitted) spare -= width + 1;
  while (spare < 0 && fitted.length > 1) {
    const dropped = fitted.reduce((lowest, each) => (each.column.priority <= lowest.column.priority ? each : lowest));
    fitted.splice(fitted.indexOf(dropped), 1);
    spare += dropped.width + 1;
  }
  const growing: Fitted<Row>[] = [];
  for (const each of fitted) {
    const more = Math.min(each.natural - each.width, spare);
    each.width += more;
    spare -= more;
    if ((each.column.growsTo ?? 0) > each.width) growing.push(each);
  }
  // Text that starts just after a figure reads as part of it, so it is the first to get a wider gap.
  const afterFigure = fitted.filter((each, at) => !each.column.right && fitted[at - 1]?.column.right);
  const spaced = [fitted.slice(1), afterFigure].find(({ length }) => length <= spare) ?? [];
  for (const each of spaced) each.indent = 1;
  const share = Math.floor((spare - spaced.length) / growing.length);
  for (const each of growing) each.width = Math.min(each.column.growsTo ?? 0, each.width + share);
  return fitted;
}

/** `used` is the width of the text. */
function paintCell(column: Surface, y: number, text: string, used: number, style: Style, right = false): void {
  if (used > column.width) column.text(0, y, clip(text, column.width), style);
  else column.text(right ? column.width - used : 0, y, text, style);
}

/** Aligned columns that fit the surface, with a mark beside the selected row. */
export function paintTable<Row>(surface: Surface, table: Table<Row>): void {
  const { rows, header, focused } = table;
  const fitted = fit(table, surface.width - 1);
  const top = Number(header);
  const selected = table.selected === undefined ? -1 : rows.indexOf(table.selected);
  if (selected >= 0) surface.put(0, top + selected, "›", focused ? CYAN | BOLD : DIM);
  surface.part(0, top, surface.width, rows.length).answersTo((y) => table.targetOf(rows[y] as Row));
  let x = 1;
  /** Where the columns that some rows leave empty begin and end. */
  let [gapFrom, gapTo] = [0, 0];
  for (let at = 0; at < fitted.length; at++) {
    const { column, cells, widths, width, indent } = fitted[at] as Fitted<Row>;
    if (column.spanned) [gapFrom, gapTo] = [gapFrom || x + 1, x + indent + width];
    x += indent;
    const { right, draw, leads } = column;
    const title = fitted[at - 1]?.column.leads ? "" : fitted[leads ? at + 1 : at]?.column.title;
    const part = surface.part(x, 0, width, surface.height);
    if (header && title) paintCell(part, 0, title, title.length, DIM, right);
    for (let y = 0; y < rows.length; y++) {
      if (draw) part.line(0, top + y, draw(rows[y] as Row, width));
      else {
        const { text, style } = cells[y] as Span;
        paintCell(part, top + y, text, widths[y] as number, style || (y === selected && focused ? BOLD : PLAIN), right);
      }
    }
    x += width + 1;
  }
  for (let y = 0; table.span && gapFrom > 0 && y < rows.length; y++)
    surface.line(gapFrom, top + y, table.span(rows[y] as Row, gapTo - gapFrom, surface.width - gapFrom));
}
