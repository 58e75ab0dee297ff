import { closest } from "fastest-levenshtein";

/** Outside text made safe for a terminal: control characters and direction overrides become `?`, line ends a space. */
export function printable(text: string): string {
  return text.replace(/[\t\n\r\u2028\u2029]+/g, " ").replace(/[\p{Cc}\p{Bidi_Control}]/gu, "?");
}

/** The part of an error message that offers the nearest valid choice. */
export function suggest(given: string, choices: readonly string[]): string {
  if (choices.length === 0) return "There are none to choose from.";
  const all = choices.length > 1 && choices.length <= 10 ? ` The choices are ${choices.join(", ")}.` : "";
  return `Did you mean "${closest(given.slice(0, 200), choices)}"?${all}`;
}

export function plural(count: number, noun: string, many = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : many}`;
}

/** JSON leaves C1 controls and direction overrides as they are, and a terminal would act on them. */
export function toJson(value: unknown, indent?: number): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, indent).replace(/[\u007f-\u009f\p{Bidi_Control}]/gu, escaped);
}

/** The parts that are there, as one line. */
export function joined(parts: readonly (string | false | null | undefined)[], separator = ", "): string {
  return parts.filter(Boolean).join(separator);
}

/** Text about a value, or null when the value is unknown. */
export function known<T>(value: T | null | undefined, describe: (value: T) => string): string | null {
  return value === null || value === undefined ? null : describe(value);
}
