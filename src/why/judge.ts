// Says whether a program that was watched works, idles or is stuck, and where.
import { joined, known } from "../core/strings.ts";
import { formatElapsed, formatWhole } from "../core/units.ts";
import { type Answer, answerOf, type StackGroup } from "../core/why.ts";
import { groupName } from "../text/why.ts";
import { collectiveOf, placeOf, spinningCards, usesCpu, workingCard, works } from "./activity.ts";
import { quoted } from "./explain-log.ts";
import { type Frame, frameText, isUsersOwn } from "./frames.ts";
import type { Observation, Observed } from "./observe.ts";
import type { Wait } from "./processes.ts";

const MAX_FRAMES = 20;
/** Their work is done by processes that are not their children. */
const CLIENTS = /^(?:\S*\/)?(?:docker|podman|nerdctl|ssh|srun|sbatch|kubectl|pdsh)(?: |$)|\bray job /;
const NOTEBOOK = /ipykernel|jupyter/;

const WAIT_WORDS: Record<Wait, string> = {
  running: "running",
  stopped: "stopped by a signal or a debugger",
  disk: "waiting for a disk or a network file system",
  lock: "waiting for a lock or another thread",
  sleep: "asleep on a timer",
  input: "waiting for a socket, a pipe or a terminal",
  child: "waiting for a child process",
  unknown: "asleep",
};

interface Group {
  members: Observed[];
  stack: Frame[] | undefined;
}

const waitsForData = (stack: readonly Frame[] = []): boolean => stack.some(({ name }) => name === "_try_get_data");
const lastWait = ({ waits }: Observed): Wait => waits.at(-1) ?? "unknown";

/** The smallest first, and among equals those that wait for no other. */
function groupsOf(workers: readonly Observed[]): Group[] {
  const byPlace = new Map<string, Group>();
  for (const each of workers.toSorted((a, b) => (a.rank ?? a.pid) - (b.rank ?? b.pid))) {
    const stack = each.stacks.at(-1);
    const place = placeOf(stack) || lastWait(each);
    byPlace.set(place, { stack, members: [...(byPlace.get(place)?.members ?? []), each] });
  }
  const waits = ({ stack, members }: Group): number =>
    Number(
      stack ? collectiveOf(stack) !== undefined : members.every((each) => lastWait(each) === "lock" || usesCpu(each)),
    );
  return [...byPlace.values()].sort((a, b) => a.members.length - b.members.length || waits(a) - waits(b));
}

const named = ({ members, stack = [] }: Group): StackGroup => ({
  pids: members.map(({ pid }) => pid),
  ranks: members.flatMap(({ rank }) => rank ?? []),
  frames: stack.slice(0, MAX_FRAMES).map((frame) => quoted(frameText(frame))),
});

const ownFrame = ({ stack }: Group): string | null =>
  known(stack?.find(isUsersOwn) ?? stack?.[0], (frame) => quoted(frameText(frame)));

/** `in all_reduce, from step (train.py:40)`. */
function whereIs(group: Group, briefly = false): string {
  const { stack, members } = group;
  if (!stack) return WAIT_WORDS[lastWait(members[0] as Observed)];
  const call = collectiveOf(stack)?.name ?? (waitsForData(stack) ? "the DataLoader" : null);
  if (call === null) return `in ${ownFrame(group)}`;
  return briefly ? `in ${quoted(call)}` : `in ${quoted(call)}, from ${ownFrame(group)}`;
}

function whereAll(groups: readonly Group[]): string {
  const [odd, ...rest] = groups;
  if (!odd) return "it only waits";
  const subject = (group: Group): string => `${groupName(named(group))} ${group.members.length > 1 ? "are" : "is"}`;
  if (!rest[0])
    return `${odd.members.length > 1 || odd.members[0]?.rank !== null ? subject(odd) : "it is"} ${whereIs(odd)}`;
  const others =
    rest.length === 1
      ? whereIs(rest[0], whereIs(rest[0], true) !== whereIs(odd, true))
      : `in ${rest.length} other places`;
  return `${subject(odd)} ${whereIs(odd)}, and the rest ${others}`;
}

function adviceFor(groups: readonly Group[], seen: Observation): string {
  const [odd] = groups;
  const waits = seen.processes.map(lastWait);
  if (waits.includes("stopped")) return "`kill -CONT PID` lets a stopped process go on.";
  if (waits.includes("disk")) return "See whether its file system still answers, with `df` and `sudo dmesg`.";
  if (waitsForData(odd?.stack))
    return "A DataLoader worker gives no batch. With num_workers=0, the stack shows which line it waits at.";
  if (groups.length > 1 && seen.distributed)
    return "The others wait for that one. Look at what only it does there: every rank must make the same collective calls, in the same order.";
  if (collectiveOf(odd?.stack) || spinningCards(seen).length > 0)
    return "Every rank here waits. Ask on the other nodes too, or run it with NCCL_DEBUG=INFO; `gpubench-tui check` tests the links.";
  return "Look at what it waits for there. If that will not come, stop it.";
}

function evidenceOf(seen: Observation, groups: readonly Group[]): string[] {
  const card = (gpu: Observation["cards"][number][number]): string =>
    joined(
      [
        `GPU ${gpu.index} is ${formatWhole(gpu.utilizationPercent, "%")} busy`,
        known(gpu.powerWatts, (watts) => `at ${formatWhole(watts, " W")}`),
        known(gpu.powerLimitWatts, (watts) => `of ${formatWhole(watts, " W")}`),
      ],
      " ",
    );
  const cpu = ({ members }: Group): string =>
    formatWhole((100 * members.reduce((sum, each) => sum + each.cpuShare, 0)) / members.length, "%");
  return [
    ...groups
      .slice(0, 8)
      .map(
        (group) =>
          `${groupName(named(group))}: ${WAIT_WORDS[lastWait(group.members[0] as Observed)]}, at ${cpu(group)} of a core.`,
      ),
    ...spinningCards(seen).map((gpu) => `${card(gpu)}, as a card is that only waits.`),
    ...[workingCard(seen) ?? []].flat().map((gpu) => `${card(gpu)}.`),
    ...(seen.stackProblem ? [quoted(seen.stackProblem)] : []),
  ];
}

/** Why a program in which nothing works may be waiting by design. Null when nothing says so. */
function idleAs(seen: Observation, workers: readonly Observed[], midway: boolean): string | null {
  const { processes } = seen;
  const stacks = workers.flatMap((each) => each.stacks.slice(-1));
  const spinning = spinningCards(seen).length > 0;
  // With no stack and no pace, a small model that computes quietly looks the same.
  if (stacks.some((stack) => collectiveOf(stack) || waitsForData(stack)) || (spinning && (midway || stacks.length > 0)))
    return null;
  if (processes.some(({ command }) => CLIENTS.test(command)))
    return "Its work is done by processes that are not its own, and cannot be seen from here";
  const runsCell = stacks.some((stack) => stack.some(({ name }) => name === "run_code"));
  if (!runsCell && processes.some(({ command }) => NOTEBOOK.test(command))) return "It is an idle notebook";
  if (midway || workers.some((each) => each.waits.every((wait) => wait === "stopped" || wait === "disk"))) return null;
  const ranks = workers.filter(({ rank }) => rank !== null);
  if (ranks.length > 1 && ranks.some((each) => lastWait(each) === "lock")) return null;
  if (workers.some((each) => each.listens)) return "It is idle, and listens for requests";
  return workers.length > 0 && workers.every((each) => each.deadlocked) ? null : "It is idle";
}

/** `quietSeconds` is how long it is known to have got nowhere. `midway` is whether it has steps left to make. */
export function judge(
  seen: Observation,
  { midway = false, quietSeconds }: { midway?: boolean; quietSeconds?: number } = {},
): Answer {
  const workers = seen.processes.filter(({ isWorker }) => isWorker);
  const groups = groupsOf(workers);
  const [odd, next] = groups;
  const common = { evidence: evidenceOf(seen, groups), stacks: groups.filter(({ stack }) => stack).map(named) };
  const where = groups.some(({ stack }) => stack) ? `: ${whereAll(groups)}` : "";
  if (works(seen)) return answerOf({ cause: "none", kind: "working", message: `It is at work${where}.`, ...common });
  const idle = idleAs(seen, workers, midway);
  if (idle && spinningCards(seen).length > 0)
    return answerOf({
      cause: "none",
      kind: "unclear",
      message: "Its cards are busy at little power. Without stacks, waiting cannot be told from light work.",
      ...common,
    });
  if (idle)
    return answerOf({
      cause: "none",
      kind: "idle",
      message: `${idle}${idle === "It is idle" ? where : ""}.`,
      ...common,
    });
  return answerOf({
    cause: "stuck",
    message: `It gets nowhere: ${whereAll(groups)}.`,
    advice: adviceFor(groups, seen),
    rank: odd?.members.length === 1 && (next || workers.length === 1) ? (odd.members[0]?.rank ?? null) : null,
    frame: odd ? ownFrame(odd) : null,
    stuckSince: known(quietSeconds, (seconds) => new Date(Date.now() - seconds * 1000).toISOString()),
    ...common,
    evidence: [`Nothing in it worked in the ${formatElapsed(seen.seconds)} that it was watched.`, ...common.evidence],
  });
}
