// Speed against the card's reference, its siblings and the user's baseline.
import { median } from "simple-statistics";
import type { Finding, Verdict } from "../../core/check.ts";
import type { Result } from "../../core/result.ts";
import { plural } from "../../core/strings.ts";
import { formatRate } from "../../core/units.ts";
import { referenceFor } from "../../results/cards.ts";
import {
  baselineKey,
  type CheckedGpu,
  finding,
  kindOfWork,
  type Plan,
  type Stage,
  verifiedRate,
} from "../open-check.ts";
import type { Limits } from "./settings.ts";

/** The stages that measure the card itself, and not its links. */
export const SPEED_STAGES = ["compute", "memory"] as const;

type SpeedStage = (typeof SPEED_STAGES)[number];

const SLOW =
  "See its throttling and power findings. If those pass, look for locked clocks (`nvidia-smi -q -d CLOCK`), then ask for another card.";

/** Rounded down, so that a figure under a limit is never shown as at it. */
const share = (percent: number): string => `${Math.floor(percent + 0.001)}%`;

export function rateText(result: Result, rate: number): string {
  return formatRate(rate, result.headline === "flops" ? "FLOP/s" : "B/s");
}

/** Why this speed says nothing about the card, or null. */
export function whyNotComparable({ gpu, inUse }: CheckedGpu, result: Result): string | null {
  if (inUse !== undefined || result.telemetry?.otherProcesses) return "the GPU was shared with other work";
  return gpu.migInstances ? "it ran on one MIG instance" : null;
}

function grade(percent: number, { speedFailPercent, speedWarnPercent }: Limits): Verdict {
  return percent < speedFailPercent ? "fail" : percent < speedWarnPercent ? "warn" : "pass";
}

function againstReference(rule: string, result: Result, measured: string, { rules }: Plan): Finding {
  const reference = referenceFor(result, rules.cards);
  if (!reference) {
    const why =
      result.engine === "cuda" ? "there is no figure for this card" : `${result.engine} does not reach a card's peak`;
    return finding(
      rule,
      "not-judged",
      `${measured}; ${why}.`,
      result.warnings.find((text) => text.includes("cuda engine")),
    );
  }
  const against = `${measured}, ${share(reference.percent)} of the ${rateText(result, reference.perSecond)}`;
  if (reference.kind === "datasheet")
    return finding(rule, "not-judged", `${against} on its datasheet, which no card reaches.`);
  const expected = `at least ${rules.limits.speedWarnPercent}% is expected`;
  return finding(rule, grade(reference.percent, rules.limits), `${against} measured on this model; ${expected}.`, SLOW);
}

export type SiblingLimits = Pick<Limits, "siblingWarnPercent" | "siblingFailPercent">;

/** The median is of the others, so that of two cards the slow one is not half of its own yardstick. */
export function againstAlike(
  stage: SpeedStage,
  among: "siblings" | "fleet",
  rate: number,
  others: number[],
  limits: SiblingLimits,
): Finding {
  const usual = median(others);
  const percent = (100 * rate) / usual;
  const behind = 100 - percent;
  const verdict = behind > limits.siblingFailPercent ? "fail" : behind > limits.siblingWarnPercent ? "warn" : "pass";
  const cards = plural(others.length, "identical card") + (among === "fleet" ? " in the fleet" : "");
  const against = `the ${formatRate(usual, stage === "compute" ? "FLOP/s" : "B/s")} of ${cards}`;
  const message = `${share(percent)} of ${against}; at least ${100 - limits.siblingWarnPercent}% is expected.`;
  return finding(`${stage}-${among}`, verdict, message, SLOW);
}

function againstSiblings(
  stage: SpeedStage,
  subject: CheckedGpu,
  all: readonly CheckedGpu[],
  limits: Limits,
): Finding[] {
  const result = subject.results[stage] as Result;
  const rates = all.flatMap((other) => {
    const theirs = other.results[stage];
    if (other === subject || !theirs || other.gpu.name !== subject.gpu.name) return [];
    return kindOfWork(theirs) === kindOfWork(result) && !whyNotComparable(other, theirs)
      ? (verifiedRate(theirs) ?? [])
      : [];
  });
  return rates.length === 0 ? [] : [againstAlike(stage, "siblings", verifiedRate(result) ?? 0, rates, limits)];
}

export function againstBaseline(stage: Stage, result: Result, rate: number, { baseline, rules }: Plan): Finding[] {
  const saved = baseline[baselineKey(result)];
  if (saved === undefined) return [];
  const percent = (100 * rate) / saved;
  const message = `${share(percent)} of your baseline of ${rateText(result, saved)}; at least ${rules.limits.speedWarnPercent}% is expected.`;
  const advice =
    "Look at what changed since: the driver, the power limit, the cooling. If that was meant, use --save-baseline.";
  return [finding(`${stage}-baseline`, grade(percent, rules.limits), message, advice)];
}

export function speedFindings(subject: CheckedGpu, all: readonly CheckedGpu[], plan: Plan): Finding[] {
  return SPEED_STAGES.flatMap((stage) => {
    const result = subject.results[stage];
    const rate = verifiedRate(result);
    if (!result || rate === null) return [];
    const rule = `${stage}-speed`;
    const measured = rateText(result, rate) + (stage === "compute" ? ` in ${result.params.dtype}` : "");
    const unfair = whyNotComparable(subject, result);
    if (unfair) return [finding(rule, "not-judged", `${measured}, but ${unfair}.`)];
    return [
      againstReference(rule, result, measured, plan),
      ...againstSiblings(stage, subject, all, plan.rules.limits),
      ...againstBaseline(stage, result, rate, plan),
    ];
  });
}
