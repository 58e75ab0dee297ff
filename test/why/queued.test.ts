// Real programs that fail in real ways, in the queue.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, type TestContext, test } from "vitest";
import { memoryCgroupOf } from "../../src/why/kernel-records.ts";
import { commands, IDLE, needHostPids } from "../command/commands.ts";
import { machines } from "../remote/ssh/sshd.ts";
import { box, gpuBox } from "../support/box.ts";
import { cli, scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { screen } from "../support/screen.ts";
import { until } from "../support/until.ts";
import { RANKS, SINGLE, torchrun, withPySpy } from "./programs.ts";

type Box = ReturnType<typeof box>;

const cpuBox = (context: TestContext): Box =>
  box({ ...withPySpy(context), GLOO_SOCKET_IFNAME: "lo", HF_HUB_OFFLINE: "1" });

async function add(machine: Box, command: string[], ...options: string[]): Promise<string> {
  const gpus = options.includes("--gpus") ? [] : ["--gpus", "0"];
  const { stdout, stderr } = await machine.cli(
    "queue",
    "add",
    ...gpus,
    ...options,
    "--",
    "env",
    "-C",
    scratch(),
    ...command,
  );
  expect(stdout, stderr).toMatch(/^\w+\n$/);
  return stdout.trim();
}

async function ended(machine: Box, id: string) {
  await machine.cli("queue", "wait", id);
  const [[result], [answer]] = [(await machine.json("show", id)).results, (await machine.json("why", id)).answers];
  return { result, answer };
}

const run = async (machine: Box, command: string[], ...options: string[]) =>
  ended(machine, await add(machine, command, ...options));
const eventsOf = async ({ json }: Box, kind: string) =>
  (await json("events")).events.filter((event) => event.kind === kind);

/** The command, with a file system of 4 MB at this path that only it sees. */
function withSmall(context: TestContext, path: string, command: string[]): string[] {
  if (spawnSync("unshare", ["-rm", "true"]).status !== 0) context.skip("this user may not make a mount namespace");
  return ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m none "$0" && exec "$@"', path, ...command];
}

describe("real failures", { timeout: 240_000 }, () => {
  test("an exception on one of three ranks", async (context) => {
    const machine = cpuBox(context);
    const { result, answer } = await run(machine, torchrun(context, 3, "raise"));
    expect(answer).toMatchObject({
      cause: "exception",
      rank: 1,
      frame: "evaluate (ranks.py:15)",
      message: "ValueError: the labels are out of range",
      output: { step: 4, total: 10 },
    });
    expect(result).toMatchObject({ status: "failed", cause: "exception", diagnoses: [] });
    expect(await eventsOf(machine, "job-ended")).toMatchObject([
      { cause: "exception", message: expect.stringContaining("labels are out of range") },
    ]);
    expect((await machine.json("why")).answers).toMatchObject([{ id: result.id, cause: "exception" }]);
  });

  test("a deadlock, which is stopped when that was asked for", async (context) => {
    const machine = cpuBox(context);
    const { result, answer } = await run(
      machine,
      torchrun(context, 3, "deadlock"),
      "--stop-if-stuck",
      "4s",
      "--grace",
      "5s",
    );
    expect(answer).toMatchObject({
      cause: "stuck",
      rank: 1,
      frame: "evaluate (ranks.py:19)",
      stacks: [{ ranks: [1] }, { ranks: [0, 2] }],
    });
    expect(result).toMatchObject({ status: "failed", cause: "stuck", diagnoses: [] });
    expect(await eventsOf(machine, "job-stuck")).toMatchObject([
      { subject: result.id, message: expect.stringContaining("rank 1") },
    ]);
  });

  test("a kill for memory, which a kill by hand is not taken for", async (context) => {
    const folder = join(memoryCgroupOf(process.pid)?.folder ?? "/nowhere", `gpubench-test-${process.pid}`);
    try {
      mkdirSync(folder);
      onTestFinished(() => rmdirSync(folder));
      for (const name of ["memory.max", "memory.limit_in_bytes", "memory.swap.max", "memory.swappiness"])
        spawnSync("sh", ["-c", `test -e ${name} && echo ${name.includes("swap") ? 0 : 2 ** 26} > ${name}`], {
          cwd: folder,
        });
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
    const { answer } = await run(
      box(),
      withSmall(context, disk, [need(context, "torch"), SINGLE, "save", join(disk, "model.pt")]),
    );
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
    expect(result).toMatchObject({
      status: "ok",
      cause: "nan-loss",
      output: { step: 12, loss: null, lossIsNan: true },
    });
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

describe("on a stand-in card", () => {
  const onCard = (context: TestContext, settings = {}) =>
    commands(gpuBox(context, { count: 1, ...IDLE, "gpu0.processes": "none", ...settings }, withPySpy(context)));
  const set = (...lines: string[]): string =>
    `printf '%s\\n' ${lines.map((line) => `"gpu0.${line}"`).join(" ")} >> "$NVML_STANDIN_CONTROL"`;
  const fail = (error: string): string => `echo '${error}'; exit 1`;

  test("a CUDA error is put down to the card only with an Xid that no program causes", async (context) => {
    const machine = onCard(context);
    const causeWith = async (xid: number) => {
      const id = await machine.add(
        `sleep 1; ${set(`xid ${xid}`)}; sleep 2; ${fail("RuntimeError: CUDA error: unspecified launch failure")}`,
      );
      const { cause, answer } = await machine.ended(id);
      return [cause, answer.evidence.at(-1)];
    };
    expect(await causeWith(31)).toEqual(["kernel-fault", expect.stringContaining("GPU 0 had Xid 31")]);
    expect(await causeWith(48)).toEqual(["hardware", expect.stringContaining("Xid 48")]);
    expect((await machine.ended(await machine.add(fail("RuntimeError: CUDA error: misaligned address")))).cause).toBe(
      "kernel-fault",
    );
  });

  test("an out-of-memory is told as a neighbour's doing, or as growth", async (context) => {
    needHostPids(context);
    const machine = onCard(context);
    const error = fail("RuntimeError: CUDA error: out of memory");
    const shared = await machine.ended(
      await machine.add(`${set(`processes $$:20000 ${process.pid}:60000`, "usedMib 80000")}; sleep 3; ${error}`),
    );
    expect(shared.answer).toMatchObject({ kind: "neighbour", message: expect.stringContaining(`PID ${process.pid}`) });
    machine.nvml.set({ "gpu0.processes": "none", "gpu0.usedMib": 0 });
    const grow = `for i in $(seq 40); do ${set("processes $$:$((i * 2000))", "usedMib $((i * 2000))")}; sleep 0.4; done`;
    expect((await machine.ended(await machine.add(`${grow}; ${error}`))).answer.kind).toBe("growing");
  });

  test("a mismatch gets doctor's fix", async (context) => {
    const machine = onCard(context);
    const { cause, answer } = await machine.ended(
      await machine.queue("--", need(context, "torch"), "-c", "import torch; torch.ones(1).cuda()"),
    );
    expect([cause, answer.advice]).toEqual(["software-mismatch", expect.stringMatching(/ install .*torch/)]);
  }, 120_000);

  test("a stuck job shows in the lists, on its page and to the hook, and goes on until it comes back", async (context) => {
    const machine = onCard(context);
    const hooked = join(machine.folder, "hooked");
    await machine.cli("record", "start", "--on-event", `cat >> ${hooked}`);
    const script = `for i in 1 2 3; do echo "step $i/9 loss 2"; done; until [ -e go ]; do sleep 0.5; done; echo "step 4/9 loss 1"; sleep 600`;
    const id = await machine.queue("--", "env", "GPUBENCH_TUI_STUCK_AFTER=3s", "sh", "-c", script);
    expect(await machine.event("job-stuck")).toMatchObject({ subject: id, cause: "stuck", gpuIndex: 0 });
    await until("the hook", () => existsSync(hooked) && readFileSync(hooked, "utf8").includes('"cause":"stuck"'));
    expect(await machine.result(id)).toMatchObject({
      status: "running",
      cause: "stuck",
      output: { step: 3, total: 9 },
    });
    expect((await machine.cli("show", id)).stdout).toMatch(/^Why +It gets nowhere/);
    expect((await machine.json("why")).answers).toMatchObject([{ id, cause: "stuck" }]);
    expect((await machine.cli("snapshot")).stdout).toMatch(/ stuck \d+[sm]/);
    const far = await machines(context, { a: { env: machine.env } });
    expect((await cli(["snapshot", ...far.flags], far.env)).stdout).toMatch(/ stuck \d+[sm]/);
    const tui = screen({ env: machine.env, columns: 120, rows: 40 });
    await tui.see(/H100.* stuck \d+[sm]/);
    tui.press("y");
    await tui.see(/Why +It gets nowhere.*Progress +step 3\/9/s);
    machine.release("go");
    await until("it to be well again", async () => (await machine.entry(id)).cause === null);
    await machine.cli("queue", "stop", id);
    expect((await machine.result(id)).cause).toBe("interrupted");
  }, 120_000);
});

test.each([
  ["echo no data; exit 3", [], "unknown", /exit status 3/],
  ["kill -SEGV $$", [], "crashed", /segmentation fault/],
  ["sleep 60", ["--timeout", "1s"], "time-limit", /--timeout/],
  [`echo "ValueError: bad key hf_${"a".repeat(30)}"; exit 1`, [], "exception", /^ValueError: bad key \*\*\*$/],
])("`%s` ends with its cause", async (script, options, cause, reason) => {
  const machine = commands(box());
  const result = await machine.ended(await machine.add(script, "--gpus", "0", ...options));
  expect([result.cause, result.reason]).toEqual([cause, expect.stringMatching(reason)]);
});

test("with --host, why answers for the host that has the job, in the shell and on the screen", async (context) => {
  const [a, b] = [box(), commands(box())];
  const { id } = await b.ended(await b.add("echo 'KeyError: lr'; exit 1", "--gpus", "0"));
  const { flags, env } = await machines(context, { a: { env: a.env }, b: { env: b.env } });
  for (const asked of [[id], []]) {
    const { status, stdout } = await cli(["why", ...asked, "--json", ...flags], env);
    expect([status, JSON.parse(stdout).answers]).toMatchObject([0, [{ id, host: "b", cause: "exception" }]]);
  }
  const tui = screen({ args: ["--host", "b"], env, columns: 120, rows: 40 });
  await tui.see("KeyError");
  tui.press("\ty");
  await tui.see(/Why: .*Why +KeyError: lr/s);
});
