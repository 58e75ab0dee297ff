// fixtures/state-1 was written by the first release, and is never edited. Its GPUs were the stand-ins.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CheckStore } from "../../src/check/store.ts";
import { checkBox } from "../check/machine.ts";
import { box, gpuBox } from "../support/box.ts";
import { ROOT } from "../support/paths.ts";

const FIXTURE = join(ROOT, "test/fixtures/state-1");
const stored = (path: string) => JSON.parse(readFileSync(join(FIXTURE, path), "utf8"));

function opened(machine = box()) {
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

// The same of release 0.1.0 with commands. The stand-ins' two paths were taken out of its waiting command's variables.
test("a state directory with a recording, a command's log and a waiting command opens, and the command runs", async (context) => {
  const { cli, json, stateDir } = gpuBox(context, { count: 2, "all.util": 0, "all.usedMib": 0 });
  cpSync(`${FIXTURE}-commands`, stateDir, { recursive: true });
  const results = readdirSync(join(stateDir, "results"))
    .sort()
    .map((name) => stored(`../state-1-commands/results/${name}`).result);
  expect(await json("export", "--format", "json", "night")).toMatchObject({ results });
  expect((await cli("queue", "log", results[0].id)).stdout).toBe("step 1 loss 2.5\nstep 2 loss 1.5\n");
  // A recording is thinned and removed as it ages, by whoever records.
  const period = ["--since", "2026-12-29T19:00Z", "--until", "2026-12-29T19:06Z"];
  expect((await json("usage", ...period)).programs[0]).toMatchObject({ program: "sh", gpuIndexes: [0] });
  expect((await json("events", ...period)).events).toMatchObject(results.map(({ id }) => ({ subject: id })));
  const [waiting] = (await json("queue", "resume")).jobs;
  expect((await cli("queue", "log", waiting.id, "--follow")).stdout).toBe("hello on 0\n");
  expect((await cli("history", "rerun", results[1].id)).stderr).toContain("variables were not kept");
});

/** Each path in a document, as `.gpus[].name`, with the types that it has there. Null has none. */
function fieldsOf(value: unknown, path = "", found = new Map<string, Set<string>>()) {
  const types = found.get(path) ?? new Set();
  found.set(path, value === null ? types : types.add(Array.isArray(value) ? "array" : typeof value));
  if (Array.isArray(value)) for (const each of value) fieldsOf(each, `${path}[]`, found);
  else if (value && typeof value === "object")
    for (const [key, each] of Object.entries(value)) fieldsOf(each, `${path}.${key}`, found);
  return found;
}

// released-json.txt has each `$ command` in the order run, and then the fields and types that the first release gave.
test("every command's JSON still has the released fields", { timeout: 180_000 }, async (context) => {
  const machine = checkBox(context, {}, { burnSeconds: 0.5 });
  const { cli } = opened(machine);
  const released = readFileSync(join(ROOT, "test/fixtures/released-json.txt"), "utf8");
  for (const section of released.split(/^\$ /m).slice(1)) {
    const [command, ...fields] = section.trim().split("\n");
    const { stdout, stderr, status } = await cli("--json", ...command!.replace("RULES", machine.rules).split(" "));
    expect(status, `${command}: ${stderr}`).toBe(0);
    const now = fieldsOf(JSON.parse(stdout));
    const broken = fields.filter((field) => {
      const [path = "", ...types] = field.split(" ");
      const found = now.get(path);
      // What a short run did not read is null, and a list may be empty.
      if (!found) return !path.endsWith("[]") && now.get(path.replace(/\.[^.]*$/, ""))?.has("object");
      return types.length > 0 && [...found].some((type) => !types.includes(type));
    });
    expect(broken, command).toEqual([]);
  }
});
