import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { UserError } from "../../src/core/errors.ts";
import type { Gpu } from "../../src/core/reading.ts";
import { unknownGpu, unknownProcess } from "../../src/core/unknown.ts";
import { parseProcessStat } from "../../src/system/process-stat.ts";
import { openProcessTable } from "../../src/telemetry/processes/describe.ts";
import { signalProcess } from "../../src/telemetry/processes/signal.ts";
import { captures } from "../support/extras.ts";
import { type Files, fakeClock, optionsFor, statLine, tree, under, writeTree } from "./tree.ts";

const ON_HOST = { "proc/self/ns/pid": { link: "pid:[4026531836]" } };
const IN_CONTAINER = { "proc/self/ns/pid": { link: "pid:[4026532999]" } };
const TRAINER = {
  "proc/uptime": "125.00 9.00",
  "etc/passwd": "root:x:0:0::/root:/bin/sh\nml:x:1000:1000::/home/ml:/bin/sh",
  ...under("proc/42", {
    stat: statLine(42, "python", 100),
    status: "Uid:\t1000\t1000\t1000\t1000\nVmRSS:\t    2048 kB",
    cmdline: "python\0train.py\0",
  }),
};

function table(root: string, vendor: Gpu["vendor"] = "nvidia") {
  const clock = fakeClock();
  const processes = openProcessTable(optionsFor(root), clock.read);
  return (pids: number[], name: string | null = null) => {
    clock.ms += 1000;
    const rows = pids.map((pid) => ({ ...unknownProcess(pid), name }));
    processes.describe(
      rows.map((row, index) => ({ ...unknownGpu({ id: `${index}`, index, vendor }), processes: [row] })),
    );
    return rows;
  };
}

describe("describing", () => {
  test("gives a process on two GPUs the same user, command, CPU use and age", () => {
    const root = tree({ ...ON_HOST, ...TRAINER });
    const tick = table(root);
    expect(tick([42])[0]!.cpuPercent).toBeNull();
    writeTree(root, { "proc/42/stat": statLine(42, "python", 350) });
    const details = { name: "python", user: "ml", command: "python train.py", hostMemoryBytes: 2 * 2 ** 20 };
    const expected = {
      ...unknownProcess(42),
      ...details,
      cpuPercent: 250,
      runSeconds: 120,
      startTicks: 500,
      parentPid: 1,
    };
    expect(tick([42, 42])).toEqual([expected, expected]);
  });

  test("in a container, a host PID is not named after the local process with that number", () => {
    const root = tree({ ...IN_CONTAINER, ...TRAINER, "proc/42/fd/3": { link: "/var/log/x" } });
    expect(table(root)([42], "python")).toEqual([{ ...unknownProcess(42), foreign: true }]);
    expect(table(root)([9999])).toEqual([{ ...unknownProcess(9999), foreign: true }]);
  });

  test("in a container, a process that holds the GPU open is ours", () => {
    const root = tree({ ...IN_CONTAINER, ...TRAINER, "proc/42/fd/3": { link: "/dev/nvidia0" } });
    expect(table(root)([42])).toMatchObject([{ foreign: false, user: "ml" }]);
  });

  test("a reused PID starts afresh, and a long command is cut", () => {
    const root = tree({ ...ON_HOST, ...TRAINER });
    const tick = table(root);
    tick([42]);
    writeTree(root, under("proc/42", { stat: statLine(42, "other", 900, 7000), cmdline: "x".repeat(100_000) }));
    expect(tick([42])).toMatchObject([{ cpuPercent: null, startTicks: 7000, command: `${"x".repeat(512)}...` }]);
  });

  test("a PID that is no longer listed is forgotten", () => {
    const tick = table(tree({ ...ON_HOST, ...TRAINER }));
    const cpu = () => tick([42])[0]!.cpuPercent;
    expect([cpu(), cpu(), tick([]).length, cpu()]).toEqual([null, 0, 0, null]);
  });
});

describe.runIf(process.platform === "linux")("signalling", () => {
  function sleeper() {
    const child = spawn("sleep", ["600"]);
    onTestFinished(() => void child.kill("SIGKILL"));
    return { child, target: table("/", "amd")([child.pid!])[0]! };
  }

  test("reaches the process, and says so once it has ended", async () => {
    const { child, target } = sleeper();
    expect(target.command).toBe("sleep 600");
    signalProcess(target, "SIGTERM", "/");
    expect(await once(child, "exit")).toEqual([null, "SIGTERM"]);
    expect(() => signalProcess(target, "SIGTERM", "/")).toThrow(/ended/);
  });

  test("is refused for a foreign, reused or copied PID, and the process lives", async () => {
    const { child, target } = sleeper();
    const copy: Files = { [`proc/${target.pid}/stat`]: readFileSync(`/proc/${target.pid}/stat`, "utf8") };
    for (const [change, sysroot, cause] of [
      [{ foreign: true }, "/", /another PID namespace/],
      [{ startTicks: target.startTicks! - 1 }, "/", /another process now has its number/],
      [{ startTicks: null }, "/", /not visible/],
      [{}, tree(copy), /not this PID namespace/],
    ] as const) {
      const send = () => signalProcess({ ...target, ...change }, "SIGTERM", sysroot);
      expect(send).toThrow(UserError);
      expect(send).toThrow(cause);
    }
    child.kill("SIGKILL");
    expect(await once(child, "exit")).toEqual([null, "SIGKILL"]);
  });
});

describe("captures", () => {
  test.for([
    ["pid-stat.txt", "systemd", 0, 107 + 461, 128],
    ["pid-stat-hack.txt", "bad) S 1 2 3 4 5", 1888, 0, 75_513],
    ["pid-stat-w-space-and-nl-in-comm.txt", "my file with\nsp", 1888, 0, 75_513],
  ] as const)("%s", ([file, name, parentPid, cpuTicks, startTicks], context) => {
    const text = readFileSync(join(captures(context), "proc", file), "utf8");
    expect(parseProcessStat(text)).toMatchObject({ name, zombie: false, parentPid, cpuTicks, startTicks });
  });

  test("a process's stat, status and command line, with the uptime", (context) => {
    const link = (file: string) => ({ link: join(captures(context), "proc", file) });
    const root = tree({
      ...ON_HOST,
      "proc/uptime": link("uptime.txt"),
      "proc/26231": link("procfs/proc/26231"),
      "proc/1/stat": link("pid-stat.txt"),
      "proc/1/status": link("pid-status.txt"),
    });
    const rssBytes = (pid: number) =>
      Number.parseInt(readFileSync(join(root, `proc/${pid}/status`), "utf8").split("VmRSS:")[1]!, 10) * 1024;
    expect(table(root)([26231, 1])).toMatchObject([
      {
        name: "vim",
        command: "vim test.go +10",
        runSeconds: Math.round(46_901.13 - 823.75),
        hostMemoryBytes: rssBytes(26231),
      },
      { name: "systemd", user: "0", hostMemoryBytes: rssBytes(1) },
    ]);
  });
});
