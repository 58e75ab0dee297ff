import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { lockState, takeLock } from "../../src/queue/lock.ts";
import { nameScratch, removeScratch } from "../../src/system/scratch.ts";
import { box, ENDLESS, isRunning } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { until } from "../support/until.ts";

const QUICK = ["add", "--quick", "--device", "cpu"];
const statuses = ({ results }) => results.map(({ status }) => status);

test.for([
  ["SIGKILL", /killed.*memory/],
  ["SIGSEGV", /crashed \(SIGSEGV\)/],
  ["SIGABRT", /crashed \(SIGABRT\)/],
] as const)("a job that dies of %s fails with the reason, and the next one starts", async ([signal, reason]) => {
  const machine = box();
  const following = machine.start("run", ...ENDLESS, "--json");
  const { pid } = await machine.running();
  await machine.cli("run", ...QUICK, "--detach");
  process.kill(pid, signal);
  const { status, stdout, stderr } = await following.ended;
  expect(status).toBe(1);
  expect(JSON.parse(stdout).results).toMatchObject([
    { status: "failed", reason: expect.stringMatching(reason), seconds: null, flopsPerSecond: null },
  ]);
  expect(stderr).not.toMatch(/\n\s+at /);
  await machine.cli("queue", "wait");
  expect(statuses(await machine.json("history"))).toEqual(["failed", "ok"]);
});

test("a job that hangs is killed at its deadline, and the next one starts", async () => {
  const machine = box();
  await machine.cli("run", ...ENDLESS, "--timeout", "6s", "--detach");
  const { pid } = await until("the job's process", async () =>
    (await machine.json("queue")).jobs.find((job) => job.pid),
  );
  process.kill(pid, "SIGSTOP");
  expect(statuses(await machine.json("run", ...QUICK))).toEqual(["ok"]);
  expect((await machine.json("history")).results[0]).toMatchObject({
    status: "failed",
    reason: expect.stringMatching(/deadline of 6.*--timeout/),
  });
  expect(isRunning(pid)).toBe(false);
});

test("after the runner is killed, its job ends and fails, and those that waited come back paused", async () => {
  const machine = box();
  await machine.cli("run", ...ENDLESS, "--detach");
  await machine.running();
  await machine.cli("run", ...QUICK, "--tag", "held", "--detach");
  for (const { pid } of machine.processes().filter(({ program }) => program === "runner")) process.kill(pid, "SIGKILL");
  await machine.untilNothingRuns();
  expect(await machine.json("queue")).toMatchObject({
    paused: true,
    jobs: [{ tag: "held", status: "waiting", paused: true }],
  });
  expect((await machine.json("history")).results).toMatchObject([
    { status: "failed", reason: expect.stringMatching(/runner crashed/) },
  ]);
  expect((await machine.cli("queue", "wait")).status).toBe(3);
  // A new run is not held behind them.
  expect(statuses(await machine.json("run", ...QUICK))).toEqual(["ok"]);
  await machine.cli("queue", "resume");
  expect((await machine.cli("queue", "wait")).status).toBe(0);
  expect(statuses(await machine.json("history"))).toEqual(["failed", "ok", "ok"]);
});

test("Ctrl-C on run stops its own jobs and no others", async () => {
  const machine = box();
  const following = machine.start("run", ...ENDLESS, "--set", "size=32", "--json");
  await machine.running();
  await machine.cli("run", ...QUICK, "--detach");
  following.child.kill("SIGINT");
  const { status, stdout } = await following.ended;
  expect([status, statuses(JSON.parse(stdout))]).toEqual([130, ["stopped", "stopped"]]);
  await machine.untilNothingRuns();
  expect(statuses(await machine.json("history"))).toEqual(["stopped", "stopped", "ok"]);
});

test("a hang-up on run leaves its job running, and queue stop ends it", async () => {
  const machine = box();
  const following = machine.start("run", ...ENDLESS);
  const { id, pid } = await machine.running();
  following.child.kill("SIGHUP");
  await following.ended;
  expect((await machine.json("queue")).jobs).toMatchObject([{ id, status: "running" }]);
  expect((await machine.cli("queue", "stop", id.slice(-5))).status).toBe(0);
  expect(isRunning(pid)).toBe(false);
  expect(statuses(await machine.json("show", id))).toEqual(["stopped"]);
});

test("a paused queue starts nothing, and a waiting job can still be stopped", async () => {
  const machine = box();
  await machine.cli("queue", "pause");
  const { results } = await machine.json("run", ...QUICK, "--set", "rows=10,20", "--detach");
  await machine.cli("queue", "stop", results[0].id);
  await machine.untilNothingRuns();
  expect(await machine.json("queue", "list")).toMatchObject({
    paused: true,
    jobs: [{ id: results[1].id, status: "waiting" }],
  });
  await machine.cli("queue", "resume");
  await machine.cli("queue", "wait");
  expect((await machine.json("history")).results).toMatchObject([
    { status: "stopped", startedAt: null },
    { status: "ok" },
  ]);
});

test("jobs queued from many processes at once each run once, one at a time, and the files are private", async () => {
  const machine = box();
  const runs = await Promise.all([1, 2, 3, 4, 5].map((tag) => machine.json("run", ...QUICK, "--tag", String(tag))));
  expect(runs.flatMap(statuses)).toEqual(Array(5).fill("ok"));
  await machine.untilNothingRuns();
  const spans = (await machine.json("history")).results
    .map(({ startedAt, finishedAt }) => [startedAt, finishedAt])
    .sort();
  expect(spans).toHaveLength(5);
  expect(spans.flat()).toEqual(spans.flat().sort());
  expect(readdirSync(join(machine.stateDir, "queue"))).toEqual([]);
  for (const name of ["", ...readdirSync(machine.stateDir, { recursive: true })])
    expect(statSync(join(machine.stateDir, String(name))).mode & 0o077).toBe(0);
});

test("a job gets the variables of the shell that queued it, not the runner's, and no secret is stored", async () => {
  const machine = box({ CUDA_VISIBLE_DEVICES: "3" });
  await machine.cli("run", ...ENDLESS, "--detach");
  const first = await machine.running();
  const other = box({ GPUBENCH_TUI_STATE_DIR: machine.stateDir, VK_LOADER_DEBUG: "none", HF_TOKEN: "secret" });
  const [second] = (await other.json("run", ...ENDLESS, "--detach")).results;
  expect(readFileSync(join(machine.stateDir, "queue", `${second.id}.json`), "utf8")).not.toContain("secret");
  await machine.cli("queue", "stop", first.id);
  const { pid } = await machine.running();
  const environment = execFileSync("ps", [process.platform === "darwin" ? "-Eww" : "eww", "-p", String(pid)], {
    encoding: "utf8",
  });
  expect(environment).toMatch(/VK_LOADER_DEBUG=none/);
  expect(environment).toMatch(/ORT_DISABLE_TELEMETRY=1/);
  expect(environment).not.toMatch(/CUDA_VISIBLE_DEVICES/);
});

test("a temporary folder that a queue file names is removed only if it is a job's", () => {
  const [jobs, other] = [basename(nameScratch()), "datasets"].map((name) => join(scratch(), name));
  for (const folder of [jobs!, other!]) {
    mkdirSync(folder);
    removeScratch(folder);
  }
  expect([existsSync(jobs!), existsSync(other!)]).toEqual([false, true]);
});

test("a lock whose PID now belongs to another process is abandoned", () => {
  const stateDir = scratch();
  const lock = takeLock(stateDir);
  expect([lock?.afterCrash, lockState(stateDir), takeLock(stateDir)]).toEqual([false, "held", null]);
  const owner = join(stateDir, "lock/1/owner");
  const { pid, identity } = JSON.parse(readFileSync(owner, "utf8"));
  writeFileSync(owner, JSON.stringify({ pid, identity: `${identity}1` }));
  expect(lockState(stateDir)).toBe("abandoned");
  const next = takeLock(stateDir);
  expect(next?.afterCrash).toBe(true);
  next?.release();
  expect(lockState(stateDir)).toBe("free");
});
