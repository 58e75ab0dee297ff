// A check's verdict in one line.
import type { CheckedDevice, CheckReport, CheckState, Finding, Verdict } from "../core/check.ts";
import { joined, plural } from "../core/strings.ts";
import type { Tone } from "./facts.ts";

export const VERDICT_TONE: Record<Verdict, Tone> = { pass: "good", warn: "warn", fail: "bad", "not-judged": "muted" };

export const WORST_FIRST: readonly Verdict[] = ["fail", "warn", "not-judged", "pass"];

export const word = (verdict: Verdict): string => verdict.replace("-", " ");

export const rulesWith = (findings: readonly Finding[], verdict: Verdict): string[] => [
  ...new Set(findings.flatMap((each) => (each.verdict === verdict ? each.rule : []))),
];

type Numbered = Pick<CheckedDevice, "index" | "identity">;

/** A kernel log knows a card only by its address. */
export const gpuNumber = ({ index, identity }: Numbered): string => String(index ?? identity?.pciAddress ?? "?");

export function gpuList(devices: readonly Numbered[]): string {
  return devices.map((device) => `GPU ${gpuNumber(device)}`).join(", ");
}

function badGpus({ devices }: CheckReport, verdict: Verdict, label: string): string | false {
  const bad = devices.filter((device) => device.verdict === verdict);
  const findings = bad.flatMap((device) => device.findings);
  return bad.length > 0 && `${label}: ${gpuList(bad)} (${rulesWith(findings, verdict).join(", ")}).`;
}

function notJudged({ verdict, devices, findings, passive }: CheckReport): string | false {
  const whole = devices.filter((device) => device.verdict === "not-judged");
  const rest = devices.filter((device) => !whole.includes(device));
  const lacking = rulesWith(
    rest.flatMap((device) => device.findings),
    "not-judged",
  ).map((rule) => {
    const some = rest.filter((device) => rulesWith(device.findings, "not-judged").includes(rule));
    return some.length === devices.length ? rule : `${rule} (${gpuList(some)})`;
  });
  const all = [
    ...(whole.length > 0 ? [gpuList(whole)] : []),
    ...(passive && devices.length > 0 ? ["speed", "right answers"] : []),
    ...lacking,
    ...(devices.length > 0 || verdict !== "not-judged" ? rulesWith(findings, "not-judged") : []),
  ];
  return all.length > 0 && `Not judged: ${[...new Set(all)].join(", ")}.`;
}

export function verdictLine(report: CheckReport): { text: string; tone: Tone } {
  const { verdict, devices, findings, quick, passive } = report;
  const counts = WORST_FIRST.map((each) => {
    const count = devices.filter((device) => device.verdict === each).length;
    return count > 0 && `${count} ${word(each)}`;
  });
  const decides =
    verdict !== "pass" && (verdict !== "not-judged" || !devices.some((device) => device.verdict === verdict));
  const parts = [
    `Check: ${word(verdict).toUpperCase()}.`,
    devices.length === 0 ? "No GPU was checked." : `${plural(devices.length, "GPU")}: ${joined(counts)}.`,
    passive && "Passive: nothing was loaded.",
    quick && devices.length > 0 && "Quick check: no card had time to heat up.",
    badGpus(report, "fail", "Failed"),
    badGpus(report, "warn", "Warned"),
    decides && findings.find((finding) => finding.verdict === verdict)?.message,
    notJudged(report),
  ];
  return { text: joined(parts, " "), tone: VERDICT_TONE[verdict] };
}

/** How far it has come, or how it ended. */
export function checkHeadline(state: CheckState): { text: string; tone: Tone } {
  if (state.status === "finished") return verdictLine(state.report);
  return { text: `Checking: ${state.activity}, ${Math.round(100 * state.fraction)}%`, tone: "muted" };
}

/** The last line of `doctor`. */
export function doctorLine(verdict: Verdict, findings: readonly Finding[]): { text: string; tone: Tone } {
  const listed = (label: string, each: Verdict): string | false =>
    rulesWith(findings, each).length > 0 && `${label}: ${rulesWith(findings, each).join(", ")}.`;
  const parts = [listed("Failed", "fail"), listed("Warned", "warn"), listed("Not judged", "not-judged")];
  return { text: joined([`Doctor: ${word(verdict).toUpperCase()}.`, ...parts], " "), tone: VERDICT_TONE[verdict] };
}
