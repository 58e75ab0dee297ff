import type { Key } from "ink";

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
  ["delete", "backspace"],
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
  const named = NAMED.find(([flag]) => key[flag])?.[1];
  if (named) return key.meta && named === "enter" ? ["escape", named] : [named];
  if (key.ctrl) return [`ctrl-${input}`];
  return [...(key.meta ? ["escape"] : []), ...[...input].map(nameOf)];
}

const MAX_TEXT = 200;
/** Of a command or a path. */
export const MAX_LINE = 4096;

/** A line of text after a key, or null when the key does not edit. */
export function edited(text: string, key: string, limit: number = MAX_TEXT): string | null {
  if (key === "backspace") return [...text].slice(0, -1).join("");
  if (key === "ctrl-u") return "";
  return [...key].length === 1 ? (text + key).slice(0, limit) : null;
}

/** The item `steps` from `current`, going round at the ends. */
export function cycled<T>(items: readonly T[], current: T, steps: number): T {
  return items[(Math.max(items.indexOf(current), steps > 0 ? -1 : 0) + steps + items.length) % items.length] ?? current;
}
