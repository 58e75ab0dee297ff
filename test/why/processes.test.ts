import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Gpu } from "../../src/core/reading.ts";
import type { Frame } from "../../src/why/frames.ts";
import { judge } from "../../src/why/judge.ts";
import type { Observation, Observed } from "../../src/why/observe.ts";
import { allowedQuietSeconds } from "../../src/why/stuck-watch.ts";
import { box, gpuBox } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { madeUpReading } from "../support/recorded.ts";
import { running, torchrun, withPySpy } from "./programs.ts";

const BARE = { PATH: "/usr/bin:/bin" };
const ask = async (env: NodeJS.ProcessEnv, pid: number | undefined) =>
  (await box(env).json("why", "--pid", `${pid}`, "--duration", "2s")).answers[0];

describe("real programs", { timeout: 180_000 }, () => {
  test("a deadlock's odd rank is named with its line, from the launcher or from any rank", async (context) => {
    const { pid } = await running(torchrun(context, 3, "deadlock"), "evaluating");
    const answer = await ask(withPySpy(context), pid);
    expect(answer).toMatchObject({
      cause: "stuck",
      rank: 1,
      frame: "evaluate (ranks.py:19)",
      stacks: [{ ranks: [1] }, { ranks: [0, 2] }],
    });
    expect(answer.message).toContain("rank 1 is in evaluate (ranks.py:19), and the rest in all_reduce");
    expect(await ask(withPySpy(context), answer.stacks[1].pids[0])).toMatchObject({ cause: "stuck", rank: 1 });
    const blind = await ask(BARE, pid);
    expect(blind).toMatchObject({ cause: "stuck", stacks: [] });
    expect(blind.evidence.join("\n")).toMatch(/ranks 0, 1, 2: waiting for a lock.*\nInstall py-spy/);
  });

  test("one rank that evaluates while the other waits is at work", async (context) => {
    const flag = join(scratch(), "evaluating");
    writeFileSync(flag, "");
    const child = await running(torchrun(context, 2, flag), "evaluating");
    for (const env of [withPySpy(context), BARE])
      expect(await ask(env, child.pid)).toMatchObject({ cause: "none", kind: "working" });
    rmSync(flag);
    expect(await new Promise((resolve) => child.once("exit", resolve))).toBe(0);
  });

  test.for([
    ["sleeps", "time.sleep(600)", "none", /^It is idle/],
    ["serves", "s = socket.create_server(('127.0.0.1', 0)); threading.Event().wait()", "none", /listens/],
    ["is a notebook's kernel", "select.select([], [], [])  # ipykernel_launcher", "none", /idle notebook/],
    ["waits for its own lock", "l = threading.Lock(); l.acquire(); l.acquire()", "stuck", /gets nowhere/],
    ["is stopped", "os.kill(os.getpid(), 19)", "stuck", /stopped by a signal/],
  ] as const)("a Python that %s", async ([, code, cause, words], context) => {
    const { pid } = await running(
      [need(context, "torch"), "-uc", `import os, select, socket, threading, time; print('ready'); ${code}`],
      "ready",
    );
    const answer = await ask(BARE, pid);
    expect([answer.cause, answer.message]).toEqual([cause, expect.stringMatching(words)]);
    if (cause === "none") expect(answer.advice).toBeNull();
  });

  test("a py-spy that may not attach is explained", async (context) => {
    const folder = scratch();
    writeFileSync(
      join(folder, "py-spy"),
      "#!/bin/sh\necho 'Permission Denied: Try running again with elevated permissions' >&2; exit 1",
      { mode: 0o755 },
    );
    const { pid } = await running(
      [need(context, "torch"), "-uc", "import time; print('ready'); time.sleep(600)"],
      "ready",
    );
    expect((await ask({ PATH: `${folder}:${BARE.PATH}` }, pid)).evidence).toEqual([
      expect.stringContaining("asleep on a timer"),
      expect.stringContaining("SYS_PTRACE"),
    ]);
  });

  test("profile does not call a card that only waits the bottleneck", async (context) => {
    const { pid } = await running(["sh", "-c", "echo ready; exec sleep 600"], "ready");
    const { json } = gpuBox(context, {
      count: 1,
      "gpu0.util": 100,
      "gpu0.watts": 118,
      "gpu0.memoryBusy": 0,
      "gpu0.processes": `${pid}:7000`,
    });
    const { diagnoses } = await json("profile", "--pid", `${pid}`, "--duration", "4s");
    expect(diagnoses).toMatchObject([{ kind: "unclear", advice: expect.stringContaining("why --pid") }]);
  });

  test("a PID that is gone is refused", async () => {
    expect(await box().cli("why", "--pid", "2147483000")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("no process"),
    });
  });
});

describe("ranks under NCCL, which spin while they wait", () => {
  const at = (name: string, line: number, file = "train.py"): Frame[] => [{ name, file, line }];
  const WAITING = { utilizationPercent: 100, powerWatts: 118, powerLimitWatts: 700 };
  const IDLE = { ...WAITING, utilizationPercent: 0 };
  const WORKING = { ...WAITING, powerWatts: 650 };

  function seen(...ranks: [card: Partial<Gpu>, cpuShare: number, ...stacks: Frame[][]][]): Observation {
    const processes = ranks.map(
      ([, cpuShare, ...stacks], rank): Observed => ({
        pid: 100 + rank,
        command: "python train.py",
        rank,
        isWorker: true,
        cpuShare,
        bytesPerSecond: 0,
        waits: [cpuShare > 0 ? "running" : "lock"],
        stacks,
        deadlocked: false,
        listens: false,
      }),
    );
    const { gpus } = madeUpReading(
      0,
      ranks.map(([card]) => card),
    );
    return {
      seconds: 30,
      processes,
      passingCpuShare: 0,
      cards: [gpus, gpus],
      distributed: ranks.length > 1,
      stackProblem: null,
    };
  }
  const spinning = [WAITING, 1, at("step", 40), at("step", 40)] as [Partial<Gpu>, number, Frame[], Frame[]];

  test.each<[string, Observation, string, number | null]>([
    ["one sleeps", seen(spinning, [IDLE, 0, at("load", 7)], spinning), "stuck", 1],
    ["all wait", seen(spinning, spinning), "stuck", null],
    ["one evaluates on its card", seen(spinning, [WORKING, 1, at("evaluate", 9)], spinning), "none", null],
    ["one compiles on its CPU", seen(spinning, [IDLE, 1, at("compile", 9)], spinning), "none", null],
    ["their stacks move", seen(spinning, [WAITING, 1, at("step", 40), at("step", 41)]), "none", null],
    ["one process computes lightly", seen(spinning), "none", null],
    ["there are no stacks", seen([WAITING, 1], [IDLE, 0], [WAITING, 1]), "stuck", 1],
  ])("when %s", (_, observation, cause, rank) => {
    expect(judge(observation, { midway: true })).toMatchObject({ cause, rank });
  });

  test("with neither stacks nor steps, they are not called stuck", () => {
    expect(judge(seen([WAITING, 1], [WAITING, 1]))).toMatchObject({ cause: "none", kind: "unclear" });
  });

  test("a compiler that comes and goes is work", () => {
    expect(
      judge({ ...seen(spinning, [IDLE, 0, at("compile", 9)]), passingCpuShare: 0.8 }, { midway: true }).cause,
    ).toBe("none");
  });
});

test("a job may be quiet for 200 s, or for ten of its own steps", () => {
  const allowed = (usualGapSeconds: number | null) =>
    allowedQuietSeconds({ aliveAtMs: 0, usualGapSeconds, midway: true });
  expect([null, 5, 120].map(allowed)).toEqual([200, 200, 1200]);
});
