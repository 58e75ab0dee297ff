// Real programs that fail in real ways, in the queue.
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, type TestContext, test } from "vitest";
import { memoryCgroupOf } from "../../src/why/kernel-records.ts";
import { box, gpuBox } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { until } from "../support/until.ts";
import { outOfMemory, traceback } from "./logs.ts";
import { RANKS, SINGLE, torchrun, withPySpy } from "./programs.ts";

type Box = ReturnType<typeof box>;

const cpuBox = (context: TestContext): Box => box({ ...withPySpy(context), GLOO_SOCKET_IFNAME: "lo", HF_HUB_OFFLINE: "1" });

async function add({ cli }: Box, command: string[], ...options: string[]): Promise<string> {
  const gpus = options.includes("--gpus") ? [] : ["--gpus", "0"];
  const { stdout, stderr } = await cli("queue", "add", ...gpus, ...options, "--", "env", "-C", scratch(), ...command);
  expect(stdout, stderr).toMatch(/^\w+\n$/);
  return stdout.trim();
}

async function ended(machine: Box, id: string) {
  await machine.cli("queue", "wait", id);
  const [[result], [answer]] = [(await machine.json("show", id)).results, (await machine.json("why", id)).answers];
  return { result, answer };
}

const run = async (machine: Box, command: string[], ...options: string[]) => ended(machine, await add(machine, command, ...options));
const eventsOf = async ({ json }: Box, kind: string) => (await json("events")).events.filter((event) => event.kind === kind);

/** The command, with a file system of 4 MB at this path that only it sees. */
function withSmall(context: TestContext, path: string, command: string[]): string[] {
  if (spawnSync("unshare", ["-rm", "true"]).status !== 0) context.skip("this user may not make a mount namespace");
  return ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m none "$0" && exec "$@"', path, ...command];
}

describe("real failures", { timeout: 240_000 }, () => {
  test("an exception on one of three ranks", async (context) => {
    const machine = cpuBox(context);
    const { result, answer } = await run(machine, torchrun(context, 3, "raise"));
    expect(answer).toMatchObject({ cause: "exception", rank: 1, frame: "evaluate (ranks.py:15)", message: "ValueError: the labels are out of range", output: { step: 4, total: 10 } });
    expect(result).toMatchObject({ status: "failed", cause: "exception", diagnoses: [] });
    expect(await eventsOf(machine, "job-ended")).toMatchObject([{ cause: "exception", message: expect.stringContaining("labels are out of range") }]);
    expect((await machine.json("why")).answers).toMatchObject([{ id: result.id, cause: "exception" }]);
  });

  test("a deadlock, which is stopped when that was asked for", async (context) => {
    const machine = cpuBox(context);
    const { result, answer } = await run(machine, torchrun(context, 3, "deadlock"), "--stop-if-stuck", "4s", "--grace", "5s");
    expect(answer).toMatchObject({ cause: "stuck", rank: 1, frame: "evaluate (ranks.py:19)", stacks: [{ ranks: [1] }, { ranks: [0, 2] }] });
    expect(result).toMatchObject({ status: "failed", cause: "stuck", diagnoses: [] });
    expect(await eventsOf(machine, "job-stuck")).toMatchObject([{ subject: result.id, message: expect.stringContaining("rank 1") }]);
  });

  test("a kill for memory, which a kill by hand is not taken for", async (context) => {
    const folder = join(memoryCgroupOf(process.pid)?.folder ?? "/nowhere", `gpubench-test-${process.pid}`);
    try {
      mkdirSync(folder);
      onTestFinished(() => rmdirSync(folder));
      for (const name of ["memory.max", "memory.limit_in_bytes", "memory.swap.max", "memory.swappiness"])
        spawnSync("sh", ["-c", `test -e ${name} && echo ${name.includes("swap") ? 0 : 2 ** 26} > ${name}`], { cwd: folder });
    } catch {
      context.skip("this user may not make a cgroup");
    }
    if (spawnSync("sh", ["-c", `grep -qx ${2 ** 26} memory.max memory.limit_in_bytes`], { cwd: folder }).status !== 0)
      context.skip("a cgroup here has no memory limit");
    const machine = box();
    const greedy = [need(context, "torch"), "-c", "import time; time.sleep(2); b'x' * 2**28"];
    const { answer } = await run(machine, ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', folder, ...greedy]);
    expect(answer).toMatchObject({ cause: "host-out-of-memory", message: expect.stringContaining("64.0 MiB") });
    expect((await run(machine, ["sh", "-c", "kill -9 $$"])).answer.cause).toBe("killed");
  });

  test("a full /dev/shm under a DataLoader", async (context) => {
    const { answer } = await run(box(), withSmall(context, "/dev/shm", [need(context, "torch"), SINGLE, "loader"]));
    expect(answer).toMatchObject({ cause: "shared-memory", message: expect.stringContaining("4.00 MiB") });
  });

  test("a full disk", async (context) => {
    const disk = scratch();
    const { answer } = await run(box(), withSmall(context, disk, [need(context, "torch"), SINGLE, "save", join(disk, "model.pt")]));
    expect(answer.cause).toBe("disk-full");
  });

  test("a port in use", async (context) => {
    const server = createServer();
    onTestFinished(() => void server.close());
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    const { port } = server.address() as { port: number };
    const variables = ["MASTER_ADDR=127.0.0.1", `MASTER_PORT=${port}`, "RANK=0", "WORLD_SIZE=1"];
    const { answer } = await run(box(), [...variables, need(context, "torch"), RANKS, "none"]);
    expect(answer).toMatchObject({ cause: "network", kind: "port-in-use", frame: "main (ranks.py:26)" });
  });

  test("a loss that became nan", async (context) => {
    const machine = box();
    const { result, answer } = await run(machine, [need(context, "torch"), SINGLE, "diverge", "0"]);
    expect(result).toMatchObject({ status: "ok", cause: "nan-loss", output: { step: 12, loss: null, lossIsNan: true } });
    expect(answer.message).toMatch(/nan since step [23]/);
    expect(await eventsOf(machine, "nan-loss")).toHaveLength(1);
  });

  test.for([
    ["loop", 12],
    ["trainer", 12],
    ["lightning", 12],
  ] as const)("a healthy %s, with a pause, raises nothing", async ([mode, total], context) => {
    const machine = cpuBox(context);
    const { result, answer } = await run(machine, [need(context, "torch"), SINGLE, mode, "7"], "--stop-if-stuck", "2s");
    expect(result).toMatchObject({ status: "ok", output: { step: total, total, loss: expect.any(Number) } });
    expect(answer.cause).toBe("none");
    expect((await machine.json("events")).events.map(({ kind }) => kind)).toEqual(["job-ended"]);
  });
});

describe("what only the machine knows", () => {
  /** It puts itself on the stand-in card, changes these readings, and fails once the test has seen them. */
  async function failOn(context: TestContext, settings: string, log: string, seen: (gpu) => unknown) {
    const machine = gpuBox(context, { count: 1, "gpu0.processes": "none", "gpu0.util": 0, "gpu0.usedMib": 0 });
    const path = join(scratch(), "log");
    writeFileSync(path, `${log}\n`);
    const script = `printf '${settings}\\n' $$ >> "$NVML_STANDIN_CONTROL"; until [ -e "$0.go" ]; do sleep 0.1; done; cat "$0"; exit 1`;
    const id = await add(machine, ["sh", "-c", script, path], "--gpus", "1");
    await until("the runner to see it", async () => seen((await machine.json("queue")).jobs[0] ?? {}));
    writeFileSync(`${path}.go`, "");
    return ended(machine, id);
  }
  void failOn; void outOfMemory; void traceback; void readFileSync;
});
