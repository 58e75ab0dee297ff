// Which rank is to blame. When one dies or hangs, all the others fail too, and theirs are the louder errors.
import type { Reply } from "./rank.ts";

export interface RankState {
  rank: number;
  /** `rank 3 (GPU 3)`. */
  name: string;
  reply: Reply | null;
  /** Null when it does not answer at all. */
  arrivals: number | null;
}

export interface Blame {
  reason: string;
  /** Empty when none on this node can be singled out. */
  ranks: number[];
}

const names = (states: readonly RankState[]): string => states.map(({ name }) => name).join(" and ");
const blamed = (states: readonly RankState[], what: string): Blame => ({
  reason: `${names(states).replace(/^r/, "R")} ${what}.`,
  ranks: states.map(({ rank }) => rank),
});

/** `waited` is for how long, and `elsewhere` whether there are ranks on other nodes. */
export function blame(states: readonly RankState[], waited: string, elsewhere: boolean): Blame {
  const failed = states.flatMap((state) => (state.reply && "error" in state.reply ? { ...state, ...state.reply } : []));
  const dead = states.flatMap((state) => (state.reply && "died" in state.reply ? { ...state, ...state.reply } : []));
  if (dead[0]) return blamed(dead, `died: ${dead[0].died}`);
  const own = failed.find((state) => state.own);
  if (own) return blamed(states, own.error);
  const frozen = states.filter(({ arrivals }) => arrivals === null);
  if (frozen.length > 0) return blamed(frozen, `hung: no answer after ${waited}`);
  const [first] = failed;
  const furthest = Math.max(...states.map(({ arrivals }) => arrivals ?? 0));
  const behind = states.filter(({ arrivals }) => (arrivals ?? 0) < furthest);
  const other = elsewhere ? " The cause may be on another node, or in the network." : "";
  if (first) {
    // A rank that has failed stays connected, so on one node the first errors are the ranks' own.
    const alone = !elsewhere && failed.length < states.length;
    const { reason, ranks } = blamed(failed, `failed: ${first.error.replace(/\.$/, "")}`);
    return { reason: reason + other, ranks: alone ? ranks : [] };
  }
  if (behind.length > 0) return blamed(behind, `hung, and kept the others waiting for ${waited}`);
  const waiting = states.filter(({ reply }) => reply === null);
  if (waiting.length < states.length) return blamed(waiting, `hung: not done after ${waited}`);
  return {
    reason: `An all-reduce was not done after ${waited}, with ${names(states)} waiting in it.${other}`,
    ranks: [],
  };
}
