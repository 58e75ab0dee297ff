import { EXIT } from "../../core/errors.ts";
import { printable } from "../../core/strings.ts";
import { pastePath, pickerKey, pickerTakesText } from "../picker/keys.ts";
import { BINDINGS } from "./bindings.ts";
import { answerPrompt } from "./prompts.ts";
import type { Session } from "./session.ts";

export function press(session: Session, key: string): void {
  const { state } = session.store;
  if (key === "ctrl-c") session.quit(EXIT.interrupted);
  else if (key === "ctrl-z") session.suspend();
  else if (key === "ctrl-l") session.redraw();
  else if (state.prompt) answerPrompt(session, state.prompt, key);
  else if (state.picker) pickerKey(session, state.picker, key);
  else BINDINGS.find(({ keys, when }) => keys.includes(key) && (when?.(state) ?? true))?.act(session, key);
}

/** Pasted text goes into a field that takes text. It is never taken for keys, which could stop a job. */
export function paste(session: Session, text: string): void {
  const { prompt, picker } = session.store.state;
  if (!prompt && picker && pastePath(session, picker, printable(text.trim()))) return;
  if (prompt ? prompt.kind !== "filter" && !("text" in prompt) : !(picker && pickerTakesText(picker))) return;
  for (const character of printable(text.trim()).slice(0, 200)) press(session, character);
}
