// A check in words, for the CLI and the TUI alike.
import type { CheckedDevice, CheckReport, CheckState, Finding, Verdict } from "../core/check.ts";
import { shortName } from "../core/device.ts";
import { joined, plural } from "../core/strings.ts";
import type { Fact, Tone } from "./facts.ts";

export const VERDICT_TONE: Record<Verdict, Tone> = { pass: "good", warn: "warn", fail: "bad", "not-judged": "muted" };

export const WORST_FIRST: readonly Verdict[] = ["fail", "warn", "not-judged", "pass"];

export const word = (verdict: Verdict): string => verdict.replace("-", " ");

export interface CheckSection {
  title: string;
  tone: Tone;
  facts: Fact[];
}

/** One line: how far it has come, or how it ended. */
export function checkHeadline(state: CheckState): { text: string; tone: Tone } {
  if (state.status === "running") {
    return { text: `Checking: ${state.activity}, ${Math.round(100 * state.fraction)}%`, tone: "muted" };
  }
  const { verdict, devices, findings, quick } = state.report;
  const counts = WORST_FIRST.map((each) => {
    const count = devices.filter((device) => device.verdict === each).length;
    return count > 0 && `${count} ${word(each)}`;
  });
  const machine = findings.filter((finding) => finding.verdict === verdict && verdict !== "pass");
  const gpus = devices.length === 0 ? "No GPU was checked." : `${plural(devices.length, "GPU")}: ${joined(counts)}.`;
  const text = joined(
    [`${quick ? "Quick check" : "Check"}: ${word(verdict).toUpperCase()}.`, gpus, machine[0]?.message],
    " ",
  );
  return { text, tone: VERDICT_TONE[verdict] };
}

function findingFacts(findings: readonly Finding[]): Fact[] {
  return findings
    .toSorted((a, b) => WORST_FIRST.indexOf(a.verdict) - WORST_FIRST.indexOf(b.verdict))
    .flatMap(({ rule, verdict, message, advice }): Fact[] => [
      {
        label: `${word(verdict)}: ${rule}`,
        value: message,
        tone: verdict === "pass" ? undefined : VERDICT_TONE[verdict],
      },
      ...(advice ? [{ label: "", value: advice }] : []),
    ]);
}

function deviceSection({ index, name, verdict, findings }: CheckedDevice): CheckSection {
  const title = `GPU ${index ?? "?"} (${shortName(name)}): ${word(verdict)}`;
  return { title, tone: VERDICT_TONE[verdict], facts: findingFacts(findings) };
}

/** The machine's findings and then each GPU's, the worst first within each. */
export function checkSections({ findings, devices }: CheckReport): CheckSection[] {
  const worst = WORST_FIRST.find((verdict) => findings.some((finding) => finding.verdict === verdict));
  const machine = worst ? [{ title: "This machine", tone: VERDICT_TONE[worst], facts: findingFacts(findings) }] : [];
  return [...machine, ...devices.map(deviceSection)];
}
