// `--until-clear` beside a neighbour that comes and goes: how often it cries wolf, and finds real extra work. Tries of
// their own would take half an hour, so one long series of real rounds is run, and each try starts at another place in it.
import { spawn } from "node:child_process";
import { availableParallelism } from "node:os";
import { untilClear } from "../../src/bench/until-clear.ts";
import { type Job, jobSchema } from "../../src/core/job.ts";
import type { Result } from "../../src/core/result.ts";
import { type Figure, median } from "./figure.ts";
import { rig } from "./rig.ts";

const SERIES_SECONDS = Number(process.env.COMPARE_SECONDS ?? 200);
const TRIES = 40;
const MOST_ROUNDS = 60;
/** The same product twice, and one whose sums are a fifth longer. */
const LENGTHS = [320, 320, 384];

/** Busy in about half of all the spells of 0.7 s. All copies agree on which, since they go by the clock. */
const NEIGHBOUR = `const busy = () => require("crypto").createHash("md5").update(String(Math.floor(Date.now() / 700))).digest()[0] < 128;
process.stdin.on("end", process.exit).resume();
setInterval(() => { while (busy()); }, 20);`;

/** Each round's results, in the order of LENGTHS. */
async function series(): Promise<Result[][]> {
  const { json } = rig();
  const options = ["--device", "cpu", "--set", "size=256", "--threads", "1", "--warmup", "10", "--duration", "100ms"];
  const neighbours = Array.from({ length: availableParallelism() + 1 }, () =>
    spawn(process.execPath, ["-e", NEIGHBOUR]),
  );
  const rounds: Result[][] = [];
  try {
    for (const endMs = performance.now() + 1000 * SERIES_SECONDS; performance.now() < endMs; ) {
      const { results } = await json("run", "matmul", ...options, "--set", `k=${LENGTHS}`, "--repeat", "16");
      while (results.length > 0) {
        const round = results.splice(0, LENGTHS.length);
        rounds.push(rounds.length % 2 ? round.reverse() : round);
      }
    }
  } finally {
    for (const neighbour of neighbours) neighbour.kill();
  }
  return rounds;
}

/** The first of each round against another, on a clock that counts runs. No round is used twice in a try. */
function attempt(rounds: Result[][], from: number, other: number) {
  const jobs = [0, other].map((side) => jobSchema.parse({ ...rounds[0]![side], tag: `${side}` }));
  let runs = 0;
  const recorded = ({ id, tag }: Job): Result => {
    const result = rounds[(from + (runs >> 1)) % rounds.length]![Number(tag)]!;
    return { ...result, id, finishedAt: new Date(1000 * ++runs).toISOString() };
  };
  const run = async (some: Job[]) => ({ results: some.map(recorded), interrupted: false });
  return untilClear(jobs, 2 * Math.min(MOST_ROUNDS, rounds.length), run, () => runs);
}

export async function benchCompare(): Promise<Figure[]> {
  const all = await series();
  const starts = Array.from({ length: TRIES }, (_, at) => 2 * Math.floor((at * all.length) / TRIES / 2));
  const against = (other: number) => Promise.all(starts.map((from) => attempt(all, from, other)));
  const [alike, planted] = [await against(1), await against(2)];
  const share = (tries: typeof alike, ...verdicts: string[]) =>
    (100 * tries.filter(({ compared }) => verdicts.includes(compared.pairs[0]!.verdict)).length) / TRIES;
  const spans = alike.map(({ results }) => {
    const times = results.map(({ seconds }) => seconds!.median);
    return Math.max(...times) / Math.min(...times);
  });
  return [
    {
      name: "A workload called faster or slower than itself",
      value: share(alike, "faster", "slower"),
      unit: "% of tries",
      target: { atMost: 5 },
      detail: `${TRIES} overlapping tries of at most ${MOST_ROUNDS} rounds, in a series of ${all.length}; in the median try, the slowest run took ${median(spans).toFixed(2)} times the fastest`,
    },
    {
      name: "20% more work called slower",
      value: share(planted, "slower"),
      unit: "% of tries",
      target: { atLeast: 90 },
      detail: `the median try took ${median(planted.map(({ rounds }) => rounds))} rounds, and ${share(planted, "unclear").toFixed(0)}% were unclear`,
    },
  ];
}
