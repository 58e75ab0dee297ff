// PCIe, NVLink and the paths between GPUs.
import { median } from "simple-statistics";
import type { Finding } from "../../core/check.ts";
import { linkBytesPerSecond } from "../../core/pcie.ts";
import { plural } from "../../core/strings.ts";
import { formatRate } from "../../core/units.ts";
import { type CheckedGpu, finding, type Plan, verifiedRate } from "../open-check.ts";
import type { Limits } from "./settings.ts";
import { againstBaseline, rateText, whyNotComparable } from "./speed.ts";

/** An idle card lowers its link, so only readings from under load count. */
function pcieLink({ results }: CheckedGpu): Finding {
  const seen = Object.values(results).flatMap(
    (result) => (result.workload !== "peer-copy" && result.telemetry?.pcie) || [],
  );
  const [generation, maxGeneration, width, maxWidth] = (
    ["generation", "maxGeneration", "width", "maxWidth"] as const
  ).map((field) => Math.max(0, ...seen.map((link) => link[field] ?? 0)));
  if (!generation || !maxGeneration || !width || !maxWidth) {
    return finding("pcie-link", "not-judged", "The link was not read under load.");
  }
  return finding(
    "pcie-link",
    generation < maxGeneration || width < maxWidth ? "warn" : "pass",
    `Gen${generation} x${width} under load; the card and slot can do Gen${maxGeneration} x${maxWidth}.`,
    "The card or its riser may be badly seated, or the slot may share its lanes. Reseat it, or tell the provider.",
  );
}

function transfers(subject: CheckedGpu, plan: Plan): Finding[] {
  const { pcie } = subject.gpu;
  const raw = linkBytesPerSecond(pcie?.maxGeneration, pcie?.maxWidth);
  return (["to-device", "to-host"] as const).flatMap((stage) => {
    const result = subject.results[stage];
    const rate = verifiedRate(result);
    if (!result || rate === null) return [];
    const [rule, measured] = [`${stage}-speed`, rateText(result, rate)];
    const unfair = whyNotComparable(subject, result);
    if (unfair) return [finding(rule, "not-judged", `${measured}, but ${unfair}.`)];
    const baseline = againstBaseline(stage, result, rate, plan);
    if (!raw || result.params.memory !== "pinned") {
      const why = raw ? "pageable memory does not fill a link" : "the link's rate is unknown";
      return [finding(rule, "not-judged", `${measured}; ${why}.`), ...baseline];
    }
    const least = plan.rules.limits.transferWarnPercent;
    const judged = finding(
      rule,
      (100 * rate) / raw < least ? "warn" : "pass",
      `${measured} of the link's ${formatRate(raw, "B/s")}; at least ${least}% is expected.`,
      `A shared switch, a far NUMA node or an IOMMU can do this. \`gpubench-tui run transfer --device ${subject.gpu.index}\` times it alone.`,
    );
    return [judged, ...baseline];
  });
}

function nvlink({ gpu }: CheckedGpu, all: readonly CheckedGpu[]): Finding[] {
  if (!gpu.nvlink || gpu.nvlink.links === 0) return [];
  const { links, activeLinks } = gpu.nvlink;
  const message = `${activeLinks} of ${plural(links, "NVLink")} active`;
  const wired = all.some((other) => other.gpu.name === gpu.name && other.gpu.nvlink?.activeLinks);
  if (!wired) return [finding("nvlink", "not-judged", `${message}, as on a card with no bridge or switch.`)];
  const advice =
    "A link or bridge has failed, or is not fitted. `nvidia-smi nvlink -s` shows which; a reset may bring it back.";
  return [finding("nvlink", activeLinks < links ? "warn" : "pass", `${message}; all are expected.`, advice)];
}

function fabric({ gpu }: CheckedGpu): Finding[] {
  if (!gpu.fabric) return [];
  const { state, error } = gpu.fabric;
  if (state === "completed" && error === null) return [finding("fabric", "pass", "It has joined the NVLink fabric.")];
  const advice =
    "Start nvidia-fabricmanager on the host, in the driver's version. Its log says why a GPU did not join.";
  return [
    finding(
      "fabric",
      "fail",
      `Joining the NVLink fabric ${error ? `failed (${error})` : `is ${state}`}; it should be completed.`,
      advice,
    ),
  ];
}

function pairs(subject: CheckedGpu, all: readonly CheckedGpu[], limits: Limits): Finding[] {
  const result = subject.results.pairs;
  if (!result) return [];
  const links = verifiedRate(result) === null ? [] : (result.links ?? []);
  const own = links.filter(({ from }) => from === subject.gpu.id);
  if (own.length === 0) return [finding("pairs", "not-judged", "Its copies to other GPUs were not measured.")];
  const unfair = whyNotComparable(subject, result);
  // A path through the host is slow by design, and is set beside its like.
  const usual = (direct: boolean): number =>
    median(links.filter((link) => link.direct === direct).map((link) => link.bytesPerSecond));
  const slow = own.filter(
    ({ bytesPerSecond, direct }) => (100 * bytesPerSecond) / usual(direct) < limits.pairWarnPercent,
  );
  const indexOf = (id: string): number => all.find(({ gpu }) => gpu.id === id)?.gpu.index ?? -1;
  const listed = (slow.length > 0 ? slow : own)
    .toSorted((a, b) => indexOf(a.to) - indexOf(b.to))
    .map(
      ({ to, bytesPerSecond, direct }) =>
        `GPU ${indexOf(to)} ${formatRate(bytesPerSecond, "B/s")}${direct ? "" : " through the host"}`,
    );
  if (unfair) return [finding("pairs", "not-judged", `To ${listed.join(", ")}, but ${unfair}.`)];
  const expected = `at least ${limits.pairWarnPercent}% of the usual pair's ${formatRate(usual((slow[0] ?? own[0])?.direct ?? true), "B/s")} is expected`;
  const advice = "A link may be down, or these GPUs may be wired differently. `nvidia-smi topo -m` shows the paths.";
  return [finding("pairs", slow.length > 0 ? "warn" : "pass", `To ${listed.join(", ")}; ${expected}.`, advice)];
}

export function linkFindings(subject: CheckedGpu, all: readonly CheckedGpu[], plan: Plan): Finding[] {
  // A GPU that shares the host's memory has no link to it, whatever placeholders its driver gives.
  const host = subject.gpu.memoryShared ? [] : [pcieLink(subject), ...transfers(subject, plan)];
  return [...host, ...nvlink(subject, all), ...fabric(subject), ...pairs(subject, all, plan.rules.limits)];
}
