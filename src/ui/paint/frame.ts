import { clip, widthOf } from "../screen/cells.ts";
import type { Line, Surface, Target } from "../screen/grid.ts";
import { BOLD, CYAN, DIM, PLAIN } from "../screen/style.ts";
import { paintHint } from "./text.ts";

export interface Frame {
  title: string;
  /** At the right of the top edge. Spans are dropped from its start until it fits. */
  corner?: Line;
  /** At the right of the bottom edge. */
  footer?: string;
  focused?: boolean;
  target?: Target;
}

function paintCorner(surface: Surface, corner: Line, from: number): void {
  const right = surface.width - 1;
  const lengthOf = (line: Line): number => line.reduce((sum, { text }) => sum + widthOf(text) + 3, -1);
  let parts = corner;
  while (parts.length > 0 && lengthOf(parts) > right - from) parts = parts.slice(1);
  if (parts.length === 0) return;
  let x = right - lengthOf(parts);
  for (const [position, { text, style }] of parts.entries())
    x = surface.text(surface.text(x, 0, position === 0 ? " " : " · ", DIM), 0, text, style);
  surface.text(x, 0, " ");
}

/** Draws a titled border, and gives the surface inside it. */
export function paintFrame(surface: Surface, { title, corner, footer, focused, target }: Frame): Surface {
  if (target) surface.answersTo(() => target);
  const [right, bottom] = [surface.width - 1, surface.height - 1];
  const edge = focused ? CYAN : DIM;
  surface.put(1, 0, "─", edge, right - 1);
  surface.put(1, bottom, "─", edge, right - 1);
  surface.putDown(0, 1, "│", edge, bottom - 1);
  surface.putDown(right, 1, "│", edge, bottom - 1);
  surface.put(0, bottom, "╰", edge);
  surface.put(right, bottom, "╯", edge);
  surface.put(0, 0, "╭", edge);
  surface.put(right, 0, "╮", edge);
  const titleEnd = surface.text(1, 0, ` ${clip(title, surface.width - 4)} `, BOLD | (focused ? CYAN : PLAIN));

  if (corner) paintCorner(surface, corner, titleEnd);
  if (footer && widthOf(footer) + 4 < surface.width)
    surface.text(right - widthOf(footer) - 3, bottom, ` ${footer} `, DIM);
  return surface.part(1, 1, surface.width - 2, surface.height - 2);
}

/** `3-9 of 64`, when a list has more than is shown. */
export function scrollFooter(first: number, shown: number, total: number): string | undefined {
  if (total <= shown || shown <= 0) return undefined;
  return `${first > 0 ? "↑" : ""}${first + shown < total ? "↓" : ""} ${first + 1}-${Math.min(total, first + shown)} of ${total}`;
}

/** The first row to show so that `anchor` is in view, near the middle. */
export function firstShown(anchor: number, shown: number, total: number): number {
  return Math.max(0, Math.min(total - shown, anchor - Math.floor(shown / 2)));
}

/** A pane with nothing to list, which takes one line unless it has been given more. */
export function paintEmpty(surface: Surface, frame: Frame, hint: string): void {
  if (surface.height > 2) {
    paintHint(paintFrame(surface, frame), hint);
    return;
  }
  const { title, corner, focused, target } = frame;
  if (target) surface.answersTo(() => target);
  surface.put(0, 0, "─", focused ? CYAN : DIM, surface.width);
  const titleEnd = surface.text(1, 0, ` ${title} `, BOLD | (focused ? CYAN : PLAIN));
  const cornerColumns = corner?.length ? corner.reduce((sum, { text }) => sum + widthOf(text) + 3, 0) : 0;
  if (corner) paintCorner(surface, corner, titleEnd);
  if (hint) surface.text(titleEnd, 0, `${clip(` ${hint}`, surface.width - titleEnd - cornerColumns - 2)} `, DIM);
}
