import { expect, test } from "vitest";
import { untilClear } from "../../src/bench/until-clear.ts";
import { judge } from "../../src/core/compare.ts";
import { jobSchema } from "../../src/core/job.ts";
import { Random } from "../../src/graph/random.ts";
import { box } from "../support/box.ts";
import { madeUp } from "../support/stored.ts";

const BASE = madeUp(1);
const at = (second: number, min: number, median = min) => ({
  measuredSeconds: 5,
  finishedAt: new Date(second * 1000).toISOString(),
  seconds: { ...BASE.seconds!, min, median },
});

test("rounds cancel a drift that both sides share, and only runs that took turns are paired", () => {
  const drift = [1, 1.5, 2, 1.2, 1.8, 0.9];
  const a = drift.map((time, round) => at(2 * round, time));
  const b = (from: number) =>
    drift.map((time, round) => at(from + 2 * round, time * 1.2 * Math.exp(round % 2 ? 0.01 : -0.01)));
  const judged = judge(a, b(1));
  expect(judged).toMatchObject({ ratio: expect.closeTo(1.2), verdict: "slower", decidedBy: "rounds" });
  expect(judged.interval).toEqual(judge(a, b(100)).interval);
  // Logs of ±0.01 have a standard error of 0.01/√5, and t is 4.032 at five degrees of freedom.
  expect(judged.rounds?.interval.high).toBeCloseTo(1.2 * Math.exp((4.032 * 0.01) / Math.sqrt(5)), 5);
  expect(judge(a, b(100))).toMatchObject({ rounds: null, verdict: "unclear" });
});

test("fastest samples never say same of medians that differ, nor set short runs against long ones", () => {
  const a = [1, 1, 1, 1, 1, 1].map((time, round) => at(round, time));
  const stalls = [1, 3, 1, 2, 1, 4].map((median, round) => at(100 + round, 1, median));
  expect(judge(a, stalls)).toMatchObject({ verdict: "unclear", fastest: { ratio: 1 } });
  expect(
    judge(
      a,
      a.map((run) => ({ ...run, measuredSeconds: 0.1 })),
    ).fastest,
  ).toBeNull();
});

/** Runs of a second each, half of which a neighbour slows by 20% to 120%. Gives the share of each verdict. */
async function verdicts(slowdown: number) {
  const random = new Random(5);
  const jobs = ["a", "b"].map((tag) => jobSchema.parse({ ...madeUp(1), tag }));
  const shares = { faster: 0, slower: 0, same: 0, unclear: 0 };
  for (let attempt = 0; attempt < 200; attempt++) {
    let second = 0;
    const run = async (some: typeof jobs) => ({
      interrupted: false,
      results: some.map(({ id, tag }) => {
        const time =
          (tag === "b" ? slowdown : 1) * (1 + 0.06 * random.next()) * (random.next() < 0.5 ? 1.2 + random.next() : 1);
        return { ...BASE, id, tag, ...at(++second, time, time * (1 + 0.2 * random.next())) };
      }),
    });
    shares[(await untilClear(jobs, 121_000, run, () => second * 1000)).compared.pairs[0]!.verdict] += 1 / 200;
    expect(second).toBeLessThanOrEqual(121);
  }
  return shares;
}

test("beside a neighbour that comes and goes, it finds a 20% slowdown and seldom cries wolf", async () => {
  const [alike, slower] = [await verdicts(1), await verdicts(1.2)];
  expect(alike.faster + alike.slower).toBeLessThanOrEqual(0.05);
  expect(slower.slower).toBeGreaterThan(0.95);
});

test("run --until-clear stops once a large difference is clear, and needs two sides", async () => {
  const { json, cli } = box();
  const run = ["run", "matmul", "--quick", "--threads", "1", "--until-clear", "10m"];
  const { comparisons, endedBy, rounds, results } = await json(...run, "--set", "size=32,512");
  expect([endedBy, results.length]).toEqual(["clear", 2 * rounds]);
  expect(comparisons).toMatchObject([
    { verdict: "slower", a: { runs: rounds }, differences: expect.arrayContaining(["size: 32 → 512"]) },
  ]);
  expect(await cli(...run)).toMatchObject({ status: 2, stderr: expect.stringContaining("needs two sides") });
});
