// NVLink and the paths between GPUs, against what this kind of machine should have.
import { median } from "simple-statistics";
import type { CheckReport, Finding, Verdict } from "../../core/check.ts";
import { isVgpu } from "../../core/device.ts";
import { finding, note } from "../../core/finding.ts";
import type { Gpu } from "../../core/reading.ts";
import { joined, plural } from "../../core/strings.ts";
import { formatRate } from "../../core/units.ts";
import { type Board, cardNamed } from "../../results/card-list.ts";
import { type CardRule, type CheckedGpu, type Evidence, rise, verifiedRate, whyNotComparable } from "../evidence.ts";

type Pair = CheckReport["pairs"][number];

/** A board of up to four cards may have no switch, and then each pair has a third of a card's links. */
const MOST_WITHOUT_SWITCH = 4;
/** Of a board's usual pair. Behind a switch, healthy pairs are within 5% of each other. */
const FLOOR = { switched: 0.6, switchless: 0.32, mesh: 0.7 };
/** Over PCIe, of the slower card's transfers with the host. Healthy direct pairs reach 0.8 to 1. */
const PCIE_FLOOR = { direct: 0.35, throughHost: 0.2, leastBytesPerSecond: 1e9 };
const DAMAGED_PER_SECOND = 100;
const MESH = { cards: 8, neighbours: 4 };

const LINKS =
  "`nvidia-smi nvlink -s` shows the links. Restart nvidia-fabricmanager or the machine; if they stay down, tell the provider.";
const LINK_FAULT = "`nvidia-smi nvlink -e` names the link. Reset the GPUs; if errors come back, tell the provider.";
const PATHS = "`nvidia-smi topo -m` shows the paths. ACS or an IOMMU can slow copies over PCIe.";

/** MIG turns NVLink and peer access off, and a vGPU has neither. */
function boardOf({ gpu }: CheckedGpu): Board | undefined {
  if (gpu.migInstances || isVgpu(gpu)) return undefined;
  return (
    cardNamed(gpu.name)?.board ?? (/SXM/.test(gpu.name ?? "") ? { wiring: "all", links: 0, pairGbs: 0 } : undefined)
  );
}

/** All the like cards that the machine shows, also those that this check leaves out. */
const cardsLike = ({ gpu }: CheckedGpu, { check }: Evidence): CheckedGpu["gpu"][] =>
  check.before.gpus.filter((other) => other.name === gpu.name && !other.migInstances);

export const pairsOf = ({ results }: Evidence): Pair[] =>
  verifiedRate(results.pairs) === null ? [] : (results.pairs?.links ?? []);

function expectedLinks(board: Board, active: number, counts: readonly number[]): number {
  const most = Math.max(active, ...counts);
  const all = board.links || most;
  // In a virtual machine, the links to cards that it was not given are down.
  if (board.wiring === "mesh") return counts.length >= MESH.cards || most >= all ? all : 1;
  const amongOurs = (all * (counts.length - 1)) / (MOST_WITHOUT_SWITCH - 1);
  return Math.max(1, counts.length < MOST_WITHOUT_SWITCH && most === amongOurs ? amongOurs : all);
}

function unlisted(card: CheckedGpu, board: Board, evidence: Evidence): Finding[] {
  if (card.gpu.source !== "nvml" || evidence.record === null)
    return [finding("nvlink", "not-judged", "Its NVLinks were not read: only NVML gives them.")];
  // Some drivers list no link when all are down. Fast copies show that they are up.
  const own = pairsOf(evidence).filter(({ from }) => from === card.gpu.id);
  const fast = own.some(({ direct, bytesPerSecond }) => direct && bytesPerSecond >= floorOf(board, 0));
  const verdict = fast ? "not-judged" : own.length > 0 ? "fail" : "warn";
  return [finding("nvlink", verdict, "The driver lists no NVLink, on a board that has them.", LINKS)];
}

export const nvlink: CardRule = (card, evidence) => {
  const board = boardOf(card);
  const like = cardsLike(card, evidence);
  if (!card.gpu.nvlink?.links) return board && like.length > 1 ? unlisted(card, board, evidence) : [];
  const { links, activeLinks: active } = card.gpu.nvlink;
  const message = `${active} of ${plural(links, "NVLink")} active`;
  const counts = like.map((other) => other.nvlink?.activeLinks ?? 0);
  if (board && like.length > 1) {
    const expected = expectedLinks(board, active, counts);
    return [
      finding(
        "nvlink",
        active < expected ? "fail" : "pass",
        `${message}; this board should have ${expected > 1 ? expected : "some"}.`,
        LINKS,
      ),
    ];
  }
  const most = Math.max(0, ...counts);
  // A bridge joins two cards, so those that have none are by design when the others pair off.
  const unbridged = active === 0 && counts.filter(Boolean).length % 2 === 0;
  if (active < most && !unbridged && !card.gpu.migInstances)
    return [
      finding(
        "nvlink",
        "warn",
        `${message}, and a like card has ${most}.`,
        "A link or bridge has failed, or is badly seated. `nvidia-smi nvlink -s` shows which.",
      ),
    ];
  if (board && active > 0 && active < board.links && board.wiring === "all")
    return [note("nvlink", `${message}. With one GPU, none is used.`)];
  return [finding("nvlink", "pass", active < links ? `${message}; nothing here needs more.` : `${message}.`)];
};

export const fabric: CardRule = ({ gpu }) => {
  if (!gpu.fabric) return [];
  const { state, error } = gpu.fabric;
  if (state === "completed" && error === null) return [finding("fabric", "pass", "It has joined the NVLink fabric.")];
  const advice =
    "See that nvidia-fabricmanager runs on the host, in the driver's version. Its log says what is wrong with the fabric.";
  const message = error
    ? `The NVLink fabric reports: ${error}.`
    : `Joining the NVLink fabric is ${state}; it should be completed.`;
  return [finding("fabric", "fail", message, advice)];
};

const LINK_ERRORS = {
  errors: "damaged packet",
  replays: "replay",
  recoveries: "retraining",
  failures: "failed retraining",
} as const;

/** DCGM fails a GPU on any replay or retraining while it watches, and on 100 damaged packets a second. */
export const nvlinkErrors: CardRule = ({ gpu, before }, { check }) => {
  const [earlier, now] = [before.details?.nvlinkErrors, gpu.details?.nvlinkErrors];
  if (!now) return [];
  const names = Object.keys(LINK_ERRORS) as (keyof typeof LINK_ERRORS)[];
  const listed = (count: (name: (typeof names)[number]) => number | null): string =>
    joined(names.map((name) => (count(name) ? plural(count(name) ?? 0, LINK_ERRORS[name]) : null)));
  const risen = (name: (typeof names)[number]): number => rise(earlier?.[name], now[name]);
  const said = (verdict: Verdict, counts: string, when: string): Finding[] => [
    finding("nvlink-errors", verdict, `Its NVLinks had ${counts} ${when}; none is expected.`, LINK_FAULT),
  ];
  const seconds = check.jobs.find(({ stage }) => stage === "compute")?.seconds ?? 1;
  const serious = risen("replays") + risen("recoveries") + risen("failures") > 0;
  if (serious || risen("errors") >= DAMAGED_PER_SECOND * seconds)
    return said("fail", listed(risen), "during the check");
  const total = listed((name) => now[name]);
  if (now.failures) return said("fail", total, "since the driver loaded");
  if (risen("errors")) return said("warn", listed(risen), "during the check");
  // A link also retrains when a card at its far end is reset, so an old count alone fails nothing.
  return total
    ? said("warn", total, "since the driver loaded")
    : [finding("nvlink-errors", "pass", "No NVLink errors.")];
};

function floorOf({ wiring, pairGbs }: Board, cards: number): number {
  return pairGbs * 1e9 * FLOOR[wiring === "mesh" ? "mesh" : cards > MOST_WITHOUT_SWITCH ? "switched" : "switchless"];
}

/** What is wrong with a copy from one card to another, if anything. */
function faultOf(pair: Pair, evidence: Evidence): { verdict: "warn" | "fail"; expected: string } | null {
  const ends = evidence.gpus.filter(({ gpu }) => gpu.id === pair.from || gpu.id === pair.to);
  const [board, other] = ends.map(boardOf);
  const hostRates = ends.flatMap(({ results }) =>
    [results["to-device"], results["to-host"]].flatMap((each) => verifiedRate(each) ?? []),
  );
  const share = PCIE_FLOOR[pair.direct ? "direct" : "throughHost"];
  let floor = Math.max(PCIE_FLOOR.leastBytesPerSecond, hostRates.length > 0 ? share * Math.min(...hostRates) : 0);
  const linked = board?.wiring === "all" && other?.wiring === "all";
  if (linked && !pair.direct) return { verdict: "fail", expected: "every pair on this board should have peer access" };
  if (linked && ends[0]) {
    const usual = median(pairsOf(evidence).flatMap(({ direct, bytesPerSecond }) => (direct ? bytesPerSecond : [])));
    const relative = (usual * evidence.check.rules.limits.pairWarnPercent) / 100;
    floor = Math.max(floorOf(board, cardsLike(ends[0], evidence).length) || floor, relative);
  }
  if (pair.bytesPerSecond >= floor) return null;
  return {
    verdict: linked && pair.bytesPerSecond < floor / 2 ? "fail" : "warn",
    expected: `at least ${formatRate(floor, "B/s")} is expected`,
  };
}

/** A container may be given any few of the eight, and a card's links are then up all the same. */
function neighboursAmong(ids: readonly string[], { gpu }: CheckedGpu, board: Board, all: readonly Gpu[]): number {
  if (ids.length >= MESH.cards) return MESH.neighbours;
  if ((gpu.nvlink?.activeLinks ?? 0) < board.links) return 1;
  const ends = gpu.details?.nvlinkEnds;
  if (ends) return all.filter(({ id, pciAddress }) => ids.includes(id) && ends.includes(pciAddress ?? "")).length;
  return Math.max(0, ids.length - (MESH.cards - MESH.neighbours));
}

/** On a mesh most pairs are not linked by design, so what counts is how many others a card reaches. */
function meshFinding(card: CheckedGpu, board: Board, pairs: readonly Pair[], { check }: Evidence): Finding | null {
  const ids = [...new Set(pairs.map(({ from }) => from))];
  // Two cards that were picked from eight may not be neighbours.
  if (ids.length < check.before.gpus.length || check.allotment) return null;
  const reached = (id: string): number =>
    pairs.filter(({ from, direct, bytesPerSecond }) => from === id && direct && bytesPerSecond >= floorOf(board, 0))
      .length;
  const own = reached(card.gpu.id);
  const expected = neighboursAmong(ids, card, board, check.before.gpus);
  const cutOff = ids.filter((id) => reached(id) === 0).length;
  if (expected === 0 || (own > 0 && own + cutOff >= expected)) return null;
  const message = `It reaches ${plural(own, "other GPU")} at NVLink's speed; on this board at least ${expected} is expected.`;
  return finding("pairs", ids.length === 2 && !pairs.some(({ direct }) => direct) ? "warn" : "fail", message, LINKS);
}

export const pairSpeeds: CardRule = (card, evidence) => {
  const result = evidence.results.pairs;
  const { id } = card.gpu;
  if (!result || verifiedRate(result) === null) return [];
  if (!pairsOf(evidence).some(({ from }) => from === id))
    return [
      finding(
        "pairs",
        "not-judged",
        card.gpu.migInstances ? "MIG turns copies between GPUs off." : "Its copies to other GPUs were not measured.",
      ),
    ];
  const unfair = whyNotComparable(card, result);
  const fair = evidence.gpus.flatMap((each) => (whyNotComparable(each, result) ? [] : each.gpu.id));
  const pairs = pairsOf(evidence).filter(({ from, to }) => fair.includes(from) && fair.includes(to));
  const touches = (one: string, { from, to }: Pair): boolean => from === one || to === one;
  const own = pairs.filter(({ from }) => from === id);
  if (own.length === 0)
    return [
      finding("pairs", "not-judged", `Its copies to other GPUs were timed, but ${unfair ?? "those GPUs were shared"}.`),
    ];

  const bad = pairs.flatMap((pair) =>
    [faultOf(pair, evidence)].flatMap((fault) => (fault ? { ...pair, ...fault } : [])),
  );
  // One bad card spoils a pair of every other, and those are not to blame.
  const partners = (one: string): number =>
    new Set(bad.filter((pair) => touches(one, pair)).map(({ from, to }) => (from === one ? to : from))).size;
  const slowSender = (one: string): boolean => fair.length === 2 && bad.length === 1 && bad[0]?.from === one;
  const culprits = fair.filter((one) => (fair.length > 2 && partners(one) > (fair.length - 1) / 2) || slowSender(one));
  const mine = bad.filter(
    (pair) => touches(id, pair) && (culprits.includes(id) || !culprits.some((one) => touches(one, pair))),
  );
  const label = (one: string): string => `GPU ${evidence.gpus.find(({ gpu }) => gpu.id === one)?.gpu.index}`;
  const [worst] = mine.toSorted(
    (a, b) =>
      Number(b.verdict === "fail") - Number(a.verdict === "fail") ||
      Number(b.from === id) - Number(a.from === id) ||
      a.bytesPerSecond - b.bytesPerSecond,
  );
  const speed = ({ bytesPerSecond, direct }: Pair): string =>
    formatRate(bytesPerSecond, "B/s") + (direct ? "" : " through the host");
  const board = boardOf(card);
  const mesh = board?.wiring === "mesh" ? meshFinding(card, board, pairs, evidence) : null;
  if (mesh) return [mesh];
  if (!worst)
    return [finding("pairs", "pass", `To ${own.map((pair) => `${label(pair.to)} ${speed(pair)}`).join(", ")}.`)];
  const which = worst.from === id ? `To ${label(worst.to)}` : `From ${label(worst.from)}`;
  const more = mine.length > 1 ? `, and ${mine.length - 1} more of its copies fall short` : "";
  return [
    finding("pairs", worst.verdict, `${which} ${speed(worst)}${more}; ${worst.expected}.`, board ? LINKS : PATHS),
  ];
};
