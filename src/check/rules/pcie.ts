// The link between a card and the host.

import type { Finding } from "../../core/check.ts";
import { countOf, type FaultRecord, type LogEvent, sinceBoot, slotOf } from "../../core/fault-record.ts";
import { finding, note } from "../../core/finding.ts";
import { isGrace } from "../../core/in-use.ts";
import { largest } from "../../core/nullable-math.ts";
import { linkBytesPerSecond } from "../../core/pcie.ts";
import type { Gpu } from "../../core/reading.ts";
import { plural } from "../../core/strings.ts";
import { formatRate } from "../../core/units.ts";
import { type CardRule, type CheckedGpu, rise, savesPower, verifiedRate, whyNotComparable } from "../evidence.ts";
import { RESEAT } from "./advice.ts";
import { againstBaseline, rateText } from "./speed.ts";

/** A third of cloud machines give a card eight of its sixteen lanes. None that was captured gives it four. */
const NARROW_LANES = 4;
/** `rise` is DCGM's limit on replays in one test. Healthy H100s have some hundreds on record. */
const RETRIES = { rise: 80, ever: 10_000 };

/** Grace superchips move data over NVLink-C2C, and shared memory moves none. Their PCIe readings are placeholders. */
const hasPcie = ({ gpu }: CheckedGpu): boolean => !gpu.memoryShared && !isGrace(gpu);

export interface Link {
  generation: number | null;
  maxGeneration: number | null;
  width: number | null;
  maxWidth: number | null;
}

/** The best that the link was seen to be. An idle card lowers it, so a check that loads counts only readings from then. */
export function linkOf(card: CheckedGpu, passive: boolean): Link {
  const seen = !hasPcie(card)
    ? []
    : passive
      ? [card.before.pcie, card.gpu.pcie]
      : Object.values(card.results).map(({ telemetry }) => telemetry?.pcie);
  const best = (field: keyof Link): number | null => largest(seen.map((link) => link?.[field])) || null;
  const link = {
    generation: best("generation"),
    maxGeneration: best("maxGeneration"),
    width: best("width"),
    maxWidth: best("maxWidth"),
  };
  // A reading may be from just before the link woke, and no copy is faster than its link.
  const fastest = largest([verifiedRate(card.results["to-device"]), verifiedRate(card.results["to-host"])]) ?? 0;
  while (
    link.generation &&
    link.generation < (link.maxGeneration ?? 0) &&
    fastest > (linkBytesPerSecond(link.generation, link.width) ?? fastest)
  )
    link.generation++;
  return link;
}

export const pcieLink: CardRule = (card, { gpus, check: { passive } }) => {
  if (!hasPcie(card)) return [];
  const { generation, maxGeneration, width, maxWidth } = linkOf(card, passive);
  if (!width || !maxWidth)
    return [finding("pcie-link", "not-judged", `The link was not read${passive ? "" : " under load"}.`)];
  const mode = (gen: number | null, lanes: number): string => `${gen ? `Gen${gen} ` : ""}x${lanes}`;
  const message = `${mode(generation, width)} ${passive ? "now" : "under load"}; the card and slot can do ${mode(maxGeneration, maxWidth)}`;
  const slowed = generation !== null && generation < (maxGeneration ?? 0);
  if (passive && slowed && width < maxWidth && savesPower(card.gpu))
    return [finding("pcie-link", "not-judged", `${message}. It may only be idle.`)];
  const widest =
    largest(gpus.filter(({ gpu }) => gpu.name === card.gpu.name).map((other) => linkOf(other, passive).width)) ?? width;
  if (width < widest) return [finding("pcie-link", "warn", `${message}, and like cards here have x${widest}.`, RESEAT)];
  if ((slowed && !passive) || (width < maxWidth && width <= NARROW_LANES))
    return [finding("pcie-link", "warn", `${message}.`, RESEAT)];
  return [
    width < maxWidth
      ? note("pcie-link", `It has ${width} of its ${maxWidth} lanes, which is ordinary in clouds.`)
      : finding("pcie-link", "pass", `${message}.`),
  ];
};

export function transferSpeed(stage: "to-device" | "to-host"): CardRule {
  return (card, { check }) => {
    const result = card.results[stage];
    const rate = verifiedRate(result);
    if (!result || rate === null || card.gpu.memoryShared) return [];
    const [rule, measured] = [`${stage}-speed`, rateText(result, rate)];
    const unfair = whyNotComparable(card, result);
    if (unfair) return [finding(rule, "not-judged", `${measured}, but ${unfair}.`)];
    const baseline = againstBaseline(stage, result, rate, check);
    const link = linkOf(card, false);
    const { pcie } = card.gpu;
    const raw = hasPcie(card) && linkBytesPerSecond(link.generation ?? pcie?.maxGeneration, link.width ?? pcie?.width);
    if (!raw || result.params.memory !== "pinned") {
      const why = raw ? "pageable memory does not fill a link" : "the link's rate is unknown";
      return [finding(rule, "not-judged", `${measured}; ${why}.`), ...baseline];
    }
    const least = check.rules.limits.transferWarnPercent;
    const message = `${measured} alone, of the link's ${formatRate(raw, "B/s")}; at least ${least}% is expected.`;
    const advice =
      "A slow link further up, a far NUMA node or an IOMMU can do this. `nvidia-smi topo -m` shows the path.";
    return [finding(rule, (100 * rate) / raw < least ? "warn" : "pass", message, advice), ...baseline];
  };
}

/** Healthy cards share uplinks, down to a fifth of a link each, so this is only reported. */
export const transfersAtOnce: CardRule = ({ results }) => {
  const rate = verifiedRate(results["all-to-device"]);
  return rate === null
    ? []
    : [
        finding(
          "all-to-device",
          "pass",
          `${formatRate(rate, "B/s")} with all GPUs copying at once, which is not judged.`,
        ),
      ];
};

function retries(
  rule: string,
  what: string,
  before: number | null | undefined,
  now: number | null | undefined,
): Finding[] {
  if (now === null || now === undefined) return [];
  const risen = rise(before, now);
  if (risen >= RETRIES.rise)
    return [
      finding(rule, "warn", `${plural(risen, what)} during the check; under ${RETRIES.rise} is expected.`, RESEAT),
    ];
  return [
    finding(
      rule,
      now >= RETRIES.ever ? "warn" : "pass",
      `${plural(now, what)} on record; under ${RETRIES.ever} is expected.`,
      RESEAT,
    ),
  ];
}

export const pcieReplays: CardRule = ({ gpu, before }) =>
  retries("pcie-replays", "PCIe replay", before.pcie?.replays, gpu.pcie?.replays);

/** Any function of the card shares its link. The port above it shares none with the ports beside that. */
export function isOnLink({ address }: LogEvent, { pciAddress }: Gpu, record: FaultRecord | null): boolean {
  return slotOf(address) === slotOf(pciAddress) || address === record?.pcieErrors[pciAddress ?? ""]?.upstream;
}

export const pcieErrors: CardRule = ({ gpu }, { record, check }) => {
  const [before, counts] = [check.recordBefore, record].map((each) => each?.pcieErrors[gpu.pciAddress ?? ""]);
  const logged = sinceBoot(record?.log ?? []).filter((event) => event.kind === "pcie" && isOnLink(event, gpu, record));
  // The log leaves out repeats, so the counters are taken where they have more.
  const total = (severity: string, counted?: number | null): number =>
    Math.max(counted ?? 0, countOf(logged.filter((event) => event.severity === severity)));
  const [fatal, nonFatal, corrected] = [
    total("fatal", counts?.fatal),
    total("non-fatal", counts?.nonFatal),
    total("corrected", counts?.corrected),
  ];
  if (fatal > 0)
    return [finding("pcie-errors", "fail", `${plural(fatal, "fatal PCIe error")} on its link since boot.`, RESEAT)];
  if (nonFatal > 0)
    return [
      finding("pcie-errors", "warn", `${plural(nonFatal, "uncorrectable PCIe error")} on its link since boot.`, RESEAT),
    ];
  return retries("pcie-errors", "corrected PCIe error", before?.corrected, corrected || counts?.corrected);
};
