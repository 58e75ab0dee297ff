import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { freePort } from "../../src/system/network.ts";
import { cluster } from "../remote/slurm/cluster.ts";
import { machines } from "../remote/ssh/sshd.ts";
import { listening, pretendCuda, ranksOf } from "../standins/torch.ts";
import { box, isRunning } from "../support/box.ts";
import { cli, scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { BIN } from "../support/paths.ts";
import { until } from "../support/until.ts";

const ENDLESS = ["run", "all-reduce", "--set", "mib=1", "--duration", "10m"];

test("a rank that hangs is named before the job's own deadline", async (context) => {
  const machine = box({ GPUBENCH_TUI_PYTHON: need(context, "torch") });
  const ended = machine.json(...ENDLESS, "--timeout", "30s");
  process.kill(ranksOf((await machine.running()).pid)[0]!, "SIGSTOP");
  expect((await ended).results).toMatchObject([{ reason: expect.stringMatching(/^Rank 0 hung/), failedRanks: [0] }]);
  await machine.untilNothingRuns();
});

test.for([
  ["SIGSEGV", /^Rank 1 \(node 1, b\) died/],
  ["SIGSTOP", /^Rank 1 \(node 1, b\) hung/],
] as const)("across hosts, a rank that gets %s is named, and no process is left", async ([signal, reason], context) => {
  const far = { env: { GPUBENCH_TUI_PYTHON: pretendCuda(context) } };
  const { flags, env } = await machines(context, { a: far, b: far });
  const log = join(scratch(), "log");
  const line = [...ENDLESS, "--set", "patience=15", "--rendezvous", "127.0.0.1", "--json", ...flags];
  const ended = cli(line, { ...env, GLOO_PRETEND_RANK_LOG: log });
  const pids = await until("both ranks", () => {
    const lines = readFileSync(log, { encoding: "utf8", flag: "a+" }).trim().split("\n").sort();
    return lines.length === 2 && lines.map((each) => Number(each.split(" ")[1]));
  });
  // gloo's own two, and the rendezvous.
  expect(listening(pids)).toEqual(Array(3).fill(expect.stringMatching(/^127\.0\.0\.1:/)));
  process.kill(pids[1]!, signal);
  const { status, stdout } = await ended;
  expect(JSON.parse(stdout).results).toMatchObject([
    { host: "b", status: "failed", reason: expect.stringMatching(reason) },
  ]);
  expect(status).toBe(1);
  expect(pids.filter(isRunning)).toEqual([]);
});

test("a host that is down, or has no PyTorch, ends the job on the others", async (context) => {
  const env = { GPUBENCH_TUI_PYTHON: need(context, "torch") };
  const fleet = await machines(context, { a: { env }, bare: {}, down: { fault: "down" } });
  const run = async (other: string) => {
    const { status, stdout } = await cli(
      [...ENDLESS, "--json", "--rendezvous=127.0.0.1", "--host", "a", "--host", other],
      fleet.env,
    );
    return { status, ...JSON.parse(stdout) };
  };
  expect(await run("bare")).toMatchObject({ status: 3, results: [{ host: "bare", status: "skipped" }] });
  expect(await run("down")).toMatchObject({
    status: 1,
    results: [{ status: "stopped" }],
    hosts: [{ problem: null }, { host: "down", exitStatus: 1 }],
  });
});

test("a node that cannot connect says so, and the first node says which is missing", async (context) => {
  const node = (rank: number, port: number) =>
    box({ GPUBENCH_TUI_PYTHON: need(context, "torch") }).json(
      ...ENDLESS,
      "--set=nodes=2",
      "--set=patience=10",
      `--node-rank=${rank}`,
      `--rendezvous=127.0.0.1:${port}`,
    );
  const [first, second] = await Promise.all([
    node(0, await freePort("127.0.0.1")),
    node(1, await freePort("127.0.0.1")),
  ]);
  expect(first.results[0].reason).toMatch(/^Node 1 did not connect to 127.0.0.1 port/);
  expect(second.results[0].reason).toMatch(/\(node 1\) cannot connect to 127.0.0.1 port \d+ \(Connection refused\)/);
});

test("the tasks of a Slurm step are its nodes, and print one document", async (context) => {
  const { env } = box({ GPUBENCH_TUI_PYTHON: need(context, "torch"), LD_LIBRARY_PATH: "" });
  const { run } = await cluster(context, env);
  const { status, stdout, stderr } = await run(
    "srun",
    "--ntasks=2",
    "--mem=4000",
    process.execPath,
    BIN,
    "run",
    "all-reduce",
    "--quick",
    "--set=mib=1,2",
    "--json",
  );
  expect(JSON.parse(stdout).results, stderr).toMatchObject(
    Array(2).fill({ status: "ok", collective: { ranks: 2, nodes: 2 } }),
  );
  expect(status).toBe(0);
});
