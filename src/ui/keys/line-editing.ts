// Editing one line with readline's keys.

/** `behind` is how many characters follow the cursor. */
export interface EditedLine {
  text: string;
  behind: number;
}

const WORD_BEFORE = /\S*\s*$/u;
const WORD_AFTER = /^\s*\S*/u;
const [LAST, FIRST] = [/.?$/su, /^.?/su];

type Halves = [before: string, after: string];

const back =
  (what: RegExp) =>
  ([before, after]: Halves): Halves => [before.replace(what, ""), (what.exec(before)?.[0] ?? "") + after];
const forward =
  (what: RegExp) =>
  ([before, after]: Halves): Halves => [before + (what.exec(after)?.[0] ?? ""), after.replace(what, "")];

const EDITS: [keys: string[], edit: (halves: Halves) => Halves][] = [
  [["left", "ctrl-b"], back(LAST)],
  [["right", "ctrl-f"], forward(FIRST)],
  [["word-left"], back(WORD_BEFORE)],
  [["word-right"], forward(WORD_AFTER)],
  [["home", "ctrl-a"], ([before, after]) => ["", before + after]],
  [["end", "ctrl-e"], ([before, after]) => [before + after, ""]],
  [["backspace", "ctrl-h"], ([before, after]) => [before.replace(LAST, ""), after]],
  [["delete", "ctrl-d"], ([before, after]) => [before, after.replace(FIRST, "")]],
  [["ctrl-w"], ([before, after]) => [before.replace(WORD_BEFORE, ""), after]],
  [["ctrl-u"], ([, after]) => ["", after]],
  [["ctrl-k"], ([before]) => [before, ""]],
];

function halves({ text, behind }: EditedLine): Halves {
  const at = Math.max(0, text.length - behind);
  return [text.slice(0, at), text.slice(at)];
}

export function inserted(line: EditedLine, text: string): EditedLine {
  const [before, after] = halves(line);
  return { text: before + text + after, behind: after.length };
}

/** Null when the key does not edit. */
export function editLine(line: EditedLine, key: string, limit: number): EditedLine | null {
  if ([...key].length === 1) return line.text.length < limit ? inserted(line, key) : line;
  const [before, after] = EDITS.find(([keys]) => keys.includes(key))?.[1](halves(line)) ?? [];
  return before === undefined || after === undefined ? null : { text: before + after, behind: after.length };
}

/** Stands before the character that the cursor is on, for the foot of the screen to show. */
export const CURSOR = "\uE000";

/** Of a line that is longer than `columns`, the part around the cursor. */
export function withCursor(line: EditedLine, columns: number): string {
  const [before, after] = halves(line);
  const rest = after.length > columns / 2 ? `${after.slice(0, columns / 2)}…` : after;
  const room = columns - rest.length;
  return (before.length > room ? `…${before.slice(-room)}` : before) + (after ? CURSOR + rest : "_");
}
