// What the tests' Slurm cannot set up: cgroups, MIG, and nodes that answer badly.
import { readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { jobSchema } from "../../../src/core/job.ts";
import { Queue } from "../../../src/queue/queue.ts";
import { closeEndedQueues } from "../../../src/queue/slurm-queues.ts";
import { readEnding } from "../../../src/remote/slurm/node-check.ts";
import { ResultStore } from "../../../src/results/store.ts";
import { ownIdentity } from "../../../src/system/process-identity.ts";
import { allocationOf, pidNamespace } from "../../../src/system/slurm.ts";
import { standinUuid } from "../../standins/nvml.ts";
import { gpuBox } from "../../support/box.ts";
import { cli, scratch } from "../../support/cli.ts";
import { madeUp } from "../../support/stored.ts";

const JOB = { SLURM_JOB_ID: "7", SLURMD_NODENAME: "n1" };

test.for([
  {
    how: "a cgroup refuses the others",
    cards: { "gpu0.lost": 4, "gpu1.lost": 4 },
    env: { SLURM_JOB_GPUS: "2", CUDA_VISIBLE_DEVICES: "0" },
    shown: [2],
    kind: "info",
  },
  {
    how: "the user names another's GPU",
    cards: {},
    env: { SLURM_JOB_GPUS: "2", CUDA_VISIBLE_DEVICES: "0" },
    shown: [2],
    kind: "info",
  },
  { how: "a step has none", cards: {}, env: { SLURM_JOB_GPUS: "2", SLURM_STEP_ID: "0" }, shown: [], kind: "no-gpu" },
  { how: "one is missing", cards: {}, env: { SLURM_JOB_GPUS: "2,3" }, shown: [2], kind: "fault" },
])("a job shows only its own GPUs when $how", async ({ cards, env, shown, kind }, context) => {
  const { gpus, notices } = await gpuBox(context, { count: 3, ...cards } as Record<string, number>, {
    ...JOB,
    ...env,
  }).json("snapshot");
  expect(gpus.map(({ id }) => id)).toEqual(shown.map(standinUuid));
  expect(notices).toMatchObject([{ kind, message: expect.stringContaining("Slurm job 7 was allotted") }]);
});

test("reads cores, memory and MIG instances, and takes a login node for no job", () => {
  const env = { SLURM_CPUS_ON_NODE: "4", SLURM_MEM_PER_CPU: "256", SLURM_JOB_GPUS: "5", CUDA_VISIBLE_DEVICES: "MIG-a" };
  expect(allocationOf({ ...JOB, ...env })).toMatchObject({ cores: 4, memoryBytes: 2 ** 30, gpus: ["MIG-a"] });
  expect(allocationOf({ ...JOB, SLURM_MEM_PER_NODE: "0" })).toMatchObject({ cores: null, memoryBytes: null });
  expect(allocationOf({ SLURM_JOB_ID: "7" })).toBeNull();
});

test("the runs of a job that Slurm killed are stored as stopped, and those of a live one are left", () => {
  const stateDir = scratch();
  const [ended] = ["proc gone 1", ownIdentity()].map((identity, step) => {
    const queue = new Queue(stateDir, `n1.7.${step}`);
    const job = jobSchema.parse(madeUp(1));
    queue.submit([job]);
    const seenFrom = `${hostname()} ${pidNamespace()}`;
    writeFileSync(join(queue.home, "step.json"), JSON.stringify({ pid: process.pid, identity, seenFrom }));
    return job.id;
  });
  closeEndedQueues(stateDir);
  expect(new ResultStore(stateDir).find().results).toMatchObject([{ id: ended, status: "stopped" }]);
});

test("a node's report counts only when it is whole, and its job ended as it says", () => {
  const report = {
    schema: 1,
    id: "a",
    startedAt: "",
    finishedAt: "",
    quick: true,
    verdict: "pass",
    findings: [],
    devices: [],
    jobIds: [],
  };
  const text = JSON.stringify(report, null, 2);
  const read = (stdout: string, status = 0) => readEnding("n1", { status, stdout, stderr: "" }).report;
  expect(read(`Welcome {you}\n${text}\nBye\n`)).toMatchObject({ verdict: "pass" });
  expect(read(text, 143)).toBeNull();
  for (const bad of ["", text.slice(0, -9), text.replace("pass", "fine"), text + " ".repeat(5e6)])
    expect(read(bad)).toBeNull();
});

test.for([
  ["gpu:a100:4(S:0-1),gpu:t4:2,shard:8", ["--gres=gpu:6", "--expect-gpus=6"]],
  ["gpu:a100:1(S:0),gpu:nvidia_a100_1g.5gb:7(S:1)", ["--gres=gpu:8"]],
] as const)(
  "a node with %s is asked for all of it, and MIG instances are not expected as cards",
  async ([gres, asked]) => {
    const folder = scratch();
    writeFileSync(join(folder, "sinfo"), `#!/bin/sh\necho 'n1|gpu*|idle|${gres}|none'\n`, { mode: 0o755 });
    writeFileSync(join(folder, "srun"), `#!/bin/sh\necho "$@" > "$0.args"\n`, { mode: 0o755 });
    await cli(["check", "--slurm"], { PATH: `${folder}${delimiter}${process.env.PATH}` });
    expect(readFileSync(join(folder, "srun.args"), "utf8").match(/--(gres|expect-gpus)=\S+/g)).toEqual(asked);
  },
);
