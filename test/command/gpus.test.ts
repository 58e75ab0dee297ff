// Which GPUs a command gets, in what form, and among other users.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gpuVariables } from "../../src/command/gpu-variables.ts";
import { gpuDevice } from "../../src/core/device.ts";
import { unknownGpu } from "../../src/core/unknown.ts";
import { checkBox, verdicts } from "../check/machine.ts";
import { standinUuid } from "../standins/nvml.ts";
import { box, gpuBox } from "../support/box.ts";
import { need } from "../support/extras.ts";
import { homeOf, installed, needRoot, sharedStandins, USER } from "../support/installed.ts";
import { until } from "../support/until.ts";
import { commands, holding, IDLE, needHostPids } from "./commands.ts";

const card = (index: number, more = {}) => ({
  ...unknownGpu({ id: `GPU-${index}`, index, vendor: "nvidia" }),
  ...{ pciAddress: `0000:${10 + index}:00.0`, ...more },
});

test.for([
  ["healthy cards", [card(0), card(1), card(2)], {}, "2"],
  ["a lost card before it", [card(0, { status: "lost" }), card(1), card(2)], {}, "GPU-2"],
  ["a lost card after it", [card(0), card(1), card(2), card(3, { status: "lost" })], {}, "2"],
  ["MIG on another", [card(0, { migInstances: [] }), card(1), card(2)], {}, "GPU-2"],
  ["cards that a cgroup keeps from us", [card(2), card(3)], {}, "GPU-2"],
  ["a Slurm job with no cgroup", [card(2), card(3)], { SLURM_JOB_ID: "1", CUDA_VISIBLE_DEVICES: "2,3" }, "2"],
  ["indexes out of the bus's order", [card(0, { pciAddress: "0000:ff:00.0" }), card(1), card(2)], {}, "GPU-2"],
] as const)("among %s", ([, cards, env, visible]) => {
  expect(gpuVariables([gpuDevice(card(2))], cards, env)).toEqual({
    CUDA_VISIBLE_DEVICES: visible,
    CUDA_DEVICE_ORDER: "PCI_BUS_ID",
    GPUBENCH_TUI_GPU_UUIDS: "GPU-2",
  });
});

test("AMD cards come in HIP's variable, without ROCr's, which Ray refuses", () => {
  const amd = card(1, { vendor: "amd", rocm: { firstDevice: 2, partitions: 2, uuid: "GPU-ab", accessible: true } });
  expect(gpuVariables([gpuDevice(amd)], [amd], {})).toMatchObject({
    HIP_VISIBLE_DEVICES: "2,3",
    CUDA_VISIBLE_DEVICES: "2,3",
    ROCR_VISIBLE_DEVICES: null,
  });
});

test.for([
  ["deepspeed", ["--master_addr", "127.0.0.1", "--master_port", "29611"]],
  ["torchrun", ["--nproc-per-node", "2", "--master-addr", "127.0.0.1", "--master-port", "29612"]],
] as const)(
  "%s starts its ranks on the cards that it was given",
  { timeout: 180_000 },
  async ([launcher, options], context) => {
    const bin = join(need(context, "torch"), "..");
    // With no real card to count, DeepSpeed takes their number from LOCAL_SIZE.
    const env = { DS_ACCELERATOR: "cpu", LOCAL_SIZE: "4", PATH: `${bin}:${process.env.PATH}` };
    const { queue, log, cli, result, folder } = commands(gpuBox(context, { count: 4, ...IDLE }, env));
    const script = `import os\nos.write(1, "rank {RANK} sees {CUDA_VISIBLE_DEVICES}\\n".format(**os.environ).encode())`;
    writeFileSync(join(folder, "train.py"), script);
    const id = await queue("--device", "1,3", "--", launcher, ...options, "train.py");
    await cli("queue", "wait");
    expect((await log(id)).match(/^rank.*/gm)?.sort(), await log(id)).toEqual(["rank 0 sees 1,3", "rank 1 sees 1,3"]);
    expect(await result(id)).toMatchObject({ status: "ok", workload: "train.py" });
  },
);

test("a MIG instance is a device of its own, and a caller that is confined to one gets that one", async (context) => {
  const machine = commands(gpuBox(context, { count: 1, "gpu0.mig": 2, ...IDLE }));
  const { add, printed, heldBy, json, stateDir, nvml } = machine;
  const [first, second] = (await json("snapshot")).gpus[0].migInstances.map(({ id }) => id);
  const confined = commands(box({ ...nvml.env, CUDA_VISIBLE_DEVICES: second }, stateDir));
  await printed(await confined.add(holding("go")), new RegExp(`has ${second}\\.`));
  await heldBy(await confined.add("true"), /has it/);
  await printed(await add(holding("go")), new RegExp(`has ${first}\\.`));
});

test("a job on a card that it was not given raises an event, and its figures follow it", async (context) => {
  needHostPids(context);
  const { add, printed, event, release, ended, nvml, json } = commands(gpuBox(context, { count: 2, ...IDLE }));
  const id = await add(holding("go"), "--device", "1");
  nvml.set({ "gpu0.processes": `${(await printed(id, /pid (\d+)/))[1]}:40000`, "gpu0.watts": 600 });
  expect(await event("job-on-other-gpu")).toMatchObject({ gpuIndex: 0, subject: id });
  nvml.set({ "gpu0.processes": "none" });
  await until("its leaving", async () => (await json("snapshot")).gpus[0].processes.length === 0);
  await event("gpu-free");
  release("go");
  expect(await ended(id)).toMatchObject({
    devices: [{ index: 0 }],
    command: { givenGpus: [standinUuid(1)] },
    memory: { peakGpuBytes: 40_000 * 2 ** 20 },
    telemetry: { maxPowerWatts: expect.closeTo(600, -1) },
  });
  expect((await json("events")).events.map(({ kind }) => kind)).not.toContain("process-vanished");
});

test("two users never get one card, see who has it, and take turns", async (context) => {
  needRoot(context);
  const [{ run }, home] = [installed(), homeOf(USER)];
  const root = commands(gpuBox(context, { count: 1, ...IDLE }));
  const other = commands(box(sharedStandins(root.nvml.env), join(home, "state")));
  const script = (who: string) => `mkdir card && echo ${who} >> order && ${holding("go")} && rm -f go && rmdir card`;
  const order = join(root.folder, "order");
  writeFileSync(order, "", { mode: 0o666 });
  const addAsUser = () =>
    run(["queue", "add", "--cwd", root.folder, "--", "sh", "-c", script("user")], other.env, USER).stdout.trim();
  await root.printed(await root.add(`chmod 666 order; ${script("root")}`), /has 0/);
  await root.add(script("root"), "--repeat", "2");
  await other.heldBy(addAsUser(), /reserved by root/);
  addAsUser();
  expect((await other.json("snapshot")).gpus[0].reservedBy).toEqual(["root"]);
  expect((await other.cli("snapshot")).stdout).toMatch(/reserved/);
  const started = () => readFileSync(order, "utf8").split("\n").slice(0, -1);
  for (const [turn, who] of ["root", "user", "root", "user", "root"].entries()) {
    await until(`turn ${turn}`, () => started().length > turn);
    expect(started().slice(turn)).toEqual([who]);
    // A queue is back in line only once it has stored its last result, which may take longer than one of these jobs.
    await until("the other queue to wait", async () => {
      const { jobs } = await (who === "root" ? other : root).json("queue");
      return jobs.length === 0 || (jobs[0].status === "waiting" && /reserved by/.test(jobs[0].heldBy));
    });
    root.release("go");
  }
  expect((await Promise.all([root, other].map(({ cli }) => cli("queue", "wait")))).map(({ status }) => status)).toEqual(
    [0, 0],
  );
});

test("a lease outlasts its runner, and benchmarks and checks of another queue respect it", async (context) => {
  const checker = checkBox(context);
  const owner = commands(box({ ...checker.env, GPUBENCH_TUI_STATE_DIR: box().stateDir }));
  const other = commands(checker);
  await owner.printed(await owner.add(holding("go")), /has 0/);
  owner.kill("runner", "sampler", "watchdog");
  expect(verdicts(await checker.check("--quick", "--force"))).toEqual(["not-judged", "pass"]);
  const [bench] = (await other.json(..."run bandwidth --quick --set mib=1 --device 0 --detach".split(" "))).jobs;
  await other.heldBy(bench.id, /reserved by/);
  owner.release("go");
  await owner.cli("queue", "wait");
  expect((await other.ended(bench.id)).status).toBe("ok");
});
