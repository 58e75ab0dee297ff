// Takes the terminal and draws the dashboard. Ink, React and the schemas take longer to load than all that comes
// before, so they are loaded behind this first frame. Keys that are pressed meanwhile are kept for them.
import type { ReadStream } from "node:tty";
import type { Snapshot } from "../core/reading.ts";
import { footLines } from "./foot.ts";
import { layoutFor } from "./layout.ts";
import { paintLines } from "./paint/text.ts";
import { placePanes } from "./panes.ts";
import { Grid, Surface } from "./screen/grid.ts";
import { Screen } from "./screen/screen.ts";
import type { TerminalAbilities } from "./screen/writer.ts";
import { Readings } from "./state/readings.ts";
import { initialState } from "./state/state.ts";
import { Store } from "./state/store.ts";

export interface Opened {
  screen: Screen;
  store: Store;
  /** Draws a reading before the rest has loaded. */
  preview(snapshot: Snapshot): void;
}

interface Opening extends TerminalAbilities {
  mouse: boolean;
  readonly: boolean;
  intervalMs: number;
}

export function openScreen(keyboard: ReadStream, { unicode, color, mouse, readonly, intervalMs }: Opening): Opened {
  const screen = new Screen(keyboard, { unicode, color });
  const store = new Store(initialState({ ...screen.terminal.size, unicode, readonly, mouse }, intervalMs));
  screen.onResize.add((size) => store.set(size));
  screen.terminal.takeMouse(mouse);
  store.subscribe(() => {
    screen.terminal.takeMouse(store.state.mouse);
    screen.request();
  });
  screen.paint = (frame) => {
    const { state } = store;
    const foot = footLines(state);
    frame.copyFrom(new Grid(frame.columns, frame.rows));
    for (const { left, top, width, height, paint } of placePanes(layoutFor(state, state.rows - foot.length))) {
      paint(new Surface(frame, left, top, width, height), state);
    }
    paintLines(new Surface(frame), foot, 0, state.rows - foot.length);
  };
  screen.draw();
  const preview = (snapshot: Snapshot): void => {
    store.setReading(new Readings(intervalMs).add(snapshot));
    screen.draw();
  };
  return { screen, store, preview };
}
