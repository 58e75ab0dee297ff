// Rounds of two sides that go on until their comparison is clear, or the time is spent.
import { judge, type Run } from "../core/compare.ts";
import { UserError } from "../core/errors.ts";
import type { Job } from "../core/job.ts";
import { type Compared, compareResults, isTimed, pairOf } from "../core/pairing.ts";
import type { Result } from "../core/result.ts";
import { inRounds } from "./place/rounds.ts";
import { MAX_JOBS } from "./place/sweep.ts";

/** Each look is one more chance of a false alarm, so they are few, and each needs about 99.8% confidence to stop. */
const LOOKS = [6, 10, 16, 24, 36, 54, 80, 120, 180, 270];
const CAUTION = 1.25;

export interface Rounds {
  results: Result[];
  compared: Compared;
  rounds: number;
  endedBy: "clear" | "budget" | "limit" | "failure" | "stopped";
}

/** For each job of a round, whether it is of side B. */
function sidesOf(jobs: readonly Job[]): boolean[] {
  if (jobs.length === 2) return [false, true];
  for (const keyOf of [({ tag }: Job) => tag, ({ device, engine }: Job) => `${device.id} ${engine}`]) {
    const keys = jobs.map(keyOf);
    if (new Set(keys).size === 2) return keys.map((key) => key !== keys[0]);
  }
  throw new UserError(
    "--until-clear needs two sides to compare. Give two devices, two engines, two values of a parameter, or a plan with two tags.",
  );
}

function compare(a: Result[], b: Result[], twoJobs: boolean): Compared {
  const [[firstA, ...moreA], [firstB, ...moreB]] = [a.filter(isTimed), b.filter(isTimed)];
  // Two jobs are each other's partner, whatever sets them apart.
  if (twoJobs && firstA && firstB) return { pairs: [pairOf([firstA, ...moreA], [firstB, ...moreB])], unpaired: [] };
  return compareResults(a, b);
}

/** `jobs` are one round. Rounds go in twos, so that each side is first as often, and the first two whatever the budget. */
export async function untilClear(
  jobs: readonly Job[],
  budgetMs: number,
  run: (jobs: Job[]) => Promise<{ results: Result[]; interrupted: boolean }>,
  nowMs = (): number => performance.now(),
): Promise<Rounds> {
  const sides = sidesOf(jobs);
  const most = 2 * Math.max(1, Math.floor(MAX_JOBS / jobs.length / 2));
  const all = inRounds([{ jobs, repeat: most }]);
  const twoRounds = [...sides, ...sides.toReversed()];
  const ofB = new Set(all.flatMap(({ id }, at) => (twoRounds[at % twoRounds.length] ? id : [])));
  const [results, startMs]: [Result[], number] = [[], nowMs()];
  for (let [done, rounds] = [0, 2]; ; ) {
    const ran = await run(all.slice(done * jobs.length, rounds * jobs.length));
    results.push(...ran.results);
    const [a = [], b = []] = [false, true].map((side) => results.filter(({ id }) => ofB.has(id) === side));
    const compared = compare(a, b, jobs.length === 2);
    const end = (endedBy: Rounds["endedBy"]): Rounds => ({
      results,
      compared,
      rounds: Math.floor(results.length / jobs.length),
      endedBy,
    });
    if (ran.interrupted) return end("stopped");
    const broke =
      results.length < rounds * jobs.length || results.some(({ status }) => status !== "ok" && status !== "skipped");
    if (broke || compared.pairs.length === 0) return end("failure");
    const clear = compared.pairs.every(
      (pair) => judge(pair.a as Run[], pair.b as Run[], CAUTION).verdict !== "unclear",
    );
    if (clear && LOOKS.includes(rounds)) return end("clear");
    if (rounds >= most) return end("limit");
    const affordable = 2 * Math.floor((rounds * budgetMs) / (nowMs() - startMs) / 2);
    if (affordable <= rounds) return end("budget");
    [done, rounds] = [rounds, Math.min(affordable, most, LOOKS.find((look) => look > rounds) ?? most)];
  }
}
