// The user's own commands, from `queue add` to their results.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkBox, verdicts } from "../check/machine.ts";
import { box, gpuBox, isRunning } from "../support/box.ts";
import { until } from "../support/until.ts";
import { commands, holding, IDLE } from "./commands.ts";

test("runs with its arguments, folder and environment, and keeps no secret", async () => {
  const { cli, json, stateDir, folder, result, log } = commands(box({ TOKEN: "hunter2" }));
  await json("queue", "pause");
  const script =
    'printf "%s|" "$PWD" "$(expr "$TOKEN" : ".*")" "$@"; echo "$(cat /proc/self/oom_score_adj)" > /dev/stderr; exit 7';
  const argv = ["sh", "-c", script, "sh", "$(touch made)", "a b", "--json", "-v"];
  const [{ id, ...entry }] = JSON.parse(
    (await cli("queue", "add", "--json", "--cwd", folder, "--", ...argv)).stdout,
  ).jobs;
  expect(entry).toMatchObject({ kind: "command", status: "waiting", devices: [], command: { argv, exitCode: null } });
  const cancelled = (await cli("queue", "add", "--", "true")).stdout.trim();
  expect(statSync(join(stateDir, "queue", `${id}.env`)).mode & 0o777).toBe(0o600);
  await json("queue", "stop", cancelled);
  await json("queue", "resume");
  await cli("queue", "wait");
  const score = readFileSync("/proc/self/oom_score_adj", "utf8");
  expect(await log(id)).toBe(`${realpathSync(folder)}|7|$(touch made)|a b|--json|-v|${score}`);
  expect(await result(id)).toMatchObject({ status: "failed", seconds: null, command: { argv, exitCode: 7 } });
  expect(readdirSync(folder)).toEqual([]);
  expect(spawnSync("grep", ["-r", "hunter2", stateDir]).status).toBe(1);
  expect((await cli("export", "--format", "json", "--anonymous")).stdout).not.toMatch(/touch made|gpubench-test/);

  const again = (await box({ TOKEN: "abc" }, stateDir).cli("history", "rerun", id)).stdout.trim();
  expect((await cli("queue", "log", again, "--follow")).stdout).toContain(`${realpathSync(folder)}|3|`);
  await json("history", "delete", id);
  expect(existsSync(join(stateDir, "logs", id))).toBe(false);
});

test("mistakes are refused before anything is queued", async (context) => {
  const { cli, json } = gpuBox(context, { count: 2, ...IDLE }, { CUDA_VISIBLE_DEVICES: "1" });
  const refusals: [string, RegExp][] = [
    ["-- no-such-program", /was not found/],
    ["--gpus 2 -- true", /1 can be used.*CUDA_VISIBLE_DEVICES=1/],
    ["--device 0 -- true", /hides this GPU/],
    ["--gpus 1 --device 1 -- true", /Give one of them/],
    ["--after nothing -- true", /no job "nothing"/],
    ["--cwd /no/such -- true", /no folder/],
    ["--tag a --tag b -- true", /--tag is given more than once/],
    ["-- HF_TOKEN=abc ./train", /^[^=]*setting HF_TOKEN.*`env`[^=]*$/],
    ["--sweep learning-rate=1,2 -- true", /not a valid variable/],
    ["--sweep a=1,2,3,4,5,6,7,8,9,10,11 --repeat 100 -- true", /1,100 jobs/],
    ["--gpu-memory 20 -- true", /with its unit/],
    ["--gpu-memory 900GiB -- true", /wait for ever for 900 GiB/],
    ["true -q", /then --, then the command/],
  ];
  for (const [line, said] of refusals)
    expect(await cli("queue", "add", ...line.split(" ")), line).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(said),
    });
  expect((await cli("queue", "add", "--", "python train.py")).stderr).toContain("`sh -c`");
  expect((await json("queue")).jobs).toEqual([]);
});

test("commands share out the free GPUs, outlive their runner, and can be compared", async (context) => {
  const links = { "gpu1.nvlinkPeer": 3, "gpu3.nvlinkPeer": 1, "gpu0.nvlinkPeer": 2, "gpu2.nvlinkPeer": 0 };
  const machine = commands(gpuBox(context, { count: 4, ...IDLE, ...links, "gpu0.processes": `${process.pid}:9000` }));
  const { add, printed, entry, result, release, json, cli, processes } = machine;
  const pair = await add(holding("go"), "--gpus", "2", "--tag", "before");
  const one = await add(holding("go"), "--tag", "after");
  await printed(pair, /has 1,3\./);
  await printed(one, /has 2\./);
  const last = await add("true", "--gpus", "0", "--after", one);
  await until("a reason", async () => (await entry(last)).heldBy === `job ${one} to succeed`);
  const [beside] = (await json("run", "matmul", "--quick", "--device", "cpu", "--duration", "2s")).results;
  expect(beside.alongside.map(({ id }) => id)).toEqual([pair, one]);
  expect(beside.warnings.join()).toContain(one);

  for (const { pid } of processes().filter(({ program }) => program === "runner")) process.kill(pid, "SIGKILL");
  expect(await entry(pair)).toMatchObject({ status: "running", devices: [{ index: 1 }, { index: 3 }] });
  release("go");
  await until("the pause", async () => (await json("queue")).paused);
  await json("queue", "resume");
  expect((await cli("queue", "wait")).status).toBe(0);
  expect((await result(last)).status).toBe("ok");
  const stored = await result(pair);
  expect(stored).toMatchObject({ status: "ok", command: { exitCode: 0 }, energy: { meanWatts: 101.5 + 103.5 } });
  expect(stored.seconds.median).toBeGreaterThan(2);
  expect(stored.memory.peakProcessBytes).toBeGreaterThan(0);
  expect(stored.detail.timeline.length).toBeGreaterThan(1);
  expect(stored.diagnoses.map(({ kind }) => kind)).toContain("gpu-unused");
  expect((await json("compare", "before", "after")).comparisons).toMatchObject([
    { differences: expect.arrayContaining(["GPUs: 2 → 1"]) },
  ]);
  await machine.untilNothingRuns();
});

test("a stop gives its whole tree one SIGTERM and time to save, and then SIGKILL", async () => {
  const { add, printed, log, result, json, cli } = commands(box());
  const detached = `setsid sh -c 'trap "echo child saved; exit" TERM; echo ready; sleep 300 & wait'`;
  const saving = await add(`trap "sleep 0.5; echo saved; exit 0" TERM; ${detached} & sleep 300 & wait`);
  const deaf = await add(`(trap "" TERM; exec setsid sh -c 'echo pid $$; exec sleep 300') & wait`, "--grace", "300ms");
  const late = await add("sleep 300", "--timeout", "500ms");
  const after = await add("true", "--after", late);
  await printed(saving, /ready/);
  const pid = Number((await printed(deaf, /pid (\d+)/))[1]);
  await json("queue", "stop", saving, deaf);
  expect(await log(saving)).toBe("ready\nchild saved\nsaved\n");
  expect(await result(saving)).toMatchObject({ status: "stopped", seconds: null, command: { exitCode: 0 } });
  expect((await result(deaf)).reason).toMatch(/killed.*300 ms after SIGTERM/);
  expect(isRunning(pid)).toBe(false);
  await cli("queue", "wait");
  expect(await result(late)).toMatchObject({ status: "failed", problem: "deadline", command: { signal: "SIGTERM" } });
  expect(await result(after)).toMatchObject({ status: "skipped", problem: "after-failed" });
});

test("no benchmark or check takes a command's GPU, nor does heat or its loss end the command", async (context) => {
  const { add, printed, entry, result, release, json, cli, check, cuda } = commands(
    checkBox(context, { "gpu1.fault": 1 }),
  );
  const id = await add(holding("go"));
  await printed(id, /has 0/);
  expect(verdicts(await check("--quick", "--force"))).toEqual(["not-judged", "fail"]);
  const second = await add("true");
  const [bench] = (await json(..."run bandwidth --quick --set mib=1 --device 0 --detach".split(" "))).jobs;
  await until("a reason", async () => (await entry(bench.id)).heldBy?.includes(id));
  expect((await entry(second)).status).toBe("waiting");
  await json("queue", "stop", bench.id);
  cuda.set({ "gpu0.temperature": 105, "gpu0.lost": 15 });
  await until("the loss", async () =>
    (await json("events")).events.some(({ gpuIndex, severity }) => gpuIndex === 0 && severity === "serious"),
  );
  release("go");
  await cli("queue", "log", id, "--follow");
  expect((await result(id)).status).toBe("ok");
  await until("a new reason", async () => (await entry(second)).heldBy?.includes("GPU 0: it is lost"));
});
