// users=auto: doubles the users until the latency goal is missed, and then halves the gap.
import type { ServingFigures } from "../../core/workload-figures.ts";

export const MAX_USERS = 4096;
/** Counts that are closer than this differ by less than one trial does from the next. */
const RESOLUTION = 0.06;

export type Search = NonNullable<ServingFigures["search"]>;
export type Goal = Search["goal"];

export function meetsGoal({ failedRequests, firstTokenSeconds, tokenSeconds }: ServingFigures, goal: Goal): boolean {
  return (
    failedRequests === 0 &&
    (firstTokenSeconds.p99 ?? Number.POSITIVE_INFINITY) <= goal.firstTokenSeconds &&
    (tokenSeconds.p99 ?? 0) <= goal.tokenSeconds
  );
}

/** `users` is 0 when even one misses the goal. */
export async function searchUsers(
  goal: Goal,
  endByMs: number,
  trial: (users: number) => Promise<ServingFigures>,
): Promise<{ users: number; search: Search }> {
  const tried: Search["tried"] = [];
  let [good, bad] = [0, Number.POSITIVE_INFINITY];
  const ending = (endedBy: Search["endedBy"]): { users: number; search: Search } => ({
    users: good,
    search: { goal, tried, endedBy },
  });
  for (let users = 1; ; users = Math.min(2 * good, Math.floor((good + bad) / 2))) {
    const figures = await trial(users);
    const met = meetsGoal(figures, goal);
    const { outputTokensPerSecond, firstTokenSeconds, tokenSeconds } = figures;
    tried.push({ users, met, outputTokensPerSecond, firstTokenSeconds, tokenSeconds });
    if (met) good = users;
    else bad = users;
    if (figures.clientLimited && users > 1) return ending("client");
    if (bad - good <= Math.max(1, RESOLUTION * good)) return ending("goal");
    if (good === MAX_USERS) return ending("limit");
    if (Date.now() > endByMs) return ending("time");
  }
}
