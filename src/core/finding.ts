// What the rules of `check` and `doctor` give.
import type { Finding, Verdict } from "./check.ts";

export function finding(rule: string, verdict: Verdict, message: string, advice: string | null = null): Finding {
  return { rule, verdict, message, advice: verdict === "pass" ? null : advice };
}

/** No fault, and still shown. */
export function note(rule: string, message: string, advice: string | null = null): Finding {
  return { rule, verdict: "pass", message, advice, note: true };
}
