import { Box, type BoxProps, type DOMElement } from "ink";
import { type Context, createContext, type ReactNode, useContext, useLayoutEffect, useRef } from "react";
import type { Surface } from "./grid.ts";

export type Painter = (surface: Surface) => void;

export interface Painted {
  paint: Painter;
  /** It shows no figure of a reading, so a routine reading leaves it as it is. */
  still?: boolean;
}

/** Takes a box to paint, until the function that it gives is called. */
export const AddCanvas: Context<(element: DOMElement, painted: Painted) => () => void> = createContext(
  (_element: DOMElement, _painted: Painted) => () => {},
);

/** A box that Ink lays out and `paint` fills. Its content changes without React or Ink doing any work. */
export function Canvas({ paint, still, ...box }: BoxProps & Painted & { children?: ReactNode }): ReactNode {
  const add = useContext(AddCanvas);
  const ref = useRef<DOMElement>(null);
  useLayoutEffect(() => (ref.current ? add(ref.current, { paint, still }) : undefined), [add, paint, still]);
  return <Box ref={ref} {...box} />;
}
