// Seeded faults at random moments, while jobs are queued and running.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { chmodSync, chownSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished, type TestContext } from "vitest";
import { Random } from "../../src/graph/random.ts";
import { listIfThere } from "../../src/system/files.ts";
import { box, gpuBox } from "./box.ts";
import { scratch } from "./cli.ts";
import { installed, needRoot, sharedStandins, USER } from "./installed.ts";
import { ROOT } from "./paths.ts";
import { screen } from "./screen.ts";
import type { TestTerminal } from "./terminal.ts";
import { until } from "./until.ts";

/** A small file system of the test's own, which can be filled and made read-only. Null without the right to mount. */
function ownDisk(): string | null {
  const folder = scratch();
  try {
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=24m", "none", folder], { stdio: "ignore" });
  } catch {
    return null;
  }
  onTestFinished(() => void execFileSync("umount", ["--lazy", folder]));
  return folder;
}

/** Loaded into every process of ours, to log each job that one of them begins. */
const WITNESS = `if (/job\\.js$/.test(process.argv[1] ?? "") && require("node:worker_threads").isMainThread) {
  const { emit } = process;
  process.emit = function (name, message) {
    if (name === "message" && message.type === "start") require("node:fs").appendFileSync(process.env.STARTS, message.job.id + "\\n");
    return emit.apply(this, arguments);
  };
}`;

const GPUS = 3;
/** Logs its start and its end, prints all the time, and holds a folder for each of its GPUs, which a second job on that GPU could not make. */
const COMMAND = `echo "$0" >> "$STARTS"; IFS=,
for gpu in $CUDA_VISIBLE_DEVICES; do mkdir "$HELD/$gpu" || touch "$HELD/twice-$0"; done
n=0; while [ $((n += 1)) -le 50 ]; do echo "step $n" || exit; sleep 0.02; done
for gpu in $CUDA_VISIBLE_DEVICES; do rmdir "$HELD/$gpu"; done
echo "$0" >> "$ENDS"`;

export async function withstandFaults(context: TestContext, count: number, seed: number) {
  const disk = ownDisk() ?? context.skip("filling a disk needs the right to mount a tmpfs");
  needRoot(context);
  const [shared, held] = [scratch(), scratch()];
  const [witness, starts, ends] = ["witness.cjs", "starts", "ends"].map((name) => join(shared, name)) as [
    string,
    string,
    string,
  ];
  writeFileSync(witness, WITNESS);
  for (const path of [starts, ends]) writeFileSync(path, "");
  for (const path of [shared, held, starts, ends]) chmodSync(path, 0o777);
  const env = { NODE_OPTIONS: `--require ${witness}`, STARTS: starts, ENDS: ends, HELD: held };
  const machine = gpuBox(context, { count: GPUS, "all.util": 0, "all.usedMib": 0 }, env, join(disk, "state"));
  mkdirSync(join(disk, "other"));
  chownSync(join(disk, "other"), USER, USER);
  const other = box({ ...sharedStandins(machine.nvml.env), ...env }, join(disk, "other/state"));
  const program = installed();
  const users = [machine, { ...other, cli: (...args: string[]) => program.runAsync(args, other.env, USER) }];
  let commands = 0;
  const results = join(machine.stateDir, "results");
  const random = new Random(seed);
  const pick = <T>(items: readonly T[]): T | undefined => items[random.below(items.length)];
  const accepted = new Set<string>();
  const finished = new Map<string, string>();
  const pending = new Set<Promise<unknown>>();
  let tui: TestTerminal | null = null;

  function queueJobs(): void {
    const command = ["--gpus", `${1 + random.below(GPUS)}`, "--", "sh", "-c", COMMAND, `command${commands++}`];
    const benchmark = "run matmul --quick --device cpu --threads 1 --set size=16,24 --detach --json".split(" ");
    const queued = users[commands % 3 === 2 ? 1 : 0]!.cli(
      ...(commands % 3 ? ["queue", "add", "--json", ...command] : benchmark),
    ).then(({ status, stdout, stderr }) => {
      // It either queues them or says in a line why not.
      if (status !== 0)
        expect(stderr).toMatch(/^gpubench-tui: (Cannot use the state directory|The runner does not start)[^\n]*\n$/);
      else for (const { id } of JSON.parse(stdout).jobs) accepted.add(id);
      pending.delete(queued);
    });
    pending.add(queued);
  }

  const kill = (program: string) => async () => {
    const victim = pick(users.flatMap((user) => user.processes()).filter((each) => each.program === program));
    try {
      return (
        victim !== undefined && process.kill(victim.pid, pick(["SIGKILL", "SIGKILL", "SIGTERM", "SIGSEGV"] as const))
      );
    } catch {
      return false;
    }
  };

  /** Each says whether there was anything to do it to. */
  const faults: Record<string, () => Promise<boolean>> = {
    "kill a job": kill("job"),
    "kill the runner": kill("runner"),
    "kill a command's log writer": kill("dd"),
    "kill a runner's watchdog": kill("watchdog"),
    async "kill every Node process"() {
      const all = users
        .flatMap((user) => user.processes())
        .filter((each) => /^(runner|sampler|job)$/.test(each.program));
      spawnSync("kill", ["-KILL", ...all.map(({ pid }) => String(pid))]);
      return all.length > 0;
    },
    "kill a sampler": kill("sampler"),
    async "kill the TUI"() {
      const ending = tui;
      tui = screen({ env: machine.env });
      if (!ending) return false;
      await ending.see("Devices");
      const signal = pick(["SIGKILL", "SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT"]);
      ending.pty.kill(signal);
      await ending.exit();
      if (signal !== "SIGKILL") expect(ending.restored()).toBe(true);
      return true;
    },
    async "start several runners"() {
      for (let runner = 0; runner < 3; runner++) {
        spawn(process.execPath, [join(ROOT, "dist/js/runner.js"), machine.stateDir], {
          env: { ...process.env, ...machine.env },
          stdio: "ignore",
        });
      }
      return true;
    },
    async "queue from several processes"() {
      if (users.flatMap(({ stateDir }) => listIfThere(join(stateDir, "queue"))).length > 30 || pending.size > 2)
        return false;
      for (let client = 0; client < 3; client++) queueJobs();
      return true;
    },
    async "fill the disk"() {
      expect(() => writeFileSync(join(disk, "filler"), Buffer.alloc(25 * 2 ** 20))).toThrow("ENOSPC");
      await delay(random.below(400));
      rmSync(join(disk, "filler"));
      return true;
    },
    async "make the state directory read-only"() {
      const remount = (mode: string) =>
        execFileSync("mount", ["-o", `remount,bind,${mode}`, disk], { stdio: "ignore" });
      try {
        remount("ro");
      } catch {
        // A file was open for writing.
        return false;
      }
      await delay(random.below(400));
      remount("rw");
      return true;
    },
  };

  function noteResults(): void {
    for (const name of listIfThere(results).filter((each) => each.endsWith(".json") && !finished.has(each))) {
      finished.set(name, readFileSync(join(results, name), "utf8"));
    }
  }

  const done = new Map<string, number>();
  for (let total = 0; total < count; ) {
    const [name, fault] = pick(Object.entries(faults))!;
    if (await fault()) {
      done.set(name, (done.get(name) ?? 0) + 1);
      total++;
      await delay(random.below(500));
    }
    noteResults();
    // As a user would, after a crash.
    for (const { stateDir } of users) rmSync(join(stateDir, "queue/paused"), { force: true });
  }

  await Promise.all(pending);
  (tui as TestTerminal | null)?.close();
  const left = async ({ cli }) => JSON.parse((await cli("queue", "resume", "--json")).stdout).jobs.length;
  await until("empty queues", async () => (await left(users[0]!)) + (await left(users[1]!)) === 0, 300_000);
  for (const user of users) await user.untilNothingRuns();
  const histories = await Promise.all(users.map((user) => user.json("history", "--all")));
  expect(histories.map(({ stderr }) => stderr)).toEqual(["", ""]);
  const history = { results: histories.flatMap((each) => each.results) };
  expect(histories[1].results.length).toBeGreaterThan(0);
  expect(history.results.filter(({ command, status }) => command && status !== "ok")).toEqual([]);
  const stored = new Set(history.results.map(({ id }) => id));
  expect([...accepted].filter((id) => !stored.has(id))).toEqual([]);
  for (const [name, content] of finished) expect(readFileSync(join(results, name), "utf8")).toBe(content);
  const begun = readFileSync(starts, "utf8").split("\n").filter(Boolean);
  expect(begun.length).toBeGreaterThan(0);
  expect(new Set(begun).size).toBe(begun.length);
  const ended = readFileSync(ends, "utf8").split("\n").filter(Boolean);
  expect(ended.sort()).toEqual(begun.filter((name) => name.startsWith("command")).sort());
  expect(listIfThere(held)).toEqual([]);
  expect(listIfThere(join(machine.stateDir, "queue")).filter((name) => name.endsWith(".env"))).toEqual([]);
  expect(history.results.filter(({ status }) => status !== "ok" && status !== "failed")).toEqual([]);
  console.log(
    Object.fromEntries(done),
    `${stored.size} results, ${history.results.filter(({ status }) => status === "ok").length} ok`,
  );
  return done;
}
