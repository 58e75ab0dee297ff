import { Text } from "ink";
import type { ReactNode } from "react";
import { printable } from "../../core/strings.ts";
import type { Line } from "./grid.ts";
import { PLAIN, transition } from "./style.ts";

/** Ink text in our styles. Ink's own colours depend on what it guesses from the environment, such as CI being set. */
export function Styled({ line }: { line: Line }): ReactNode {
  const spans = line.map(({ text, style = PLAIN }) =>
    style === PLAIN ? printable(text) : `${transition(PLAIN, style)}${printable(text)}\x1b[0m`,
  );
  return <Text wrap="truncate">{spans.join("") || " "}</Text>;
}
