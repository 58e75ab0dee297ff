import { isDeepStrictEqual } from "node:util";
import { footLines } from "./foot.ts";
import { type Layout, layoutFor } from "./layout.ts";
import type { Line } from "./screen/grid.ts";
import type { State } from "./state/state.ts";
import type { Store } from "./state/store.ts";

/** All that React needs. A new reading seldom changes it, so a reading seldom costs a render. */
interface Shape {
  columns: number;
  bodyRows: number;
  /** Null while a page or the history is open. */
  layout: Layout | null;
  foot: Line[];
}

function shapeOf(state: State): Shape {
  const foot = footLines(state);
  const bodyRows = state.rows - foot.length;
  return {
    columns: state.columns,
    bodyRows,
    layout: state.page || state.focus === "history" ? null : layoutFor(state, bodyRows),
    foot,
  };
}

/** Gives the store's shape, as the same object for as long as it is the same. */
export function followShape(store: Store): () => Shape {
  let { state, revision } = store;
  let shape = shapeOf(state);
  return () => {
    // The keys on offer for a process depend on the reading that lists it.
    const onProcess = state.focus === "processes" || state.page?.kind === "process";
    if (revision !== store.revision || (onProcess && state !== store.state)) {
      const next = shapeOf(store.state);
      if (!isDeepStrictEqual(next, shape)) shape = next;
    }
    ({ state, revision } = store);
    return shape;
  };
}
