// The bottom of the screen: a question or a message when there is one, and the key bar.
import { BINDINGS } from "./keys/bindings.ts";
import { CURSOR } from "./keys/line-editing.ts";
import { type Hint, promptText } from "./keys/prompts.ts";
import { shortParagraph } from "./paint/text.ts";
import { clip } from "./screen/cells.ts";
import type { Line, Span } from "./screen/grid.ts";
import { BOLD, CYAN, INVERSE, toneStyle, YELLOW } from "./screen/style.ts";
import type { State } from "./state/state.ts";

function fitting(state: State): Hint[] {
  let hints = BINDINGS.flatMap(({ shown, hint, when, rank = 0 }) => {
    const does = (when?.(state) ?? true) && hint?.(state);
    return does ? [{ hint: [shown, does] as Hint, rank }] : [];
  });
  while (hints.length > 1 && hints.reduce((sum, { hint }) => sum + hint.join(" ").length + 2, -1) > state.columns) {
    const last = Math.max(...hints.map(({ rank }) => rank));
    const dropped = hints.find(({ rank }) => rank === last);
    hints = hints.filter((each) => each !== dropped);
  }
  return hints.map(({ hint }) => hint);
}

function hintsFor(state: State): Hint[] {
  if (state.prompt) return promptText(state, state.prompt).hints;
  if (!state.picker) return fitting(state);
  const moves: Hint[] =
    state.picker.field === null
      ? [
          ["↑ ↓", "workload"],
          ["/", "search"],
          ["Tab", "settings"],
        ]
      : [
          ["↑ ↓", "setting"],
          ["← →", "or type to change"],
          ["Tab", "next"],
        ];
  return [["Enter", "run"], ...moves, ["Esc", "back"]];
}

function showCursor(span: Span): Span[] {
  const [before = "", after] = span.text.split(CURSOR);
  if (after === undefined) return [span];
  const [under = " ", ...rest] = after;
  return [
    { ...span, text: before },
    { text: under, style: (span.style ?? 0) | INVERSE },
    { ...span, text: rest.join("") },
  ];
}

export function footLines(state: State): Line[] {
  const { prompt, message, columns, rows } = state;
  const keyBar = hintsFor(state).flatMap(([key, does]) => [
    { text: ` ${key}`, style: CYAN | BOLD },
    { text: ` ${does} ` },
  ]);
  const [text, style] = prompt
    ? [promptText(state, prompt).question, YELLOW | BOLD]
    : [message?.text, toneStyle(message?.tone)];
  const most = Math.max(1, Math.min(3, Math.floor(rows / 8)));
  const said = text === undefined ? [] : shortParagraph(clip(text, 1000), columns - 2, most, style);
  return [...said.map((line) => [{ text: " " }, ...line.flatMap(showCursor)]), keyBar].slice(0, rows);
}
