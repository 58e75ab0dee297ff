import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseFilter, parseMoment } from "../../src/core/filter.ts";
import { resultSchema } from "../../src/core/result.ts";
import { ResultStore } from "../../src/results/store.ts";
import { box } from "../support/box.ts";
import { GPU, madeUp, stock } from "../support/stored.ts";

function stocked() {
  const machine = box({ TZ: "UTC" });
  const results = stock(machine.stateDir, [
    madeUp(1, { tag: "a,b", finishedAt: "2026-01-01T10:00:00Z", versions: { driver: "550" } }),
    madeUp(2, { workload: "add", finishedAt: "2026-02-01T10:00:00Z" }),
    madeUp(3, { device: GPU, engine: "cuda", tag: "night", finishedAt: "2026-03-01T10:00:00Z" }),
    madeUp(4, { finishedAt: "2026-04-01T10:00:00Z", versions: { driver: "580" } }),
  ]);
  const medians = async (...args: string[]) =>
    (await machine.json("history", ...args)).results.map(({ seconds }) => seconds.median);
  return { ...machine, results, medians };
}

test.for([
  [
    ["--workload", "matmul", "--device", "cpu"],
    [1, 4],
  ],
  [["--device", "0"], [3]],
  [["--device", "h100"], [3]],
  [
    ["--tag", "a,b", "--tag", "night"],
    [1, 3],
  ],
  [
    ["--since", "2026-02-01", "--until", "2026-03-01"],
    [2, 3],
  ],
  [
    ["--workload", "matmul", "--limit", "2"],
    [3, 4],
  ],
] as const)("history %j", async ([args, expected]) => {
  expect(await stocked().medians(...args)).toEqual(expected);
});

test("dates are read strictly, and the screen's filter takes the same parts", () => {
  expect(parseMoment("2d", "since", 2e8)).toBe(2e8 - 172_800_000);
  for (const text of ["2026-02-30", "01/02/2026", "yesterday"])
    expect(() => parseMoment(text, "since")).toThrow("is not a date");
  expect(parseFilter("mat device:0,cpu since:2026-01-01T00:00Z")).toEqual({
    words: ["mat"],
    device: ["0", "cpu"],
    since: Date.UTC(2026, 0, 1),
  });
  expect(parseFilter("status:OK,Failed")).toEqual({ status: ["ok", "failed"] });
  expect(() => parseFilter("status:ok,fail")).toThrow('Did you mean "failed"');
  expect(() => parseFilter("tga:x")).toThrow('Did you mean "tag"');
});

test("the index is only a cache", () => {
  const { stateDir } = stocked();
  const index = join(stateDir, "index.jsonl");
  const count = () => new ResultStore(stateDir).find({ filter: { workload: ["matmul"] } }).results.length;
  for (const harm of [
    () => rmSync(index),
    () => writeFileSync(index, readFileSync(index).subarray(0, 150)),
    () => appendFileSync(index, "\n\0\0[1]"),
  ]) {
    harm();
    expect([count(), count()]).toEqual([3, 3]);
  }
});

test("a long history says that it shows only the latest", async () => {
  const machine = box();
  stock(
    machine.stateDir,
    Array.from({ length: 103 }, () => madeUp(1)),
  );
  expect(await machine.json("history")).toMatchObject({
    results: { length: 100 },
    older: 3,
    stderr: expect.stringContaining("--all adds 3"),
  });
  expect((await machine.json("history", "--all")).results).toHaveLength(103);
});

test("a damaged result is set aside, but not under --readonly", async () => {
  const { stateDir, results, json } = stocked();
  const path = join(stateDir, "results", `${results[1]!.id}.json`);
  writeFileSync(path, "{");
  expect((await json("history", "--readonly")).stderr).toContain("is damaged");
  expect(existsSync(path)).toBe(true);
  expect(await json("history")).toMatchObject({ results: { length: 3 }, stderr: expect.stringContaining("set aside") });
  expect(readFileSync(`${path}.damaged`, "utf8")).toBe("{");
});

test("delete leaves no trace, and deletes nothing when one id is wrong", async () => {
  const { cli, medians, results, stateDir } = stocked();
  expect((await cli("history", "delete", results[2]!.id, "nonesuch")).status).toBe(2);
  expect((await cli("history", "delete", results[2]!.id, "--readonly")).status).toBe(2);
  expect(await medians()).toEqual([1, 2, 3, 4]);
  await cli("history", "delete", results[2]!.id);
  expect(await medians()).toEqual([1, 2, 4]);
  expect(readFileSync(join(stateDir, "index.jsonl"), "utf8")).not.toContain("night");
});

test("a trend sets only like beside like, and says where a version changed", async () => {
  const { stdout } = await stocked().cli("history", "--trend");
  expect(stdout.match(/Trend of .*/g)).toEqual(["Trend of matmul 512 f32 on CPU through ort-cpu"]);
  expect(stdout).toMatch(/4.00 s ┤.*1.00 s ┤.*driver went from 550 to 580 at run 2/s);
});

test("rerun asks for the same again", async () => {
  const { json } = box();
  const [first] = (await json("run", "matmul", "--quick", "--set", "k=7", "--threads", "1", "--tag", "x")).results;
  const [again] = (await json("history", "rerun", first.id)).results;
  expect(again).toMatchObject({ status: "ok", params: first.params, options: first.options, tag: "x", threads: 1 });
  expect(again.id).not.toBe(first.id);
});

test("rerun and delete refuse the options of history, which they would ignore", async () => {
  const { cli, medians, results } = stocked();
  for (const [action, ...flag] of [
    ["rerun", "--tag", "after"],
    ["rerun", "--device", "1"],
    ["delete", "--workload", "add"],
  ]) {
    expect(await cli("history", action!, results[0]!.id, ...flag)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`${flag[0]} is an option of \`history\`, and not`),
    });
  }
  expect(await medians()).toEqual([1, 2, 3, 4]);
  const { stdout } = await cli("history", "rerun", "--help");
  expect([stdout.includes("--tag"), stdout.includes("--json")]).toEqual([false, true]);
});

test("a mistyped status is refused, and is not taken for a history without failures", async () => {
  const { cli, medians } = stocked();
  expect(await cli("history", "--status", "fail")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Did you mean "failed"?'),
  });
  expect(await medians("--status", resultSchema.shape.status.options.join())).toEqual([1, 2, 3, 4]);
});
