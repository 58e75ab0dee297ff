import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { standardDeviation } from "simple-statistics";
import { expect } from "vitest";
import { ROOT } from "../../support/paths.ts";

/** On ort-cpu, which every other engine is then held against. */
export function expectIndependentOutputs(models: string[]): void {
  const expected = JSON.parse(readFileSync(join(ROOT, "test/fixtures/model-outputs.json"), "utf8"));
  const env = { ...process.env, MODELS_TARGET: JSON.stringify({ engine: "ort-cpu", device: { kind: "cpu" }, models }) };
  const command = ["scripts/run-ts.mjs", "test/workloads/models/run-model.ts"];
  const { stdout, stderr } = spawnSync(process.execPath, command, { cwd: ROOT, env, encoding: "utf8" });
  expect(stdout, stderr).not.toBe("");
  for (const model of models) {
    const outputs: number[][] = expected[model];
    for (const values of outputs) expect.soft(standardDeviation(values), model).toBeGreaterThan(0.1);
    const close = outputs.map((values) => values.map((value) => expect.closeTo(value, 3)));
    expect.soft(JSON.parse(stdout)[model], model).toEqual(close);
  }
}
