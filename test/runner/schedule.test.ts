import fc from "fast-check";
import { expect, test } from "vitest";
import { type Job, jobSchema, withDevices } from "../../src/core/job.ts";
import { MOST_WITHOUT_GPU, type Situation, schedule } from "../../src/runner/schedule.ts";

const gpu = (index: number) => ({ id: `g${index}`, name: "card", kind: "gpu", index, memoryBytes: 80 });
const CPU = { id: "cpu", name: "CPU", kind: "cpu" };
const ALL = [0, 1, 2, 3];
const job = (id: string, more: object) =>
  jobSchema.parse({ id, workload: id, params: {}, engine: "e", queuedAt: "", ...more });

function command(id: string, gpus: number, { among = ALL, links = [] as number[][], ...more } = {}): Job {
  const linkedTo = (index: number) =>
    links.flatMap((set) => (set.includes(index) ? set.filter((each) => each !== index) : []));
  const candidates = among.map((index) => ({
    device: gpu(index),
    linkedTo: linkedTo(index).map((each) => `g${each}`),
  }));
  return job(id, { kind: "command", device: CPU, candidates, command: { argv: [id], gpus, ...more } });
}
const benchmark = (id: string, index: number, more = {}) => job(id, { device: gpu(index), ...more });
const on = (running: Job, ...indexes: number[]) => withDevices(running, indexes.map(gpu) as never);

function plan(waiting: Job[], more: Partial<Situation> = {}) {
  const { commands, group, heldBy } = schedule({
    ...{ waiting, running: [], checkId: undefined, availability: () => ({ state: "free" }) },
    ...{ failedCheck: () => false, statusOf: () => null, ...more },
  });
  const started = Object.fromEntries(
    [...commands, ...group].map(({ id, devices }) => [id, devices.map(({ index }) => index)]),
  );
  return { started, commands, group, heldBy: Object.fromEntries(heldBy) };
}
const usedBy = (id: string, state: "used" | "settling" = "used"): Partial<Situation> => ({
  availability: (each) => (each === id ? { state, why: "jupyter (PID 7)" } : { state: "free" }),
});

test("commands run side by side, on linked cards, and pass over one that failed its check", () => {
  const links = [[0, 2]];
  expect(plan([command("one", 1, { links }), command("two", 2, { links })]).started).toEqual({ one: [1], two: [0, 2] });
  const failedCheck = (id: string) => id === "g0";
  expect(plan([command("all", 4), command("three", 3)], { failedCheck })).toMatchObject({
    started: { three: [1, 2, 3] },
    heldBy: { all: "4 GPUs (3 free; GPU 0: it failed its check)" },
  });
  expect(plan([command("named", 1, { among: [0], named: true })], { failedCheck }).started).toEqual({ named: [0] });
});

test("small jobs do not pass a large one, unless it waits for someone else's work", () => {
  const waiting = [command("large", 4), command("small", 1), benchmark("bench", 3)];
  expect(plan(waiting, { running: [on(command("first", 1), 0)] }).started).toEqual({});
  expect(plan(waiting, usedBy("g0", "settling")).started).toEqual({});
  expect(plan(waiting, usedBy("g0"))).toMatchObject({
    started: { small: [1], bench: [3] },
    heldBy: { large: expect.stringContaining("GPU 0: jupyter (PID 7)") },
  });
});

test("a benchmark waits for a command's GPU, and later ones pass it; a check keeps its GPUs between stages", () => {
  const running = [on(command("train", 1), 0)];
  expect(plan([benchmark("a", 0), benchmark("b", 1), benchmark("c", 2)], { running })).toMatchObject({
    group: [{ id: "b" }],
    heldBy: { a: "train (train) has it" },
  });
  const stage = benchmark("stage", 0, { checkId: "c" });
  expect(plan([command("ahead", 1, { among: [0] }), stage], { checkId: "c" }).started).toEqual({ stage: [0] });
});

test("--after waits for success, holds no GPU meanwhile, and is skipped otherwise", () => {
  const waiting = [command("second", 4, { after: "first" }), command("other", 1)];
  expect(plan(waiting, { statusOf: () => "unfinished" }).started).toEqual({ other: [0] });
  expect(plan(waiting, { statusOf: () => "ok" }).started).toEqual({ second: ALL });
  expect(plan(waiting, { statusOf: () => "stopped" }).commands[0]).toMatchObject({
    problem: "after-failed",
    devices: [],
  });
});

test("jobs that give their memory are packed onto a card, and do not starve one that wants it whole", () => {
  const small = (id: string) => command(id, 1, { among: [0, 1], gpuMemoryBytes: 30 });
  expect(plan([small("a"), small("b"), small("c"), command("whole", 1, { among: [0, 1] }), small("d")])).toMatchObject({
    started: { a: [0], b: [0], c: [1] },
    heldBy: { whole: "1 GPU (GPU 0: a (a) has it)", d: expect.any(String) },
  });
  expect(plan([small("b")], { running: [on(small("a"), 0)], roomBeside: () => 10 }).started).toEqual({ b: [1] });
  expect(plan([small("b")], { running: [on(command("whole", 1), 0)] }).started).toEqual({ b: [1] });
});

test("a chain behind a failed job is skipped in one pass", () => {
  const chain = Array.from({ length: 1000 }, (_, at) => command(`c${at + 1}`, 1, { dependencies: [`c${at}`] }));
  const { commands } = plan(chain, { statusOf: (id) => (id === "c0" ? "failed" : "unfinished") });
  expect(commands.filter(({ problem }) => problem === "after-failed")).toHaveLength(1000);
});

test("only so many run without a GPU", () => {
  const waiting = Array.from({ length: MOST_WITHOUT_GPU + 2 }, (_, at) => command(`c${at}`, 0));
  expect(plan(waiting).commands).toHaveLength(MOST_WITHOUT_GPU);
});

test("whatever ends first, no GPU has two jobs and every job runs", () => {
  const kinds = fc.array(fc.integer({ min: -4, max: 4 }), { maxLength: 12 });
  const property = fc.property(kinds, fc.infiniteStream(fc.nat()), (sizes, ends) => {
    let waiting = sizes.map((size, at) => (size < 0 ? benchmark(`j${at}`, -size - 1) : command(`j${at}`, size)));
    const running: Job[] = [];
    while (waiting.length > 0) {
      const { commands, group } = plan(waiting, { running });
      running.push(...commands, ...(running.every(({ command }) => command) ? group : []));
      waiting = waiting.filter(({ id }) => running.every((each) => each.id !== id));
      const held = running.flatMap(({ devices }) => devices.map(({ id }) => id));
      expect(new Set(held).size).toBe(held.length);
      expect(running.splice(ends.next().value % running.length, 1)).toHaveLength(1);
    }
  });
  fc.assert(property, { seed: 18, numRuns: 300 });
});
