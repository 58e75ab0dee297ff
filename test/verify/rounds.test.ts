import { expect, test } from "vitest";
import { inPairedRounds } from "../../src/verify/rounds.ts";

test.for<[string, number[], string, number]>([
  ["two rounds that meet the target end it", [1, 0.99], "pass", 2],
  ["one noisy round does not fail it", [0.95, 1, 1.01, 0.99, 1], "pass", 5],
  ["a miss in every round fails it", [0.9, 0.91, 0.97, 0.9, 0.92], "fail", 5],
  ["rounds on both sides prove nothing", [0.97, 1, 0.96, 0.97, 0.99], "skipped", 5],
])("%s", async ([, ratios, status, count]) => {
  const orders: boolean[] = [];
  const compared = await inPairedRounds({ least: 2, most: 5 }, { speed: 0.98 }, async (oursFirst) => ({
    speed: ratios[orders.push(oursFirst) - 1]!,
  }));
  expect(compared.status).toBe(status);
  expect(orders).toEqual([false, true, false, true, false].slice(0, count));
});
