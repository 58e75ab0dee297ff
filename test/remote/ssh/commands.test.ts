import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hostsFrom } from "../../../src/remote/ssh/hosts.ts";
import { VERSION } from "../../../src/remote/ssh/locate.ts";
import { cli, scratch, start } from "../../support/cli.ts";
import { need } from "../../support/extras.ts";
import { BIN } from "../../support/paths.ts";
import { until } from "../../support/until.ts";
import { machines, script } from "./sshd.ts";

const RUN = ["run", "matmul", "--device", "cpu", "--set", "size=32", "--threads", "1", "--json"];

test("reads a hosts file as people save it, and refuses what is no host", () => {
  const file = join(scratch(), "hosts");
  const text = "\uFEFFa\r\n\r\n# rack 2\r\n me@b # spare\r\na\r\n";
  for (const content of [text, Buffer.from(text, "utf16le").swap16()]) {
    writeFileSync(file, content);
    expect(hostsFrom(["c"], [file])).toEqual(["c", "a", "me@b"]);
  }
  expect(() => hostsFrom(["-v"], [])).toThrow("starts with -");
  writeFileSync(file, "a\nb c\n");
  expect(() => hostsFrom([], [file])).toThrow("line 2");
  writeFileSync(file, Array.from({ length: 257 }, (_, at) => `n${at}`).join("\n"));
  expect(() => hostsFrom([], [file])).toThrow("limit is 256");
});

test("hosts that fail say why, and the others answer", async (context) => {
  const { flags, env, hosts } = await machines(context, {
    good: {},
    down: { fault: "down" },
    asks: { fault: "password" },
    strange: { fault: "unknown-key" },
  });
  expect(await cli(["workloads", ...flags], env)).toMatchObject({ status: 2, stdout: "" });
  expect(hosts.good.connections).toBe(0);
  const { status, stdout } = await cli(["snapshot", "--json", ...flags], env);
  expect(JSON.parse(stdout).hosts).toMatchObject([
    { host: "good", exitStatus: 0, machine: { cpu: { count: expect.any(Number) } } },
    { exitStatus: 1, problem: expect.stringContaining("No link") },
    { exitStatus: 1, problem: expect.stringContaining("asks for a password") },
    { exitStatus: 1, problem: expect.stringContaining("host key") },
  ]);
  expect(status).toBe(1);
});

test("runs on two hosts, whatever their shell, with arguments as text", async (context) => {
  const { flags, env } = await machines(context, { a: {}, b: { shell: need(context, "fish") } });
  const tag = `it's "$HOME"; \\ *`;
  const ran = await cli([...RUN, "--quick", "--tag", tag, ...flags], env);
  const { results } = JSON.parse(ran.stdout);
  expect(results, ran.stderr).toMatchObject(["a", "b"].map((host) => ({ host, tag, status: "ok" })));
  expect(ran.status).toBe(0);
  const [history, shown] = await Promise.all([
    cli(["history", "--json", ...flags], env),
    cli(["show", results[1].id, "--json", ...flags], env),
  ]);
  expect(JSON.parse(history.stdout).results).toMatchObject(
    results.map(({ id, host }: { id: string; host: string }) => ({ id, host })),
  );
  expect(JSON.parse(shown.stdout).results).toEqual([results[1]]);
  expect(shown.status).toBe(0);
});

test("profiles a process on a host, and keeps that in its history", async (context) => {
  const { flags, env } = await machines(context, { a: {} });
  const ran = await cli(["profile", "--pid", `${process.pid}`, "--duration", "1s", "--json", ...flags], env);
  const { id, pid } = JSON.parse(ran.stdout);
  expect([ran.status, pid]).toEqual([0, process.pid]);
  expect(JSON.parse((await cli(["history", "--json", ...flags], env)).stdout).results).toMatchObject([
    { id, host: "a" },
  ]);
});

test("a run outlives a cut link, and its result is found", async (context) => {
  const { flags, env, hosts } = await machines(context, { a: {} });
  const run = start([...RUN, "--duration", "2s", ...flags], env);
  await until(
    () => `the job to start: ${run.output.stderr}`,
    () => run.output.stderr.includes("[1/1]"),
  );
  hosts.a.cut();
  const { status, stdout, stderr } = await run.ended;
  expect(stderr).toContain("Reconnecting");
  expect(JSON.parse(stdout).results).toMatchObject([{ host: "a", status: "ok" }]);
  expect([status, hosts.a.connections]).toEqual([0, 2]);
});

test("Ctrl-C stops the jobs there", async (context) => {
  const { flags, env } = await machines(context, { a: {} });
  const run = start([...RUN, "--duration", "1m", ...flags], env);
  await until(
    () => `the job to start: ${run.output.stderr}`,
    () => run.output.stderr.includes("[1/1]"),
  );
  run.child.kill("SIGINT");
  const { status, stdout } = await run.ended;
  expect(JSON.parse(stdout).results).toMatchObject([{ status: "stopped" }]);
  expect(status).toBe(130);
});

test("a check of several hosts is one table, which a missing host fails", async (context) => {
  const { flags, env } = await machines(context, { a: { env: { CUDA_VISIBLE_DEVICES: "" } }, b: { fault: "down" } });
  const { status, stdout } = await cli(["check", "--quick", ...flags], env);
  expect(stdout).toMatch(/^a +no GPU +not judged\nb +no report +fail$/m);
  expect(status).toBe(1);
});

test("what a host sends is checked and bounded, and another version is named", async (context) => {
  const { flags, env, hosts } = await machines(context, {
    odd: { installed: false },
    endless: { installed: false },
    old: { installed: false },
  });
  const program = (version: string, body: string) =>
    `[ "$1" = --version ] && exec echo ${version}\necho '@gpubench:hello null'\nread _\n${body}`;
  script(
    join(hosts.odd.home, "bin/gpubench-tui"),
    program(VERSION, `echo '@gpubench:reading {"schema":1,"gpus":3}'; cat`),
  );
  script(join(hosts.endless.home, "bin/gpubench-tui"), program(VERSION, "yes | tr -d '\\n'"));
  script(join(hosts.old.home, "bin/gpubench-tui"), program("0.0.0-old", ""));
  const { status, stdout, stderr } = await cli(["stream", "--count", "1", ...flags], env);
  expect(stderr).toMatch(/odd: It sent data that is not valid, at gpus.*\n.*endless: It sent over 32 MiB/);
  expect(JSON.parse(stdout).via).toBe("old");
  expect(stdout).toContain(`It has gpubench-tui 0.0.0-old, and this is ${VERSION}`);
  expect(status).toBe(1);
});

test("a bare host is watched through nvidia-smi until setup has copied the program whole", async (context) => {
  const { flags, env, hosts, root } = await machines(context, { a: { installed: false } });
  const { home } = hosts.a;
  const card = `0, GPU-1, 00000000:01:00.0, 0x233010DE, NVIDIA H100, 580.1, P0, [N/A], 37${", [N/A]".repeat(18)}`;
  script(
    join(home, "bin/nvidia-smi"),
    `echo "\${1#*=}"; case $1 in --query-gpu*) echo '${card}';; *) echo '77, GPU-1, 5, python';; esac`,
  );
  const seen = JSON.parse((await cli(["snapshot", "--json", ...flags], env)).stdout);
  expect(seen.gpus).toMatchObject([{ host: "a", utilizationPercent: 37, fanPercent: null, processes: [{ pid: 77 }] }]);
  expect(seen.host.memory.totalBytes).toBeGreaterThan(0);
  expect(await cli(["queue", ...flags], env)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("setup --host a"),
  });

  script(join(root, "portable/gpubench-tui"), `exec '${process.execPath}' '${BIN}' "$@"`);
  const [whole, part] = [join(root, "whole.tar.xz"), join(root, "part.tar.xz")];
  execFileSync("tar", ["-cJf", whole, "-C", root, "portable"]);
  writeFileSync(part, readFileSync(whole).subarray(0, -8));
  const setup = (tarball: string) => cli(["setup", "--tarball", tarball, ...flags], env);
  const folder = join(home, ".local/share/gpubench-tui");
  expect(await setup(part)).toMatchObject({ status: 1, stderr: expect.stringContaining("did not unpack") });
  await until("the broken copy to go", () => existsSync(folder) && readdirSync(folder).length === 0);
  script(join(root, "foreign/gpubench-tui"), "echo Exec format error; exit 126");
  execFileSync("tar", ["-cJf", part, "-C", root, "foreign"]);
  script(join(home, "bin/uname"), "echo Linux aarch64");
  expect(await setup(part)).toMatchObject({ status: 1, stderr: expect.stringContaining("linux-arm64.tar.xz") });
  expect(await setup(whole)).toMatchObject({ status: 0 });
  expect(await cli(["queue", ...flags], env)).toMatchObject({ status: 0, stdout: "The queue is empty.\n" });
  script(join(home, "bin/uname"), "echo Darwin arm64");
  expect(await setup(whole)).toMatchObject({ status: 1, stderr: expect.stringContaining("It is Darwin arm64") });
});

test("a command queued on a host takes its login's environment and home, and none of our variables", async (context) => {
  const { flags, env, hosts } = await machines(context, { box: {} });
  writeFileSync(join(hosts.box.home, ".profile"), "echo welcome; export FROM_PROFILE=yes\n");
  const near = { ...env, OUR_SECRET: "near", CUDA_VISIBLE_DEVICES: "3" };
  const words = ["sh", "-c", 'echo "$PWD|$FROM_PROFILE|$OUR_SECRET|$1"', "sh", "$(id) '--host' x"];
  const [{ id }] = JSON.parse((await cli(["queue", "add", "--json", ...flags, "--", ...words], near)).stdout).jobs;
  expect(await cli(["queue", "log", id, "--follow", ...flags], near)).toMatchObject({
    status: 0,
    stdout: `${hosts.box.home}|yes||$(id) '--host' x\n`,
  });
  expect((await cli(["queue", "add", "--cwd", "absent", ...flags, "--", "true"], near)).stderr).toContain(
    `${hosts.box.home}/absent`,
  );
});
