// Data goes to stdout, and everything else to stderr.

import { ascii, terminalHasUnicode } from "../core/ascii.ts";
import { printable, toJson } from "../core/strings.ts";
import { type Cell, cellOf, type Fact, type Tone } from "../text/facts.ts";
import { clip, widthOf } from "../ui/screen/cells.ts";
import type { Line, Span } from "../ui/screen/grid.ts";
import { PLAIN, transition } from "../ui/screen/style.ts";
import type { Settings } from "./settings.ts";

const COLOR: Record<Tone, string> = { good: "32", warn: "33", bad: "31", muted: "2" };

/** With less room than this, a row is left to wrap. */
const LEAST_CUT_COLUMNS = 30;

export type { Cell };

export class Output {
  private readonly settings: Settings;
  private readonly data: NodeJS.WriteStream;
  readonly unicode: boolean;
  private transientShown = false;

  /** `data` is for a command whose stdout belongs to another program. */
  constructor(settings: Settings, data: NodeJS.WriteStream = process.stdout) {
    this.data = data;
    this.settings = settings;
    this.unicode = !settings.ascii && terminalHasUnicode(process.env);
  }

  private clean(text: string): string {
    return this.unicode ? printable(text) : ascii(printable(text));
  }

  private paint(text: string, tone: Tone | undefined, stream: NodeJS.WriteStream = this.data): string {
    return tone && text && this.settings.color && stream.isTTY ? `\x1b[${COLOR[tone]}m${text}\x1b[0m` : text;
  }

  private write(stream: NodeJS.WriteStream, line: string): void {
    this.transient(null);
    stream.write(`${line}\n`);
  }

  json(document: object): void {
    this.write(this.data, toJson({ schema: 1, ...document }, 2));
  }

  line(text = "", tone?: Tone): void {
    this.write(this.data, this.paint(this.clean(text), tone));
  }

  get columns(): number {
    return this.data.columns || 100;
  }

  /** Lines as the screen draws them. */
  lines(lines: readonly Line[]): void {
    const styled = this.settings.color && this.data.isTTY;
    const span = ({ text, style = PLAIN }: Span): string =>
      styled ? transition(PLAIN, style) + this.clean(text) + transition(style, PLAIN) : this.clean(text);
    for (const line of lines) this.write(this.data, line.map(span).join("").trimEnd());
  }

  /** Progress and remarks, which -q silences. */
  remark(text: string): void {
    if (!this.settings.quiet) this.write(process.stderr, this.clean(text));
  }

  /** What the user must not miss. */
  warn(text: string): void {
    this.write(process.stderr, this.paint(this.clean(text), "warn", process.stderr));
  }

  /** A line on a terminal that the next output replaces. Null clears it. */
  transient(text: string | null): void {
    const { stderr } = process;
    if (!stderr.isTTY || this.settings.quiet || (text === null && !this.transientShown)) return;
    stderr.write(`\r${this.clean(text ?? "").slice(0, Math.max(0, (stderr.columns || 80) - 1))}\x1b[K`);
    this.transientShown = text !== null;
  }

  /** For work that may be long. It says nothing in the first second, and in a log only every ten. */
  progress(doing: string): (fraction: number) => void {
    let nextMs = performance.now() + 1000;
    return (fraction) => {
      if (performance.now() < nextMs) return;
      const { isTTY } = process.stderr;
      nextMs = performance.now() + (isTTY ? 200 : 10_000);
      this[isTTY ? "transient" : "remark"](`${doing}: ${Math.floor(100 * fraction)}%`);
    };
  }

  /** Columns whose heading starts with `>` are aligned to the right. With `fit`, a terminal's edge cuts the last. */
  table(headings: readonly string[], rows: readonly (readonly Cell[])[], indent = "", { fit = false } = {}): void {
    const header = headings.map((heading): Cell => ({ text: heading.replace(/^>/, ""), tone: "muted" }));
    const lines = [...(headings.some(Boolean) ? [header] : []), ...rows].map((row) =>
      row.map((cell) => {
        const { text, tone } = cellOf(cell);
        const clean = this.clean(text);
        return { text: clean, tone, width: widthOf(clean) };
      }),
    );
    const widths = headings.map((_, column) =>
      lines.reduce((most, line) => Math.max(most, line[column]?.width ?? 0), 0),
    );
    const room = widths.slice(0, -1).reduce((left, width) => left - width - 2, this.columns);
    const cuts = fit && this.data.isTTY && room >= LEAST_CUT_COLUMNS;
    const text = lines.map((line) => {
      const cells = line.map(({ text, tone, width }, column) => {
        if (cuts && column === line.length - 1) return this.paint(this.clean(clip(text, room - 2)), tone);
        const gap = " ".repeat((widths[column] ?? width) - width);
        return headings[column]?.startsWith(">") ? gap + this.paint(text, tone) : this.paint(text, tone) + gap;
      });
      return indent + cells.join("  ").trimEnd();
    });
    if (text.length > 0) this.write(this.data, text.join("\n"));
  }

  facts(facts: readonly Fact[], indent = ""): void {
    const rows = facts.map(({ label, value, tone }): Cell[] => [
      { text: label, tone: "muted" },
      { text: value, tone },
    ]);
    this.table(["", ""], rows, indent);
  }

  /** A title, its facts and an empty line. */
  section({ title, tone, facts }: { title: string; tone?: Tone; facts: readonly Fact[] }): void {
    this.line(title, tone);
    this.facts(facts, "  ");
    this.line();
  }
}
