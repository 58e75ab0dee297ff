// Starts a process for each of this node's ranks, keeps them in step, and watches for one that fails.
import { join } from "node:path";
import { deviceLabel } from "../../core/device.ts";
import type { Rendezvous } from "../../core/job.ts";
import type { Problem } from "../../core/problem.ts";
import { formatSeconds } from "../../core/units.ts";
import { Declined } from "../../graph/backend.ts";
import { type Collective, type CollectiveSetup, RankError } from "../../graph/capabilities.ts";
import { readIfThere } from "../../system/files.ts";
import { addressToward, interfaceWith } from "../../system/network.ts";
import { scratchFolder } from "../../system/scratch.ts";
import { torchDevice } from "./device.ts";
import { logTo, transportsIn } from "./nccl-log.ts";
import { ranksBefore } from "./node-cards.ts";
import { isFromOutside } from "./python.ts";
import { PING_MS, Rank } from "./rank.ts";
import { blame } from "./rank-faults.ts";

/** How much sooner than its caller a rank gives up on the other nodes, so that its account of them is heard. */
const MEETING_MARGIN_SECONDS = 1.5;

/** One node listens on loopback alone. Left to itself, gloo would take the host's name, which Debian maps to loopback. */
async function interfaceEnv(rendezvous: Rendezvous | undefined): Promise<NodeJS.ProcessEnv> {
  // A host that cannot be resolved is reported when the nodes meet.
  const own = rendezvous ? await addressToward(rendezvous.host).catch(() => "") : "127.0.0.1";
  const name = interfaceWith(own);
  return name ? { GLOO_SOCKET_IFNAME: name, ...(!rendezvous && { NCCL_SOCKET_IFNAME: name }) } : {};
}

/** `ranks` gets each as it starts. */
export async function openCollective(setup: CollectiveSetup, ranks: Rank[]): Promise<Collective> {
  const { devices, rendezvous, patienceSeconds, endsAtMs } = setup;
  const folder = scratchFolder("ranks");
  const logOf = (local: number): string => join(folder, `nccl-${local}.log`);
  const defaults = await interfaceEnv(rendezvous);
  const places = await Promise.all(devices.map(torchDevice));
  ranks.push(...devices.map((_, local) => new Rank({ ...defaults, ...process.env, ...logTo(logOf(local)) })));
  /** Of this node's ranks, among all. It is not known until the nodes have met. */
  let first = !rendezvous?.node ? 0 : null;
  const secondsLeft = (): number => Math.max(0, Math.min(patienceSeconds, (endsAtMs - Date.now() - PING_MS) / 1000));

  function nameOf(local: number): string {
    const device = devices[local];
    const where = [device?.kind === "gpu" && deviceLabel(device), rendezvous && `node ${rendezvous.node}`];
    const place = where.filter(Boolean).join(" of ");
    return `rank ${first === null ? `${local} of its node` : first + local}${place && ` (${place})`}`;
  }

  async function whyNotDone(asked: readonly Rank[], seconds: number, stage: string): Promise<Error> {
    const alone = stage === "open";
    const pings = await Promise.all(asked.map((rank) => rank.ping()));
    const states = asked.map(({ reply }, local) => {
      // Importing PyTorch leaves no thread to answer, so a slow start is no sign of a hang.
      const arrivals = pings[local] ?? (alone ? 0 : null);
      return { rank: (first ?? 0) + local, name: nameOf(local), reply, arrivals };
    });
    for (const { reply } of states) if (reply && "declined" in reply) return new Declined(reply.declined);
    if (alone && states.every(({ reply }) => reply === null))
      return new RankError(
        "deadline",
        `PyTorch had not started after ${formatSeconds(seconds)}. If it is slow, raise patience or --timeout.`,
      );
    const elsewhere = !alone && rendezvous !== undefined;
    const { reason, ranks: culprits } = blame(states, formatSeconds(seconds), elsewhere);
    const replies = asked.flatMap(({ reply }) => reply ?? []);
    let problem: Problem = "rank-failed";
    if (replies.some((reply) => "died" in reply && isFromOutside(reply.signal))) problem = "killed";
    else if (elsewhere) problem = culprits.length > 0 ? "rank-failed" : "peer-failed";
    else if ((alone || stage === "join") && replies.some((reply) => "error" in reply)) problem = "software";
    return new RankError(problem, reason, first === null ? [] : culprits);
  }

  /** Gives the first rank's answer, once all have answered. */
  async function ask<Result>(request: (local: number) => { do: string }, asked = ranks): Promise<Result> {
    const seconds = secondsLeft();
    const done = (): boolean => asked.every(({ reply }) => reply && "result" in reply);
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      timer = setTimeout(resolve, 1000 * seconds);
      for (const [local, rank] of asked.entries())
        rank.ask(request(local), () => (done() || !(rank.reply && "result" in rank.reply)) && resolve());
    });
    clearTimeout(timer);
    if (done()) return (asked[0]?.reply as { result: Result } | undefined)?.result as Result;
    throw await whyNotDone(asked, seconds, request(0).do);
  }

  const { versions, backend } = await ask<{ versions: Record<string, string>; backend: string }>((local) => ({
    do: "open",
    where: places[local],
    count: setup.bytes / 4,
  }));
  let total = devices.length;
  if (rendezvous) {
    const card = {
      terms: setup.terms,
      backend,
      ranks: total,
      gpus: devices.flatMap(({ kind, id }) => (kind === "gpu" ? id : [])),
    };
    const seconds = Math.max(0.1, secondsLeft() - MEETING_MARGIN_SECONDS);
    const request = { do: "meet", ...rendezvous, card: JSON.stringify(card), seconds };
    const { cards } = await ask<{ cards: (string | null)[] }>(() => request, ranks.slice(0, 1));
    const before = ranksBefore(cards, card, rendezvous, seconds);
    [first, total] = [before[rendezvous.node] as number, before.at(-1) as number];
  }
  const store = rendezvous ?? { file: join(folder, "store") };
  await ask((local) => ({
    do: "join",
    backend,
    rank: (first ?? 0) + local,
    ranks: total,
    seconds: patienceSeconds,
    store,
  }));

  return {
    ranks: total,
    backend: versions.rccl ? "rccl" : backend,
    versions,
    time: async (bytes, repeats) =>
      (await ask<{ seconds: number }>(() => ({ do: "time", count: bytes / 4, repeats }))).seconds,
    verify: async (bytes, salt) =>
      (await ask<{ wrongByRank: number[] }>(() => ({ do: "verify", count: bytes / 4, salt }))).wrongByRank,
    transports() {
      const found = transportsIn(devices.map((_, local) => readIfThere(logOf(local)) ?? "").join("\n"));
      return found.length > 0 ? found : backend === "gloo" ? ["TCP"] : null;
    },
  };
}
