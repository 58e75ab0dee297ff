import { expect, test } from "vitest";
import { sweep } from "../../src/bench/place/sweep.ts";
import { suggest } from "../../src/core/strings.ts";
import { findTarget } from "../../src/workloads/targets.ts";

const NAMES = ["leak", "matmul", "resnet50", "add", "run"];

test.for([
  ["matmol", "matmul"],
  ["MatMul", "matmul"],
  ["resnet", "resnet50"],
  ["rnu", "run"],
  ["llama", null],
  ["x", null],
  ["gpt2", null],
])("%s suggests %s", ([given, near]) => {
  expect(/Did you mean "(.*)"/.exec(suggest(given!, NAMES))?.[1] ?? null).toBe(near);
});

test("a thousands separator is not taken for a sweep", () => {
  const matmul = findTarget("matmul");
  expect(() => sweep(matmul, { size: ["1", "024"] })).toThrow(/size=1,024.*1024/);
  expect(sweep(matmul, { size: ["1", "128"] })).toEqual([{ size: 1 }, { size: 128 }]);
});
