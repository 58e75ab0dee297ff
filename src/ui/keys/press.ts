import { EXIT } from "../../core/errors.ts";
import { printable } from "../../core/strings.ts";
import { pastePath, pickerKey, pickerTakesText } from "../picker/keys.ts";
import { BINDINGS } from "./bindings.ts";
import { MAX_LINE } from "./key.ts";
import { inserted } from "./line-editing.ts";
import { answerPrompt } from "./prompts.ts";
import type { Session } from "./session.ts";

export function press(session: Session, key: string): void {
  session.jobs?.pollIfNeverPolled();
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
  if (prompt && "text" in prompt) {
    const pasted = text.trim().replace(/\\\r?\n|\\\r|\t/g, " ");
    const line = inserted({ text: prompt.text, behind: prompt.behind ?? 0 }, pasted).text;
    // A part of a command, or one whose lines were run together, would do something else.
    const fits = line.length <= MAX_LINE && printable(line) === line;
    const problem = `Nothing was pasted: this takes one line of up to ${MAX_LINE} characters.`;
    session.store.set({ prompt: fits ? { ...prompt, text: line } : { ...prompt, problem } });
    return;
  }
  if (prompt ? prompt.kind !== "filter" : !(picker && pickerTakesText(picker))) return;
  for (const character of printable(text.trim()).slice(0, 200)) press(session, character);
}
