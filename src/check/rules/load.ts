// How a card bears its load: throttling, clock, power and heat.

import { median } from "simple-statistics";
import type { Finding } from "../../core/check.ts";
import { finding, note } from "../../core/finding.ts";
import { largest } from "../../core/nullable-math.ts";
import type { Gpu } from "../../core/reading.ts";
import { explainThrottles } from "../../core/throttle.ts";
import { formatWhole } from "../../core/units.ts";
import { restoreLimit } from "../../text/gpu-state.ts";
import { type CardRule, type CheckedGpu, type Sample, savesPower } from "../evidence.ts";
import { COOLING } from "./advice.ts";
import type { Limits } from "./settings.ts";

const FAILING_THROTTLES = ["hw-slowdown", "hw-thermal", "power-brake"];
const THERMAL_THROTTLES = ["sw-thermal", "hw-thermal"];
/** Healthy cards set a thermal bit for up to a second, even when cold. Readings come twice a second. */
const BLIP = { readings: 3, share: 0.1, longestRun: 10 };
/** Of the highest clock. A healthy T4 at its power cap runs at about 45%, and a card that is stuck at its lowest under 20%. */
const CLOCK = { collapsedPercent: 25, lowPercent: 45 };
const BUSY_PERCENT = 90;
/** For a card that does not give its limits. */
const ASSUMED_CELSIUS = { stop: 90, passive: 95, nvidiaMemory: 95, otherMemory: 105 };
/** Cards that give a margin slow down this far above their highest operating temperature. */
const SLOWDOWN_ABOVE_OPERATING = 2;

/** The reasons for lower clocks that were more than a blip, and those that were not. Null when none was read. */
function reasonsOf({ samples, results }: CheckedGpu): { lasting: string[]; blips: string[] } | null {
  const lists = samples.flatMap(({ throttleReasons }) => (throttleReasons ? [throttleReasons] : []));
  if (lists.length === 0) {
    const seen = results.compute?.telemetry?.throttleReasons;
    return seen ? { lasting: seen, blips: [] } : null;
  }
  const lasts = (reason: string): boolean => {
    const marks = lists.map((list) => Number(list.includes(reason))).join("");
    const count = marks.replaceAll("0", "").length;
    const often = count > BLIP.readings && count >= BLIP.share * lists.length;
    return often || count === lists.length || marks.includes("1".repeat(BLIP.longestRun));
  };
  const seen = [...new Set(lists.flat())];
  return { lasting: seen.filter(lasts), blips: seen.filter((reason) => !lasts(reason)) };
}

const isFault = (reason: string): boolean => FAILING_THROTTLES.includes(reason) || reason === "sw-thermal";

export const throttling: CardRule = (card, { check }) => {
  const reasons = reasonsOf(card);
  const when = check.passive ? "When it was read" : "Under load";
  if (!reasons) return [finding("throttling", "not-judged", "Its reasons for lower clocks were not read.")];
  const { lasting, blips } = reasons;
  const faults = lasting.filter(isFault);
  if (faults.length > 0) {
    // One reading cannot tell a fault from a blip, but the power brake is a wire that the machine itself pulls.
    const sure =
      (card.samples.length !== 1 || faults.includes("power-brake")) &&
      faults.some((reason) => FAILING_THROTTLES.includes(reason));
    const message = `${when} it was held back by ${lasting.join(", ")}, and only the power cap is expected.`;
    return [finding("throttling", sure ? "fail" : "warn", message, explainThrottles(faults)[0]?.advice)];
  }
  if (blips.some(isFault))
    return [note("throttling", `It showed ${blips.filter(isFault).join(", ")} for a moment, as healthy cards do.`)];
  const held =
    lasting.length > 0 ? `it was held back by ${lasting.join(", ")}, none of which is a fault` : "nothing held it back";
  return [finding("throttling", "pass", `${when} ${held}.`)];
};

export function usualClockMhz(samples: readonly Sample[]): number | null {
  const clocks = samples.flatMap(({ clockMhz }) => clockMhz ?? []);
  return clocks.length === 0 ? null : median(clocks);
}

export const clock: CardRule = (card, { check }) => {
  const { gpu, samples } = card;
  const busy = samples.filter(({ gpuPercent }) => (gpuPercent ?? 0) >= BUSY_PERCENT);
  // Someone else's load may be a light one, however busy it keeps the card.
  if (check.passive && (busy.length === 0 || savesPower(gpu))) return [];
  const mhz = usualClockMhz(busy.length > 0 ? busy : samples) ?? card.results.compute?.telemetry?.meanClockMhz ?? null;
  if (mhz === null || !gpu.maxClockMhz) return [finding("clock", "not-judged", "Its clock was not read under load.")];
  const percent = (100 * mhz) / gpu.maxClockMhz;
  const reasons = reasonsOf(card)?.lasting;
  const capped = reasons === undefined || reasons.join() === "power-cap";
  const verdict = percent < CLOCK.collapsedPercent ? "fail" : percent < CLOCK.lowPercent && !capped ? "warn" : "pass";
  const [cause] = explainThrottles(reasons ?? []);
  const stuck = `The clock may be locked, which \`sudo nvidia-smi -i ${gpu.index} -rgc\` undoes. If not, reset the GPU.`;
  const starved = "No healthy card's power cap takes it this low. Check its power limit and cables, then reset it.";
  const why = cause ? `, held back by ${cause.reason}` : verdict === "pass" ? "" : ", and the driver gives no reason";
  const message = `${formatWhole(mhz, " MHz")} under load, ${Math.round(percent)}% of its highest${why}.`;
  return [finding("clock", verdict, message, cause?.reason === "power-cap" ? starved : (cause?.advice ?? stuck))];
};

export const power: CardRule = ({ gpu, results }) => {
  const { powerLimitWatts: limit, powerDefaultLimitWatts: usual } = gpu;
  if (limit === null || usual === null) return [finding("power", "not-judged", "Its power limits are unknown.")];
  const reached = results.compute?.telemetry?.maxPowerWatts ?? null;
  const drew = reached === null ? "It has" : `It drew up to ${formatWhole(reached, " W")}, with`;
  return [
    finding(
      "power",
      Math.round(limit) < Math.round(usual) ? "warn" : "pass",
      `${drew} a limit of ${formatWhole(limit, " W")}; the default is ${formatWhole(usual, " W")}.`,
      `Someone lowered the limit, which costs speed. ${restoreLimit(gpu, usual)}`,
    ),
  ];
};

function ownLimitCelsius({ slowdownTemperatureCelsius, details }: Gpu, { stopCelsius }: Limits): number | null {
  const operating = details?.maxOperatingCelsius ?? null;
  return (
    stopCelsius ?? slowdownTemperatureCelsius ?? (operating === null ? null : operating + SLOWDOWN_ABOVE_OPERATING)
  );
}

/** Where a burn is ended: the user's limit, or else the card's own. */
export const stopCelsiusOf = (gpu: Gpu, limits: Limits): number =>
  Math.min(120, Math.round(ownLimitCelsius(gpu, limits) ?? ASSUMED_CELSIUS.stop));

/** Also from before and after the timed part, since a burn that is too hot is ended wherever it is. */
export function hottest(
  { samples, results }: CheckedGpu,
  reading: "temperatureCelsius" | "memoryTemperatureCelsius",
): number | null {
  const all = Object.values(results);
  const summed = reading === "temperatureCelsius" ? all.map(({ telemetry }) => telemetry?.maxTemperatureCelsius) : [];
  return largest([
    ...[...samples, ...all.flatMap(({ detail }) => detail.timeline)].map((each) => each[reading]),
    ...summed,
  ]);
}

export const temperature: CardRule = (card, { check }): Finding[] => {
  const { gpu, results } = card;
  const celsius = hottest(card, "temperatureCelsius");
  if (celsius === null) {
    const saidToBeHot =
      Object.values(results).some(({ problem }) => problem === "too-hot") ||
      reasonsOf(card)?.lasting.some((reason) => THERMAL_THROTTLES.includes(reason));
    return saidToBeHot ? [] : [finding("temperature", "not-judged", "Its temperature was not read.")];
  }
  const guessed = check.passive && ownLimitCelsius(gpu, check.rules.limits) === null;
  const limit = guessed ? ASSUMED_CELSIUS.passive : stopCelsiusOf(gpu, check.rules.limits);
  const operating = gpu.details?.maxOperatingCelsius ?? limit;
  const verdict = celsius >= limit ? (guessed ? "warn" : "fail") : celsius > operating ? "warn" : "pass";
  const expected = verdict === "warn" && !guessed ? `it is rated for ${operating}°C` : `under ${limit}°C is expected`;
  return [
    finding(
      "temperature",
      verdict,
      `Up to ${formatWhole(celsius, "°C")}${check.passive ? "" : " under load"}; ${expected}.`,
      COOLING,
    ),
  ];
};

/** Most cards with GDDR have no such sensor, so nothing is said without one. */
export const memoryTemperature: CardRule = (card) => {
  const celsius = hottest(card, "memoryTemperatureCelsius");
  if (celsius === null) return [];
  const own = card.gpu.details?.maxMemoryCelsius ?? null;
  const limit = own ?? ASSUMED_CELSIUS[card.gpu.vendor === "nvidia" ? "nvidiaMemory" : "otherMemory"];
  const verdict = celsius <= limit ? "pass" : own === null ? "warn" : "fail";
  return [
    finding(
      "memory-temperature",
      verdict,
      `Its memory reached ${formatWhole(celsius, "°C")}; up to ${limit}°C is expected.`,
      COOLING,
    ),
  ];
};
