// A queued command goes on whatever happens to our own processes.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { box, gpuBox, isRunning } from "../support/box.ts";
import { need } from "../support/extras.ts";
import { until } from "../support/until.ts";
import { commands, holding, IDLE, needHostPids } from "./commands.ts";

const PRINTING =
  'echo "pid $$"; n=0; until [ -e go ]; do echo "line $((n += 1))"; sleep 0.02; done; echo "all $n"; exit 5';
const NODE = ["runner", "sampler"];

/** Without running this program, which would start a runner. */
function recordedEvents(stateDir: string) {
  const names = readdirSync(join(stateDir, "record")).filter((name) => name.endsWith(".events.jsonl"));
  const lines = names.flatMap((name) => readFileSync(join(stateDir, "record", name), "utf8").split("\n"));
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

test("with every Node process killed, it prints on and its exit status is kept", async () => {
  const { add, printed, log, ended, release, kill, stateDir } = commands(box());
  const id = await add(PRINTING);
  const pid = Number((await printed(id, /pid (\d+)/))[1]);
  kill(...NODE, "watchdog");
  const piece = join(stateDir, "logs", id, "0.log");
  const { length } = readFileSync(piece);
  await until("more output", () => readFileSync(piece).length > length + 100);
  release("go");
  await until("its end", () => !isRunning(pid));
  expect(await ended(id)).toMatchObject({ status: "failed", command: { exitCode: 5, signal: null } });
  const text = await log(id);
  expect(text.match(/^line/gm)).toHaveLength(Number(/all (\d+)/.exec(text)![1]));
});

test("after its runner is killed, --timeout holds and the end is an event, though nobody looks", async () => {
  const { add, printed, kill, stateDir } = commands(box());
  const id = await add(PRINTING, "--timeout", "5s");
  const pid = Number((await printed(id, /pid (\d+)/))[1]);
  kill(...NODE);
  await until("its timeout", () => !isRunning(pid));
  const event = await until("its event", () => recordedEvents(stateDir).find(({ subject }) => subject === id));
  expect(event).toMatchObject({
    kind: "job-ended",
    severity: "serious",
    message: expect.stringContaining("--timeout"),
  });
});

test("a stop reaches all of it when its keeper has been killed too", async () => {
  const { add, printed, kill, json, result, stateDir } = commands(box());
  const id = await add(`setsid sh -c 'echo "child $$"; exec sleep 300' & ${PRINTING}`);
  const pids = [(await printed(id, /pid (\d+)/))[1], (await printed(id, /child (\d+)/))[1]].map(Number);
  process.kill(JSON.parse(readFileSync(join(stateDir, "queue", `${id}.started`), "utf8")).owners[0].pid, "SIGKILL");
  kill(...NODE);
  await json("queue", "stop", id);
  expect(pids.filter(isRunning)).toEqual([]);
  expect((await result(id)).status).toBe("stopped");
});

test("the writer of its log is replaced when it is killed", async () => {
  const { add, printed, kill, release, ended } = commands(box());
  const id = await add(PRINTING);
  await printed(id, /line 3/);
  kill("dd");
  release("go");
  await printed(id, /all \d+/);
  expect((await ended(id)).command.exitCode).toBe(5);
});

test("Python's output appears at once", async (context) => {
  const { queue, printed } = commands(box());
  const id = await queue("--", need(context, "python"), "-c", "import time; print('step 1'); time.sleep(300)");
  expect((await printed(id, /step \d/))[0]).toBe("step 1");
});

test("what it leaves behind prints on, and keeps the card until it has gone", async (context) => {
  const { add, printed, ended, heldBy, release } = commands(gpuBox(context, { count: 1, ...IDLE }));
  const first = await add(`(until [ -e one ]; do sleep 0.1; done; ${holding("two")}) &`);
  const second = await add("true");
  expect(await ended(first)).toMatchObject({ status: "ok", warnings: [expect.stringContaining("running")] });
  await heldBy(second, /left processes that may use it/);
  release("one");
  await printed(first, /has 0/);
  release("two");
  expect((await ended(second)).status).toBe("ok");
});

test("a failed job's processes are stopped if they hold its GPU, and only then", async (context) => {
  needHostPids(context);
  const machine = commands(gpuBox(context, { count: 1, ...IDLE }));
  const { add, printed, ended, release, nvml, json } = machine;
  const id = await add(`sleep 300 & echo "rank $!"; sleep 300 & echo "board $!"; ${holding("go")}; exit 1`);
  const [rank, board] = (await printed(id, /rank (\d+)\nboard (\d+)/)).slice(1).map(Number) as [number, number];
  nvml.set({ "gpu0.processes": `${rank}:30000` });
  await until("its listing", async () => (await json("snapshot")).gpus[0].processes[0]?.queuedJob === id);
  await until("a reading of it", () =>
    readFileSync(join(machine.stateDir, "running", id, "watch"), "utf8").includes('"own":true'),
  );
  release("go");
  expect((await ended(id)).warnings.join()).toMatch(/1 process holding a GPU/);
  expect([isRunning(rank), isRunning(board)]).toEqual([false, true]);
});

test("on a full disk it goes on, and its result says that output was lost", async (context) => {
  const disk = box().stateDir;
  try {
    execFileSync("sh", ["-c", 'mkdir "$0" && mount -t tmpfs -o size=2m none "$0"', disk], { stdio: "ignore" });
  } catch {
    context.skip("filling a disk needs the right to mount a tmpfs");
  }
  context.onTestFinished(() => void execFileSync("umount", ["--lazy", disk]));
  const { add, printed, release, ended, folder } = commands(box({}, join(disk, "state")));
  const id = await add(`${holding("go")}; seq 200000 && touch printed; ${holding("end")}`);
  await printed(id, /has/);
  expect(() => writeFileSync(join(disk, "filler"), Buffer.alloc(3 * 2 ** 20))).toThrow("ENOSPC");
  release("go");
  await until("all its output", () => existsSync(join(folder, "printed")));
  writeFileSync(join(disk, "filler"), "");
  release("end");
  expect(await ended(id)).toMatchObject({ status: "ok", warnings: [expect.stringContaining("disk full")] });
});
