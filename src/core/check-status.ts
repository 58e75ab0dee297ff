import type { Verdict } from "./check.ts";
import { EXIT } from "./errors.ts";

/** The exit status that a check's verdict gives. */
export const EXIT_FOR: Record<Verdict, number> = {
  pass: EXIT.done,
  warn: EXIT.done,
  fail: EXIT.failed,
  "not-judged": EXIT.nothingRan,
};
