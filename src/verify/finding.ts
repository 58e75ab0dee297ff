import type { ProgramOutput } from "./context.ts";

/** `skipped` cannot be done on this machine. `not-run` did not fit in the time. Neither is a pass. */
export type Status = "pass" | "fail" | "skipped" | "not-run";

export interface Finding {
  status: Status;
  detail: string;
  /** A workload ran on a real GPU and gave the right answer. */
  provesGpu?: boolean;
  /** A table for the report, with its headings first. */
  table?: string[][];
}

export interface Step {
  section: "Readings" | "Health" | "Hardware" | "Beside PyTorch" | "Workloads";
  name: string;
  run(): Promise<Finding>;
}

export interface Entry extends Finding, Pick<Step, "section" | "name"> {
  seconds: number;
  /** Every program that it ran, with all that each printed. */
  raw: ProgramOutput[];
}

export interface Conclusion {
  verdict: "pass" | "partial" | "fail" | "not-judged";
  message: string;
}

export function conclude(entries: readonly Entry[], whyNoGpu: string | null): Conclusion {
  const count = (status: Status): number => entries.filter((entry) => entry.status === status).length;
  const tally = `${count("pass")} passed, ${count("fail")} failed, ${count("skipped")} skipped, ${count("not-run")} not run.`;
  if (count("fail") > 0) return { verdict: "fail", message: `Failed: ${tally}` };
  if (!entries.some(({ provesGpu }) => provesGpu)) {
    const message = whyNoGpu === null ? "No work was verified on a GPU." : `Nothing was verified on a GPU. ${whyNoGpu}`;
    return { verdict: "not-judged", message: entries.length > 0 ? `${message} ${tally}` : message };
  }
  if (count("pass") === entries.length) return { verdict: "pass", message: `Verified: ${tally}` };
  return { verdict: "partial", message: `Verified in part: ${tally}` };
}
