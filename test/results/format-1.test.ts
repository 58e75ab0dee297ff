// fixtures/state-1 was written by the first release, and is never edited. Its GPUs were the stand-ins.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CheckStore } from "../../src/check/store.ts";
import { box } from "../support/box.ts";
import { ROOT } from "../support/paths.ts";

const FIXTURE = join(ROOT, "test/fixtures/state-1");
const stored = (path: string) => JSON.parse(readFileSync(join(FIXTURE, path), "utf8"));

function opened() {
  const machine = box();
  cpSync(FIXTURE, machine.stateDir, { recursive: true });
  return machine;
}

test("every result of format 1 opens whole", async () => {
  const results = readdirSync(join(FIXTURE, "results"))
    .sort()
    .map((name) => stored(`results/${name}`).result);
  expect(new Set(results.map(({ status }) => status))).toEqual(new Set(["ok", "skipped", "failed"]));
  const { json } = opened();
  expect(await json("export", "--format", "json")).toMatchObject({ results });
  expect((await json("history", "--tag", "first")).results).toMatchObject([
    { workload: "matmul" },
    { workload: "mandelbrot" },
  ]);
});

test("its check and baseline open, and its paused job still runs", async () => {
  const { json, stateDir } = opened();
  expect(await json("check", "--last")).toMatchObject(stored("checks/my2n3gxc2odc.json").content);
  expect(new CheckStore(stateDir).baseline()).toEqual(stored("checks/baseline.json").content);
  expect(await json("queue")).toMatchObject({ paused: true, jobs: [{ tag: "waiting", status: "waiting" }] });
  await json("queue", "resume");
  await json("queue", "wait");
  expect((await json("history", "--tag", "waiting")).results).toMatchObject([{ status: "ok", params: { rows: 300 } }]);
});
