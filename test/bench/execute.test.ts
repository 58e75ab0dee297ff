import { expect, test } from "vitest";
import { executeDamaged } from "../support/execute.ts";

function run(workload: string, params: object, damage: (values: Float64Array, check: number) => void) {
  let checks = 0;
  return executeDamaged(workload, params, 1, (values) => damage(values, ++checks));
}

const DAMAGE = {
  "one element off by 1%": (values) => values.set([values[7] + 0.01 * Math.max(...values)], 7),
  "one NaN": (values) => values.set([Number.NaN], values.length - 1),
  "all zeros": (values) => values.fill(0),
  "an error that appears only after measuring": (values, check) => check > 1 && values.reverse(),
};

for (const workload of ["matmul", "add"]) {
  test.for(Object.entries(DAMAGE))(`${workload} with %s is wrong, and has no speed`, async ([, damage]) => {
    const outcome = await run(workload, {}, damage);
    expect(outcome).toMatchObject({
      status: "wrong",
      correctness: { passed: false },
      reason: expect.stringContaining("differ from float64"),
    });
    expect([outcome.seconds, outcome.flopsPerSecond, outcome.bytesPerSecond]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });
}

test.for([
  [{ m: 3, n: 5, k: 7 }, 210],
  [{ size: 1 }, 2],
  [{ form: "ata", m: 6, k: 11 }, 792],
  [{ size: 40, dtype: "f64" }, 128_000],
] as const)("matmul with %j is right, and does %d FLOPs a step", async ([params, flops]) => {
  const outcome = await run("matmul", params, () => {});
  expect(outcome).toMatchObject({ status: "ok", correctness: { passed: true } });
  expect(outcome.flopsPerSecond! * outcome.seconds!.median).toBeCloseTo(flops);
});
