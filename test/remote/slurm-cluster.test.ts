import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkBox } from "../check/machine.ts";
import { cluster } from "../remote/slurm/cluster.ts";
import { standinUuid } from "../standins/nvml.ts";
import { ENDLESS } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { BIN } from "../support/paths.ts";
import { until } from "../support/until.ts";

const PROGRAM = [process.execPath, BIN];

test("check --slurm merges the nodes, and never passes one that did not run", async (context) => {
  const machine = checkBox(context, { count: 3 });
  const { run, start, jobs } = await cluster(context, machine.env);
  const check = [...PROGRAM, "check", "--slurm", "--quick", "--rules", machine.rules];
  const all = await run(...check, "--json", "--nodelist", "n[1-3]", "--slurm-option=--comment=a b; $(false)");
  const report = JSON.parse(all.stdout);
  expect(report.hosts, all.stderr).toMatchObject([
    { host: "n1", verdict: "pass" },
    { host: "n2", verdict: "fail", problem: expect.stringMatching(/drain.*bad fan/) },
    { host: "n3", verdict: "fail", problem: "Slurm has no such node." },
  ]);
  expect(report.devices.map(({ id }) => id)).toEqual([0, 1, 2].map(standinUuid));
  expect(report.findings).toContainEqual(expect.objectContaining({ message: "3 GPUs found, and 3 expected." }));
  expect(all.status).toBe(1);

  const asleep = await run(...check, "--json", "--partition=cloud");
  expect(asleep).toMatchObject({ status: 3, stderr: expect.stringContaining("Left out 1 node") });
  expect(JSON.parse(asleep.stdout)).toMatchObject({ hosts: [], leftOut: [{ host: "c1", state: "idle~" }] });
  expect((await run("sinfo", "-h", "-n", "c1", "-p", "cloud", "-o", "%T")).stdout).toBe("idle~\n");

  await run("sbatch", "--job-name=other", "--gres=gpu:1", "--wrap=sleep 600");
  await until("the other job", async () => (await jobs()) === "other RUNNING");
  const late = await run(...check, "--partition=gpu", "--slurm-wait=1s");
  expect(late).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/n1 +no report.*n1: It gave no report: srun/s),
  });

  for (const [state, ...more] of [["PENDING"], ["RUNNING", "--slurm-option=--gres=gpu:1"]]) {
    const { child, ended } = start(...check, "--nodelist=n1", ...more);
    await until(state!, async () => (await jobs()).includes(`gpubench-check ${state}`));
    child.kill("SIGINT");
    expect((await ended).status).toBe(130);
    await until("only the other job", async () => (await jobs()) === "other RUNNING");
  }
  for (const bad of ["--nodelist=n1;id", "--partition=gpv", "--slurm-option=id"])
    expect((await run(...check, bad)).status, bad).toBe(2);
}, 120_000);

test("two jobs on a node keep to their own GPUs and queues, and a runner ends with its job", async (context) => {
  const machine = checkBox(context, { count: 3 });
  const { run, start } = await cluster(context, machine.env);
  const [queued, release] = [join(scratch(), "queued"), join(scratch(), "release")];
  const script = `"$@" && touch ${queued} && until [ -e ${release} ]; do sleep 0.1; done`;
  const first = start("srun", "--gres=gpu:1", "sh", "-c", script, "sh", ...PROGRAM, "run", ...ENDLESS, "--detach");
  await until("the first job's run", () => existsSync(queued));
  const inJob = async (...args: string[]) =>
    JSON.parse((await run("salloc", "--gres=gpu:1", "--mem=2000", "srun", ...PROGRAM, ...args, "--json")).stdout);
  expect(await inJob("snapshot")).toMatchObject({
    gpus: [{ id: standinUuid(1) }],
    host: { memory: { limitBytes: 2000 * 2 ** 20 } },
  });
  const { results } = await inJob("run", "bandwidth", "--device", "all", "--set", "mib=1", "--samples", "3");
  expect(results).toMatchObject([
    { status: "ok", device: { id: standinUuid(1) }, threads: expect.toBeOneOf([1, null]) },
  ]);
  expect((await machine.json("queue")).jobs).toEqual([]);

  writeFileSync(release, "");
  await first.ended;
  await until("the runner's end", () => machine.processes().every(({ program }) => !/^(runner|job)$/.test(program)));
  const history = await machine.json("history");
  expect(history.results.map(({ workload, status }) => `${workload} ${status}`).sort()).toEqual([
    "bandwidth ok",
    "matmul stopped",
  ]);
}, 120_000);
