import type { Key } from "ink";
import { editLine } from "./line-editing.ts";

const NAMED: [keyof Key, string][] = [
  ["upArrow", "up"],
  ["downArrow", "down"],
  ["leftArrow", "left"],
  ["rightArrow", "right"],
  ["pageUp", "pageup"],
  ["pageDown", "pagedown"],
  ["home", "home"],
  ["end", "end"],
  ["return", "enter"],
  ["escape", "escape"],
  ["backspace", "backspace"],
  ["delete", "delete"],
];

function nameOf(character: string): string {
  const special: Record<string, string> = { "\r": "enter", "\n": "enter", "\t": "tab" };
  const code = character.charCodeAt(0);
  return special[character] ?? (code < 32 ? `ctrl-${String.fromCharCode(code + 96)}` : character);
}

/**
 * The keys in one of Ink's events: a character as itself, any other by a name. Over a slow link several keys arrive
 * as one event, and a key straight after Esc arrives as if Alt were held.
 */
export function keysOf(input: string, key: Key): string[] {
  if (key.tab) return [key.shift ? "shift-tab" : "tab"];
  if ((key.ctrl || key.meta) && (key.leftArrow || key.rightArrow)) return [key.leftArrow ? "word-left" : "word-right"];
  const named = NAMED.find(([flag]) => key[flag])?.[1];
  if (named) return key.meta && named === "enter" ? ["escape", named] : [named];
  if (key.ctrl) return [`ctrl-${input}`];
  return [...(key.meta ? ["escape"] : []), ...[...input].map(nameOf)];
}

export const MAX_TEXT = 200;
/** Of a command or a path. */
export const MAX_LINE = 4096;

/** For a field of a form, whose arrows do something else, so that its cursor is always at the end. */
export function edited(text: string, key: string, limit: number = MAX_TEXT): string | null {
  const line = editLine({ text, behind: 0 }, key === "delete" ? "backspace" : key, limit);
  return line && (line.text !== text || /^(.|backspace|ctrl-[uw])$/u.test(key)) ? line.text : null;
}

/** The item `steps` from `current`, going round at the ends. */
export function cycled<T>(items: readonly T[], current: T, steps: number): T {
  return items[(Math.max(items.indexOf(current), steps > 0 ? -1 : 0) + steps + items.length) % items.length] ?? current;
}
