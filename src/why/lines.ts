// Cuts a log into lines. A progress bar ends its own with a carriage return.

/** A line that is longer than this is read as several. */
const MAX_LINE_LENGTH = 64_000;
/** What is quoted of a line. */
const MAX_QUOTE_LENGTH = 400;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const ESCAPES = /\x1b(?:\[[0-?]{0,40}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))|[\x08\0]+/g;

/** Without colours, cursor movements and backspaces, and the hard spaces of a paste from a web page. */
export const plain = (line: string): string => line.replace(ESCAPES, "").replaceAll("\u00a0", " ");

export function shortened(line: string, length: number = MAX_QUOTE_LENGTH): string {
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}

/** Where the line that holds `at` starts, or else `least`. */
export function lineStart(text: string, at: number, least = 0): number {
  let start = at;
  for (let code = text.charCodeAt(start - 1); start > least && code !== 10 && code !== 13; )
    code = text.charCodeAt(--start - 1);
  return start;
}

const LINE_END = /[\r\n]/g;

export function lineEnd(text: string, at: number): number {
  LINE_END.lastIndex = at;
  return LINE_END.test(text) ? LINE_END.lastIndex - 1 : text.length;
}

/** Holds back the start of a line until its end has come. */
export class WholeLines {
  rest = "";

  take(piece: string): string {
    const text = this.rest + piece;
    let end = 1 + Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r"));
    // What is kept back may be the start of a message.
    if (text.length - end > MAX_LINE_LENGTH) end = text.length - 1000;
    this.rest = text.slice(end);
    return text.slice(0, end);
  }
}
