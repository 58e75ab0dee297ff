import { PassThrough } from "node:stream";
import type { ReadStream } from "node:tty";
import { Grid } from "./grid.ts";
import { type MouseEvent, mouseReports } from "./mouse.ts";
import { Terminal } from "./terminal.ts";
import { ScreenWriter, type TerminalAbilities } from "./writer.ts";

export interface Size {
  columns: number;
  rows: number;
}

/** Draws frames on the terminal, sending only what changed. */
export class Screen {
  readonly terminal: Terminal;
  /** Keys wait here until something reads them. */
  readonly keys: PassThrough = new PassThrough();
  readonly onResize: Set<(size: Size) => void> = new Set();
  /** So do clicks and turns of the wheel, each a `MouseEvent`. */
  readonly mouse: PassThrough = new PassThrough({ objectMode: true });
  /** Fills a frame. What it held before is the last frame. */
  paint: (frame: Grid) => void = () => {};
  private readonly writer: ScreenWriter;
  private frame: Grid;
  private pending = false;

  constructor(keyboard: ReadStream, abilities: TerminalAbilities) {
    this.writer = new ScreenWriter(abilities);
    this.terminal = new Terminal(keyboard, process.stdout, {
      onInput: (bytes) => {
        for (const { action, x, y } of mouseReports(bytes.toString("latin1")))
          this.mouse.write({ action, target: this.frame.targetAt(x, y) } satisfies MouseEvent);
        this.keys.write(bytes);
      },
      onReset: () => {
        const { size } = this.terminal;
        this.frame = new Grid(size.columns, size.rows);
        for (const listener of this.onResize) listener(size);
        this.redraw();
      },
    });
    this.frame = new Grid(this.terminal.size.columns, this.terminal.size.rows);
  }

  /** Draws once, after whatever else is ready to happen. */
  request(): void {
    if (this.pending) return;
    this.pending = true;
    setImmediate(() => {
      this.pending = false;
      this.draw();
    });
  }

  redraw(): void {
    this.writer.forget();
    this.request();
  }

  draw(): void {
    this.paint(this.frame);
    this.terminal.write(this.writer.update(this.frame));
  }
}
