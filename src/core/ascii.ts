/** As the C library decides it: the first of these variables that is set names the locale. */
export function terminalHasUnicode(env: Record<string, string | undefined>): boolean {
  return /utf-?8/i.test(env.LC_ALL || env.LC_CTYPE || env.LANG || "");
}

/** Each stands in for the characters beside it, and is as wide, so columns stay aligned. */
const STAND_INS: Record<string, string> = {
  "-": "─·–╶╴",
  "|": "│╵",
  "+": "╭╮╰╯┼✓",
  "[": "├",
  "]": "┤",
  ">": "›▶→",
  "<": "‹←",
  "^": "↑▲",
  v: "↓▼",
  x: "×✗■",
  u: "µ",
  "~": "±…",
  " ": "°",
};

const TO_ASCII = new Map(
  Object.entries(STAND_INS).flatMap(([plain, fancy]) => [...fancy].map((one) => [one, plain] as const)),
);

/** For a terminal without UTF-8. What has no stand-in becomes `?`. */
export function ascii(text: string): string {
  return text.replace(/[^\0-~]/gu, (character) => TO_ASCII.get(character) ?? "?");
}
