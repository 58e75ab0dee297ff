// The queue among other users, upgrades, full disks and changing host names.
import { execFileSync } from "node:child_process";
import { chownSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hostFolder, ownPartOf } from "../../src/system/host-folder.ts";
import { whyLogoutEndsJobs } from "../../src/system/logind.ts";
import { box, ENDLESS } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { installed, needRoot, USER } from "../support/installed.ts";
import { until } from "../support/until.ts";

const QUICK = ["add", "--quick", "--device", "cpu"];

test("a runner that dies of a signal as it starts is reported, and the job stays queued", async () => {
  const [{ folder, run }, machine] = [installed(), box()];
  writeFileSync(join(folder, "dist/js/runner.js"), 'process.kill(process.pid, "SIGKILL");');
  expect(run(["run", ...QUICK], machine.env)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/runner does not start.*SIGKILL/),
  });
  expect((await machine.json("queue", "--readonly")).jobs).toMatchObject([{ status: "waiting" }]);
});

test("when the program is replaced under a runner, the jobs that wait are paused, and then run", async () => {
  const [{ folder, run }, machine] = [installed(), box()];
  run(["run", ...ENDLESS, "--detach"], machine.env);
  run(["run", ...QUICK, "--detach"], machine.env);
  const { id } = await machine.running();
  rmSync(join(folder, "dist/js"), { recursive: true });
  await machine.cli("queue", "stop", id);
  expect(await machine.cli("queue", "wait")).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("was replaced"),
  });
  await machine.cli("queue", "resume");
  await machine.cli("queue", "wait");
  expect((await machine.json("history")).results).toMatchObject([{ status: "stopped" }, { status: "ok" }]);
});

test("a command outlives an upgrade, and its exit status is recorded", async () => {
  const [{ folder, run }, machine] = [installed(), box()];
  const script = `echo up; while [ -e ${folder}/dist/js ]; do sleep 0.1; done; sleep 1; exit 5`;
  const id = run(["queue", "add", "--", "sh", "-c", script], machine.env).stdout.trim();
  await until("its start", async () => (await machine.cli("queue", "log", id)).stdout);
  rmSync(join(folder, "dist/js"), { recursive: true });
  await machine.untilNothingRuns();
  expect((await machine.json("history")).results).toMatchObject([{ id, command: { exitCode: 5 } }]);
});

test("a command runs as the user who queued it, also under root's runner", async (context) => {
  needRoot(context);
  const [{ run }, home] = [installed(), scratch()];
  chownSync(home, USER, USER);
  const machine = box({}, join(home, "state"));
  await machine.cli("run", ...ENDLESS, "--detach");
  await machine.running();
  const id = run(["queue", "add", "--cwd", home, "--", "id", "-u"], machine.env, USER).stdout.trim();
  expect((await machine.cli("queue", "log", id, "--follow")).stdout).toBe(`${USER}\n`);
});

test.runIf(process.platform === "linux")("run says when the disk is full, even with --quiet, and goes on", async () => {
  const machine = box();
  mkdirSync(machine.stateDir);
  const following = machine.start("run", ...ENDLESS.slice(0, -1), "3s", "--quiet");
  const { id, pid } = await until("its process", async () => (await machine.json("queue")).jobs.find((job) => job.pid));
  process.kill(pid, "SIGSTOP");
  // A write to /dev/full fails as on a full disk.
  const probe = join(machine.stateDir, `${following.child.pid}.probe`);
  symlinkSync("/dev/full", probe);
  await until("the warning", () => following.output.stderr.includes("no space left on device"));
  process.kill(pid, "SIGCONT");
  expect(await following.ended).toMatchObject({ status: 0, stdout: expect.stringContaining(id) });
});

test("root leaves nothing of its own in a user's state directory, and a file of root's is named", async (context) => {
  needRoot(context);
  const [{ run }, home] = [installed(), scratch()];
  chownSync(home, USER, USER);
  const machine = box({}, join(home, ".local/state/node1"));
  expect((await machine.cli("run", ...QUICK)).status).toBe(0);
  await machine.untilNothingRuns();
  const made = readdirSync(home, { recursive: true }).map((name) => join(home, String(name)));
  expect(made.length).toBeGreaterThan(8);
  expect(made.filter((path) => statSync(path).uid !== USER)).toEqual([]);
  execFileSync("chown", ["-R", "0", join(machine.stateDir, "results")]);
  const { status, stderr, error } = run(["history"], machine.env, USER);
  if (error) context.skip("other users may not run this Node");
  expect([status, stderr]).toEqual([2, expect.stringContaining(`${machine.stateDir}/results belongs to root`)]);
});

test("a Mac and a container with a random name keep their history, and cluster nodes stay apart", () => {
  const [mac, volume] = [scratch(), scratch()];
  mkdirSync(join(mac, "laptop.local/results"), { recursive: true });
  expect(hostFolder(mac, "dhcp-17.example.net", "darwin")).toBe(join(mac, "laptop.local"));
  expect(hostFolder(mac, "node2", "linux")).toBe(join(mac, "node2"));
  expect(hostFolder(mac, "0123456789ab", "linux")).toBe(join(mac, "0123456789ab"));
  const first = join(volume, "0123456789ab");
  mkdirSync(join(first, "results"), { recursive: true });
  expect(hostFolder(volume, "ba9876543210", "linux")).toBe(first);
  expect([ownPartOf(first, "0123456789ab"), ownPartOf(first, "ba9876543210")]).toEqual([
    first,
    join(first, "containers/ba9876543210"),
  ]);
});

test.runIf(process.platform === "linux")("an empty history says where another host name's results are", async () => {
  const home = scratch();
  mkdirSync(join(home, "gpubench-tui/trainer-7d9f-x2x/results"), { recursive: true });
  const { stderr } = await box({ XDG_STATE_HOME: home, GPUBENCH_TUI_STATE_DIR: "" }).cli("history");
  expect(stderr).toContain(`--state-dir ${home}/gpubench-tui/trainer-7d9f-x2x`);
});

test.for([
  ["b true", "user-1000.slice/session-4.scope", true],
  ["b false", "user-1000.slice/session-4.scope", false],
  ["b true", "user-1000.slice/user@1000.service/app.slice/run-u7.scope", false],
] as const)("when logind says %s in %s, is logging out warned of? %s", ([answer, cgroup, warned]) => {
  const folder = scratch();
  writeFileSync(join(folder, "busctl"), `#!/bin/sh\necho ${answer}`, { mode: 0o755 });
  expect(whyLogoutEndsJobs(`0::/user.slice/${cgroup}\n`, { PATH: folder }) !== null).toBe(warned);
});
