import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { spawn as spawnInTerminal } from "@lydell/node-pty";
import { describe, expect, onTestFinished, test } from "vitest";
import { box, isRunning } from "../support/box.ts";
import { cli, scratch, start } from "../support/cli.ts";
import { BIN } from "../support/paths.ts";
import { until } from "../support/until.ts";
import { node, profiled, SPIN } from "./profiled.ts";

describe("what passes through", () => {
  test("stdin, stdout and the exit status, with the report on stderr and nothing left behind", async () => {
    const machine = box();
    const { child, ended } = machine.start("profile", "--", "sh", "-c", "cat; exit 7");
    child.stdin!.end("some input\n");
    expect(await ended).toMatchObject({
      status: 7,
      stdout: "some input\n",
      stderr: expect.stringMatching(/Exit status +7/),
    });
    await machine.untilNothingRuns();
  });

  test("options after -- are the command's, and with --json its output goes to stderr", async () => {
    const report = await profiled(["printf", "%s|", "--help", "-v", "--", "a b", ""]);
    expect(report).toMatchObject({ schema: 1, exitCode: 0, stderr: "--help|-v|--|a b||", gpuBusySeconds: null });
    expect(report.diagnoses).toMatchObject([{ kind: "too-short" }]);
  });

  test.skipIf(process.platform !== "linux")(
    "the limit of open files and inherited descriptors, and none of ours",
    () => {
      const listing = `bash -c 'ulimit -Sn; ls /proc/$$/fd; cat <&3; cat <&12; cat "$0"' <(echo third) 3< <(echo first) 12<<<second 200</dev/null`;
      const printed = (prefix: string) =>
        execFileSync("bash", ["-c", `ulimit -Sn 300; ${prefix} ${listing}; true`], {
          encoding: "utf8",
          env: { ...process.env, ...box().env },
          stdio: "pipe",
        });
      expect(printed("")).toContain("first\nsecond\nthird\n");
      expect(printed(`'${process.execPath}' '${BIN}' profile --`)).toBe(printed(""));
    },
  );

  test("death by a signal is 128 + n", async () => {
    expect(await profiled(["sh", "-c", "kill -9 $$"])).toMatchObject({ status: 137, exitCode: 137, signal: "SIGKILL" });
  });

  test("a missing command is 127, and one that is not executable is 126", async () => {
    const file = join(scratch(), "script");
    writeFileSync(file, "echo hello\n");
    const [missing, plain] = await Promise.all([
      cli(["profile", "--", "no-such-program"]),
      cli(["profile", "--", file]),
    ]);
    expect([missing.status, plain.status]).toEqual([127, 126]);
    expect(missing.stderr).toMatch(/^gpubench-tui: .*"no-such-program" was not found.*\n$/);
    expect(plain.stderr).toMatch(/chmod \+x/);
  });

  test.for([["profile"], ["profile", "echo", "-v"], ["profile", "--readonly", "--", "echo"]])(
    "bad usage %# is refused and runs nothing",
    async (args) => expect(await cli(args)).toMatchObject({ status: 2, stdout: "" }),
  );

  // It prints each signal, and ends on SIGTERM, which the test sends last.
  const LISTENER = node(`
    for (const name of ["SIGINT", "SIGUSR1", "SIGHUP"]) process.on(name, () => console.log("got", name));
    process.on("SIGTERM", () => process.exit(5));
    console.log(["ready", process.pid, "terminal", process.stdin.isTTY && process.stdout.isTTY].join(" "));
    setTimeout(() => {}, 60000);`);

  test("a signal sent to us alone reaches the command, and so does one to the group, once", async () => {
    const child = spawn(process.execPath, [BIN, "profile", "--", ...LISTENER], { detached: true });
    onTestFinished(() => void child.kill("SIGTERM"));
    let printed = "";
    child.stdout.on("data", (text) => (printed += text));
    await until("the command", () => printed.includes("ready"));
    for (const [pid, signal] of [
      [child.pid!, "SIGINT"],
      [child.pid!, "SIGUSR1"],
      [-child.pid!, "SIGHUP"],
    ] as const) {
      process.kill(pid, signal);
      await until(signal, () => printed.includes(signal));
    }
    child.kill("SIGTERM");
    expect(await once(child, "close")).toEqual([5, null]);
    expect(printed.match(/SIG\w+/g)).toEqual(["SIGINT", "SIGUSR1", "SIGHUP"]);
  });

  test("the command has the terminal, and Ctrl-C reaches it once", async () => {
    const terminal = spawnInTerminal(process.execPath, [BIN, "profile", "--", ...LISTENER], {});
    let printed = "";
    terminal.onData((text) => (printed += text));
    const ended = new Promise((resolve) => terminal.onExit(resolve));
    await until("the command", () => printed.includes("terminal true"));
    terminal.write("\x03");
    await until("Ctrl-C", () => printed.includes("got SIGINT"));
    process.kill(terminal.pid, "SIGTERM");
    expect(await ended).toMatchObject({ exitCode: 5 });
    expect(printed.match(/got SIGINT/g)).toHaveLength(1);
  });

  test("killing the profiler leaves the user's job running", async () => {
    const { child, output } = start(["profile", "--", ...LISTENER]);
    const pid = Number((await until("the command", () => /ready (\d+)/.exec(output.stdout)))[1]);
    onTestFinished(() => void process.kill(pid, "SIGKILL"));
    child.kill("SIGKILL");
    await once(child, "exit");
    process.kill(pid, "SIGUSR1");
    await until("its answer", () => output.stdout.includes("got SIGUSR1"));
    expect(isRunning(pid)).toBe(true);
  });
});

describe("CPU time", () => {
  const spinner = `"${process.execPath}" -e '${SPIN(0.25)}'`;

  test("includes children that live between two readings", async () => {
    const report = await profiled(["sh", "-c", `${spinner}; ${spinner}; true`], {}, ["--interval", "1h"]);
    expect(report.cpuSeconds).toBeGreaterThan(0.49);
    expect(report.cpuSeconds).toBeLessThan(0.9);
  });

  test.skipIf(process.platform !== "linux")("includes an orphan, which is not left as a zombie", async () => {
    const script = `pid=$(${spinner} >/dev/null & echo $!); while kill -0 $pid 2>/dev/null; do sleep 0.2; done`;
    const report = await profiled(["sh", "-c", script], {}, ["--interval", "1h"]);
    expect(report).toMatchObject({ cpuCovers: "all", leftRunning: 0 });
    expect(report.cpuSeconds).toBeGreaterThan(0.24);
  });

  test.skipIf(process.platform !== "linux")(
    "a process that outlives the command is counted and left alone",
    async () => {
      const report = await profiled(["sh", "-c", "sleep 60 >/dev/null 2>&1 & echo $!"]);
      const pid = Number(report.stderr);
      onTestFinished(() => void process.kill(pid, "SIGKILL"));
      expect([report.leftRunning, isRunning(pid)]).toEqual([1, true]);
    },
  );
});
