// Speed against the card's yardstick, its siblings and the user's baseline.
import { median } from "simple-statistics";
import type { Finding, Verdict } from "../../core/check.ts";
import { finding } from "../../core/finding.ts";
import type { Result } from "../../core/result.ts";
import { plural } from "../../core/strings.ts";
import { formatRate } from "../../core/units.ts";
import { type Yardstick, yardstickFor } from "../../results/cards.ts";
import {
  baselineKey,
  type CardRule,
  type CheckedGpu,
  type Evidence,
  verifiedRate,
  whyNotComparable,
  workAndSetup,
} from "../evidence.ts";
import type { OpenCheck } from "../open-check.ts";
import type { Limits } from "./settings.ts";

/** The stages that measure the card itself, and not its links. */
export const SPEED_STAGES = ["compute", "memory"] as const;

type SpeedStage = (typeof SPEED_STAGES)[number];
/** Percentages of a yardstick, under which a speed warns and fails. */
type Band = readonly [warn: number, fail: number];

/** Short runs overstate what a card keeps up by as much as a sixth, and like cards differ too. */
const ESTIMATED: Band = [70, 55];
/**
 * Healthy cards reach from 38% of their arithmetic ceiling, and some models are cut down to a quarter of their kind, so
 * it is no ground for a failure. Copies reach from 73% of a memory bus.
 */
const CEILING: Record<SpeedStage, Band> = { compute: [12, 0], memory: [40, 10] };

const SLOW =
  "See its clock, throttling and power findings. If those pass, look for locked clocks (`nvidia-smi -q -d CLOCK`), then ask for another card.";

/** Rounded down, so that a figure under a limit is never shown as at it. */
const share = (percent: number): string => `${Math.floor(percent + 0.001)}%`;
const grade = (percent: number, [warn, fail]: Band): Verdict =>
  percent < fail ? "fail" : percent < warn ? "warn" : "pass";
const bandOf = ({ speedWarnPercent, speedFailPercent }: Limits): Band => [speedWarnPercent, speedFailPercent];

export function rateText(result: Result, rate: number): string {
  return formatRate(rate, result.headline === "flops" ? "FLOP/s" : "B/s");
}

const BASIS: Record<Yardstick["kind"], string> = {
  measured: "measured on this model",
  estimated: "estimated for this model",
  ceiling: "that its hardware could reach at most",
};

function whyNoYardstick({ engine, burn }: Result): string {
  if (burn?.kernel === "own") return "our own kernel does not reach a card's peak";
  return engine === "cuda" || engine === "torch"
    ? "there is no figure for this card, nor what it takes to work one out"
    : `${engine} does not reach a card's peak`;
}

function againstYardstick(
  stage: SpeedStage,
  { gpu }: CheckedGpu,
  result: Result,
  measured: string,
  { rules, cuda }: OpenCheck,
): Finding {
  const rule = `${stage}-speed`;
  const chip = {
    ...cuda[gpu.id],
    eccEnabled: gpu.ecc?.enabled,
    maxClockMhz: gpu.maxClockMhz,
    maxMemoryClockMhz: gpu.details?.maxMemoryClockMhz,
  };
  const yardstick = yardstickFor(result, chip, rules.cards);
  if (!yardstick)
    return finding(
      rule,
      "not-judged",
      `${measured}; ${whyNoYardstick(result)}.`,
      result.burn?.kernel === "own" ? null : cuda[gpu.id]?.lacks,
    );
  const { kind, perSecond } = yardstick;
  const given = bandOf(rules.limits);
  const [warn, fail] =
    kind === "measured"
      ? given
      : kind === "ceiling"
        ? CEILING[stage]
        : [Math.min(given[0], ESTIMATED[0]), Math.min(given[1], ESTIMATED[1])];
  // A lowered limit has a finding of its own, and costs at most its share of the speed.
  const powered = Math.min(1, (gpu.powerLimitWatts ?? 1) / (gpu.powerDefaultLimitWatts || gpu.powerLimitWatts || 1));
  const percent = (100 * (verifiedRate(result) ?? 0)) / perSecond;
  const message = `${measured}, ${share(percent)} of the ${rateText(result, perSecond)} ${BASIS[kind]}; at least ${warn}% is expected.`;
  return finding(rule, grade(percent, [warn, fail * (gpu.powerLimitWatts === null ? 1 : powered)]), message, SLOW);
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

function againstSiblings(stage: SpeedStage, card: CheckedGpu, result: Result, { gpus, check }: Evidence): Finding[] {
  const rates = gpus.flatMap((other) => {
    const theirs = other.results[stage];
    if (other === card || !theirs || other.gpu.name !== card.gpu.name || whyNotComparable(other, theirs)) return [];
    return workAndSetup(other, theirs) === workAndSetup(card, result) ? (verifiedRate(theirs) ?? []) : [];
  });
  return rates.length === 0
    ? []
    : [againstAlike(stage, "siblings", verifiedRate(result) ?? 0, rates, check.rules.limits)];
}

export function againstBaseline(
  stage: string,
  result: Result,
  rate: number,
  { baseline, rules }: OpenCheck,
): Finding[] {
  const saved = baseline[baselineKey(result)];
  if (saved === undefined) return [];
  const percent = (100 * rate) / saved;
  const message = `${share(percent)} of your baseline of ${rateText(result, saved)}; at least ${rules.limits.speedWarnPercent}% is expected.`;
  const advice =
    "Look at what changed since: the driver, the power limit, the cooling. If that was meant, use --save-baseline.";
  return [finding(`${stage}-baseline`, grade(percent, bandOf(rules.limits)), message, advice)];
}

export function cardSpeed(stage: SpeedStage): CardRule {
  return (card, evidence) => {
    const result = card.results[stage];
    const rate = verifiedRate(result);
    if (!result || rate === null) return [];
    const measured = rateText(result, rate) + (stage === "compute" ? ` in ${result.params.dtype}` : "");
    const unfair = whyNotComparable(card, result);
    if (unfair) return [finding(`${stage}-speed`, "not-judged", `${measured}, but ${unfair}.`)];
    return [
      againstYardstick(stage, card, result, measured, evidence.check),
      ...againstSiblings(stage, card, result, evidence),
      ...againstBaseline(stage, result, rate, evidence.check),
    ];
  };
}

export const tensorCores: CardRule = ({ gpu, results }, { check }) =>
  results.compute?.burn?.kernel === "own"
    ? [
        finding(
          "tensor-cores",
          "not-judged",
          "The tensor cores were not tested: that takes cuBLAS.",
          check.cuda[gpu.id]?.lacks,
        ),
      ]
    : [];
