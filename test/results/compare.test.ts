import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { judge } from "../../src/core/compare.ts";
import { compareResults } from "../../src/core/pairing.ts";
import { Random } from "../../src/graph/random.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { GPU, madeUp, stock } from "../support/stored.ts";

const runs = (medians: number[], fields = {}) => medians.map((median) => madeUp(median, fields));
const verdictOf = (a: number[], b: number[]) => judge(runs(a) as never, runs(b) as never).verdict;
const STEADY = [1, 1.01, 0.99, 1.005, 0.995];
const times = (factor: number) => STEADY.map((median) => median * factor);

describe("the rule", () => {
  function share(noise: number, count: number, slowdown: number, verdicts: string[]) {
    const random = new Random(11);
    const normal = () => Math.sqrt(-2 * Math.log(1 - random.next())) * Math.cos(2 * Math.PI * random.next());
    const side = (factor: number) =>
      Array.from({ length: count }, () => ({
        measuredSeconds: 5,
        seconds: { median: factor * Math.exp(noise * normal()), spreadPercent: 1 },
      }));
    return (
      Array.from({ length: 2000 }, () => judge(side(1), side(slowdown)).verdict).filter((verdict) =>
        verdicts.includes(verdict),
      ).length / 2000
    );
  }

  test.for([0.002, 0.02, 0.05])(
    "with five runs a side that vary by %d, it seldom cries wolf and finds a 20%% slowdown",
    (noise) => {
      expect(share(noise, 5, 1, ["faster", "slower"])).toBeLessThan(0.02);
      expect(share(noise, 5, 1.2, ["slower"])).toBeGreaterThan(0.9);
    },
  );

  test.for([1, 2, 3, 20])("with %d noisy runs a side, it seldom cries wolf", (count) => {
    expect(share(0.1, count, 1, ["faster", "slower"])).toBeLessThan(0.02);
  });

  test("one run a side shows only a large change, however steady its samples", () => {
    expect([verdictOf([1], [1]), verdictOf([1], [1.2]), verdictOf([1], [2]), verdictOf([2], [1])]).toEqual([
      "unclear",
      "unclear",
      "slower",
      "faster",
    ]);
  });

  test("same needs evidence, and the interval is Welch's", () => {
    expect([verdictOf(STEADY, STEADY), verdictOf(STEADY, [0.7, 1.3, 1, 0.8, 1.2])]).toEqual(["same", "unclear"]);
    // Logs of -2..2 hundredths: the standard error of the difference is 0.01, and t is 3.355 at 8 degrees of freedom.
    const side = runs([-2, -1, 0, 1, 2].map((step) => Math.exp(step / 100))) as never;
    expect(judge(side, side).interval.high).toBeCloseTo(Math.exp(0.03355), 5);
  });
});

describe("pairing", () => {
  const onGpu = { device: GPU, engine: "cuda" };

  test("runs on different devices are never pooled", () => {
    const { pairs } = compareResults([...runs([10]), ...runs([1], onGpu)], [...runs([2], onGpu), ...runs([10.5])]);
    expect(pairs.map(({ a, b, ratio }) => [a[0].engine, b[0].engine, Number(ratio.toFixed(2))])).toEqual([
      ["ort-cpu", "ort-cpu", 1.05],
      ["cuda", "cuda", 2],
    ]);
  });

  test("what else differs is said", () => {
    const telemetry = (throttleReasons: string[], otherProcesses: number) => ({
      readings: 9,
      throttleReasons,
      otherProcesses,
    });
    const a = runs([1], { versions: { driver: "550.10" }, telemetry: telemetry([], 0) });
    const b = runs([1], { ...onGpu, versions: { driver: "580.1" }, telemetry: telemetry(["hw-thermal"], 2) });
    expect(compareResults(a, b).pairs[0]?.differences).toEqual([
      "device: CPU (A CPU) → GPU 0 (NVIDIA H100)",
      "engine: ort-cpu → cuda",
      "throttling: none → too hot",
      "other processes on the GPU: 0 → 2",
      "driver: 550.10 → 580.1",
    ]);
  });

  test("other parameters and runs without a time have no partner", () => {
    const { pairs, unpaired } = compareResults(
      [madeUp(1), madeUp(1, { workload: "add" })],
      [madeUp(1, { params: { size: 8 } }), madeUp(1, { workload: "add", status: "wrong", seconds: null })],
    );
    expect(pairs).toEqual([]);
    expect(unpaired.map(({ side, reason }) => `${side}: ${reason}`)).toEqual([
      "A: the other side ran it with other parameters",
      "A: the other side's run of it is wrong",
      "B: the other side ran it with other parameters",
      "B: it has no time: its status is wrong",
    ]);
  });
});

describe("the command", () => {
  function stocked() {
    const machine = box();
    const [first] = stock(machine.stateDir, [
      ...runs(STEADY, { tag: "before" }),
      ...runs(times(1.2), { tag: "after" }),
      ...runs([1], { tag: "both" }),
      ...runs([0.1], { tag: "both", device: GPU }),
      ...runs([1], { tag: "broken", status: "failed", seconds: null }),
    ]);
    return { ...machine, first: first! };
  }

  test("takes tags, ids and a tag on one device", async () => {
    const { json, cli, first } = stocked();
    expect((await json("compare", "before", "after")).comparisons).toMatchObject([
      { workload: "matmul", ratio: expect.closeTo(1.2), verdict: "slower", b: { runs: 5 } },
    ]);
    expect((await json("compare", "both@cpu", "both@0")).comparisons).toMatchObject([
      { ratio: expect.closeTo(0.1), verdict: "faster" },
    ]);
    expect((await json("compare", first.id, first.id)).comparisons).toMatchObject([{ ratio: 1, verdict: "same" }]);
    expect((await cli("compare", "after", "before")).stdout).toMatch(
      /^matmul 512 f32: B is faster, by 1.20×\n.*99% confidence from 0.8\d+ to 0.8/s,
    );
    expect(await cli("compare", "befor", "after")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Did you mean "before"'),
    });
  });

  test.for([
    [["before", "after", "--fail-if-slower", "5%"], 1],
    [["before", "after", "--fail-if-slower", "25%"], 0],
    [["after", "before", "--fail-if-slower", "5%"], 0],
    [["before", "broken", "--fail-if-slower", "5%"], 1],
    [["broken", "before", "--fail-if-slower", "5%"], 3],
    [["before", "after", "--fail-if-slower", "0.05"], 2],
  ] as const)("as a gate, %j exits with %d", async ([args, status]) => {
    expect((await stocked().cli("compare", ...args)).status).toBe(status);
  });

  test("a gate fails on what B alone skipped, and other input data is named", async () => {
    const { cli, stateDir } = box();
    const skipped = { workload: "add", status: "skipped", seconds: null };
    stock(stateDir, [
      ...["ran", "skipped", "again"].map((tag) => madeUp(1, { tag, options: { data: `/data/${tag}` } })),
      madeUp(1, { tag: "ran", workload: "add" }),
      ...["skipped", "again"].map((tag) => madeUp(1, { tag, ...skipped })),
    ]);
    expect(await cli("compare", "ran", "skipped", "--fail-if-slower", "5%")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("input data: /data/ran → /data/skipped"),
      stderr: expect.stringMatching(/add.* is skipped in B, which fails the gate/),
    });
    expect((await cli("compare", "skipped", "again", "--fail-if-slower", "5%")).status).toBe(0);
  });

  test("its report and an export of two tags open with the ratios, and have no health check", async () => {
    const { cli } = stocked();
    const folder = scratch();
    const written = async (name: string, ...args: string[]) => {
      expect((await cli(...args, "--output", join(folder, name))).status).toBe(0);
      return readFileSync(join(folder, name), "utf8");
    };
    const page = await written("a.html", "compare", "before", "after");
    expect(page.split("<h2>")[0]).toMatch(/1 slower.*>1\.20<.*>1\.18 to 1\.22<.*<svg/s);
    expect(page).not.toContain("Health check");
    expect(await written("b.html", "export", "before", "after")).toBe(page);
    expect(await written("c.html", "export", "--tag", "before", "--tag", "after")).toBe(page);
    expect(await written("a.md", "compare", "before", "after")).toContain("| 1.20 | 1.18 to 1.22 | slower |");
    expect(JSON.parse(await written("a.json", "compare", "before", "after")).comparisons[0].verdict).toBe("slower");
    expect((await cli("compare", "before", "after", "--output", join(folder, "a.csv"))).status).toBe(2);
  });

  test("takes a file from another machine, however it was saved, and names one that is not", async () => {
    const { json, cli } = stocked();
    const text = (await cli("history", "--tag", "after", "--json")).stdout;
    const compared = (content: string | Buffer) => {
      const path = join(scratch(), "other.json");
      writeFileSync(path, content);
      return path;
    };
    const trimmed = JSON.parse(text).results.map(({ workload, params, device, engine, status, seconds }) => ({
      workload,
      params,
      device,
      engine,
      status,
      seconds: { median: seconds.median },
    }));
    for (const content of [
      Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le"),
      `$ gpubench-tui history --json\n${text}$ `,
      JSON.stringify({ schema: 1, results: trimmed }),
    ]) {
      expect((await json("compare", "before", compared(content))).comparisons).toMatchObject([
        { ratio: expect.closeTo(1.2), verdict: "slower" },
      ]);
    }
    const [again] = (await json("export", compared(JSON.stringify({ schema: 1, results: trimmed })))).results;
    expect(again.seconds).toMatchObject({ median: trimmed[0].seconds.median, min: null, p95: null, mean: null });
    for (const [content, message] of [
      [text.slice(0, 900), /cut short/],
      ['{"schema":2}', /newer/],
      ['{"results":[{"id":"a"}]}', /Result 1 .* "workload"/],
      ["id,workload", /not JSON/],
    ] as const) {
      expect(await cli("compare", "before", compared(content))).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(message),
      });
    }
  });
});
