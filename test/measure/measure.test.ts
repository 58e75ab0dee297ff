import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decodeHalf, encodeHalf } from "../../src/graph/dtype.ts";
import { toFloat64 } from "../../src/graph/host-tensor.ts";
import { Random } from "../../src/graph/random.ts";
import { Tally, whyWrong } from "../../src/measure/correctness.ts";
import { energyOver, timeMean } from "../../src/measure/energy.ts";
import { summarize, thin } from "../../src/measure/statistics.ts";
import { StoppingRule } from "../../src/measure/stopping.ts";
import { sampleWarnings } from "../../src/measure/warnings.ts";

describe("the stopping rule", () => {
  function stop(sampleAt: (count: number) => number, schedule = {}) {
    const rule = new StoppingRule(schedule);
    let elapsed = 0;
    for (let count = 1; ; count++) {
      const sample = sampleAt(count);
      elapsed += sample;
      const ending = rule.add(sample, elapsed);
      if (ending) return [ending, count];
    }
  }

  test("steady samples still fill 5 s and number ten", () => {
    expect(stop(() => 0.125)).toEqual(["steady", 40]);
    expect(stop(() => 1)).toEqual(["steady", 10]);
  });
  test("noise that has settled ends it", () =>
    expect(stop((count) => (count % 2 ? 1 : 3) / 256)).toEqual(["settled", 640]));
  test("slow steps end at 15 s", () => expect(stop(() => 4)).toEqual(["time-limit", 4]));
  test("the user's count or time replaces it", () => {
    expect(stop(() => 4, { samples: 30 })).toEqual(["samples", 30]);
    expect(stop(() => 0.25, { durationSeconds: 1 })).toEqual(["duration", 4]);
  });
});

test("statistics of no samples are null, and one sample has no spread", () => {
  expect(summarize([])).toBeNull();
  expect(summarize([2])).toMatchObject({ median: 2, spreadPercent: null });
  expect(summarize([3, 1, 2])).toMatchObject({ median: 2, min: 1, max: 3, mean: 2, spreadPercent: 50 });
  expect(summarize(Array.from({ length: 101 }, (_, at) => at))?.p95).toBe(95);
  expect(thin([1, 3, 5, 7], 2)).toEqual([2, 6]);
});

test.for([
  [Array(50).fill(1), null],
  [[1, 1], /Only 2 samples/],
  [[9, ...Array(50).fill(1)], /first sample/],
  [Array.from({ length: 50 }, (_, at) => 1 + (at % 2)), /vary by 33/],
  [Array.from({ length: 60 }, (_, at) => 1 + at / 250), /slowed as it ran/],
] as const)("warning %#", ([samples, warning]) => {
  expect(sampleWarnings(samples, summarize(samples)!)).toEqual(warning ? [expect.stringMatching(warning)] : []);
});

test("nothing compared is not a pass, and errors are relative to a typical value", () => {
  const tally = new Tally();
  expect(tally.verdict()).toBeNull();
  tally.add([{ actual: [100.5, 0.5, 0, 3], expected: [100, 0, 0, 0], tolerance: 0.02, against: "float64" }]);
  expect(tally.verdict()).toMatchObject({ passed: false, maxAbsError: 3, maxError: 0.06, failRatio: 0.25 });
});

test("a failure is told with the limit that it broke, and not with a looser one that another comparison kept", () => {
  const tally = new Tally();
  tally.add([
    { actual: [1.02], expected: [1], tolerance: 0.03, against: "float64" },
    { actual: [1.01], expected: [1], tolerance: 0, against: "its first result" },
  ]);
  expect(whyWrong(tally.verdict()!)).toBe(
    "1 of 2 checked values differ from its first result: the largest error is 0.010, and 0 is allowed.",
  );
});

describe("energy", () => {
  const readings = (count: number, energy: (second: number) => number | null) =>
    Array.from({ length: count }, (_, atSeconds) => ({ atSeconds, powerWatts: 100, energyJoules: energy(atSeconds) }));

  test("comes from the counter, or else from power", () => {
    expect(
      energyOver(
        readings(6, (second) => 9000 + 300 * second),
        6,
      ),
    ).toEqual({ meanWatts: 300, joules: 1800, method: "counter" });
    expect(
      energyOver(
        readings(6, () => null),
        6,
      ),
    ).toEqual({ meanWatts: 100, joules: 600, method: "integrated" });
    expect(
      energyOver(
        readings(6, (second) => (second * 300) % 1000),
        6,
      )?.method,
    ).toBe("integrated");
  });
  test("has no joules for a short or barely watched run, and nothing without readings", () => {
    expect(
      energyOver(
        readings(4, () => null),
        4,
      )?.joules,
    ).toBeNull();
    expect(
      energyOver(
        readings(3, () => null),
        60,
      )?.joules,
    ).toBeNull();
    expect(energyOver([{ atSeconds: 1, powerWatts: null, energyJoules: null }], 9)).toBeNull();
  });
  test("the mean of a steady reading is exactly that reading, whenever it was taken", () => {
    const times = fc.uniqueArray(fc.nat(60_000), { minLength: 2 });
    fc.assert(
      fc.property(times, fc.nat(7000), (allMs, tenths) => {
        const points = allMs.sort((a, b) => a - b).map((ms) => ({ atSeconds: ms / 1000 }));
        expect(timeMean(points, () => tenths / 10)).toBe(tenths / 10);
      }),
      { seed: 1 },
    );
  });
  test("means are weighted by time", () => {
    const points = [
      [0, 0],
      [1, 0],
      [2, 100],
      [10, 100],
    ].map(([atSeconds, value]) => ({ atSeconds: atSeconds!, value: value! }));
    expect(timeMean(points, ({ value }) => value)).toBe(85);
  });
});

describe("inputs", () => {
  test("half-precision codes have their IEEE values, and every one survives a round trip", () => {
    expect([0x3c00, 0xc000, 0x7bff, 0x0001].map((code) => decodeHalf("f16", code))).toEqual([1, -2, 65504, 2 ** -24]);
    expect([1, 1 + 2 ** -8, 1 + 3 * 2 ** -8].map((value) => encodeHalf("bf16", value))).toEqual([
      0x3f80, 0x3f80, 0x3f82,
    ]);
    for (const dtype of ["f16", "bf16"] as const) {
      const codes = Array.from({ length: 0x10000 }, (_, code) => code).filter((code) => decodeHalf(dtype, code));
      expect(codes.filter((code) => encodeHalf(dtype, decodeHalf(dtype, code)) !== code)).toEqual([]);
    }
  });

  test.for(["f32", "f64", "f16", "bf16"] as const)("%s values are spread over the range", (dtype) => {
    const values = toFloat64(new Random(1).uniform([20_000], dtype));
    expect(values.reduce((sum, value) => sum + value) / values.length).toBeCloseTo(0, 1);
    expect(values.reduce((sum, value) => sum + value ** 2, 0) / values.length).toBeCloseTo(1 / 3, 1);
  });

  test("checked elements lie in range, and include both ends", () => {
    const property = fc.property(fc.integer({ min: 1, max: 2 ** 31 - 1 }), (count) => {
      const indices = new Random(count).indices(count, 64);
      expect([Math.min(...indices), Math.max(...indices), indices.length]).toEqual([0, count - 1, Math.min(count, 64)]);
    });
    fc.assert(property, { seed: 3 });
  });
});
