// Ink renders into memory. Its text and the canvases that it has laid out become the screen's frame.
import { Writable } from "node:stream";
import { type DOMElement, measureElement, render } from "ink";
import type { ReactNode } from "react";
import { AddCanvas, type Painted, type Painter } from "./canvas.tsx";
import { Grid, Surface } from "./grid.ts";
import { gridFromInk } from "./ink-frame.ts";
import type { Screen } from "./screen.ts";

/** What a frame starts from, and the canvases that are painted over it. */
interface Backdrop {
  revision: number;
  grid: Grid;
  moving: { paint: Painter; surface: Surface }[];
}

/** Rejects if a component throws. Still canvases are painted again when Ink has rendered, or `revision` has changed. */
export function mountInk(screen: Screen, app: ReactNode, revision: () => number): Promise<unknown> {
  const canvases = new Map<DOMElement, Painted>();
  let text = "";
  let inked: Grid | null = null;
  let backdrop: Backdrop | null = null;

  function changed(): void {
    backdrop = null;
    screen.request();
  }

  function addCanvas(element: DOMElement, painted: Painted): () => void {
    canvases.set(element, painted);
    changed();
    return () => {
      canvases.delete(element);
      changed();
    };
  }

  function backdropFor(frame: Grid): Backdrop {
    inked ??= gridFromInk(text, frame.columns, frame.rows);
    const grid = new Grid(frame.columns, frame.rows);
    grid.copyFrom(inked);
    const moving: Backdrop["moving"] = [];
    for (const [element, { paint, still }] of canvases) {
      const { x, y, width, height } = measureElement(element);
      const surface = new Surface(still ? grid : frame, x, y, width, height);
      if (surface.width === 0 || surface.height === 0) continue;
      if (still) paint(surface);
      else moving.push({ paint, surface });
    }
    return { revision: revision(), grid, moving };
  }

  const write = (rendered: string, _encoding: string, done: () => void): void => {
    if (rendered !== text) inked = null;
    text = rendered;
    changed();
    done();
  };
  const stdout = Object.assign(new Writable({ write, decodeStrings: false }), screen.terminal.size);
  // The real terminal's modes are not Ink's to change.
  const stdin = Object.assign(screen.keys, { isTTY: true, setRawMode: () => {} });
  screen.onResize.add((size) => {
    [inked, backdrop] = [null, null];
    Object.assign(stdout, size).emit("resize");
  });
  screen.paint = (frame) => {
    if (backdrop?.revision !== revision()) backdrop = backdropFor(frame);
    frame.copyFrom(backdrop.grid);
    for (const { paint, surface } of backdrop.moving) paint(surface);
  };
  // `debug` makes Ink write whole frames, with no cursor movements of its own.
  const options = {
    debug: true,
    interactive: true,
    exitOnCtrlC: false,
    patchConsole: false,
    isScreenReaderEnabled: false,
  };
  return render(<AddCanvas value={addCanvas}>{app}</AddCanvas>, { ...options, stdout, stdin }).waitUntilExit();
}
