import { distance } from "fastest-levenshtein";

/** Outside text made safe for a terminal: control characters and direction overrides become `?`, line ends a space. */
export function printable(text: string): string {
  return text.replace(/[\t\n\r\u2028\u2029]+/g, " ").replace(/[\p{Cc}\p{Bidi_Control}]/gu, "?");
}

const MOST_CHOICES = { afterGuess: 10, alone: 40 };

/** Typing slips between two names, where swapped letters are one. A part of a name is as good as one slip. */
function slips(given: string, choice: string): number {
  const letters = (text: string): string => [...text].sort().join("");
  const edits = distance(given, choice);
  const isPart = Math.min(given.length, choice.length) >= 3 && (choice.includes(given) || given.includes(choice));
  if (isPart) return Math.min(edits, 1 + edits / 1000);
  return edits === 2 && letters(given) === letters(choice) ? 1 : edits;
}

/** The part of an error message that offers a valid choice, if one is near: a slip for each three letters. */
export function suggest(given: string, choices: readonly string[]): string {
  if (choices.length === 0) return "There are none to choose from.";
  const typed = given.slice(0, 200).toLowerCase();
  const [nearest] = choices
    .map((choice) => ({ choice, slips: slips(typed, choice.toLowerCase()) }))
    .filter((each) => Math.floor(each.slips) <= Math.max(1, typed.length / 3) && each.slips < typed.length)
    .sort((a, b) => a.slips - b.slips);
  const all = choices.length === 1 ? `The only choice is ${choices[0]}.` : `The choices are ${choices.join(", ")}.`;
  if (!nearest) return choices.length <= MOST_CHOICES.alone ? all : "None has a name like that.";
  return joined(
    [`Did you mean "${nearest.choice}"?`, choices.length > 1 && choices.length <= MOST_CHOICES.afterGuess && all],
    " ",
  );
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
