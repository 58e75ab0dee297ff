import { spawn } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { machines, script } from "../remote/ssh/sshd.ts";
import { cli, start } from "../support/cli.ts";
import { BIN } from "../support/paths.ts";
import { until } from "../support/until.ts";

const SHARED = "ControlMaster auto\nControlPath ROOT/master-%C";

test.for([
  ["directly", ""],
  ["through ProxyJump", "ProxyJump near"],
  ["through two jump hosts", "ProxyJump near,far"],
  ["through ProxyCommand", "ProxyCommand ssh -W %h:%p near"],
])("%s, our ssh is never a master, and uses the user's", async ([, proxy], context) => {
  const { env, hosts, root } = await machines(context, {
    a: { installed: false, config: `${SHARED}\n${proxy}` },
    near: { config: SHARED },
    far: { config: SHARED },
  });
  const masters = () => readdirSync(root).filter((name) => name.startsWith("master-"));
  const stream = start(["stream", "--host", "a"], env);
  await until(
    () => `a reading: ${stream.output.stderr}`,
    () => stream.output.stdout.includes("\n"),
  );
  expect(masters()).toEqual([]);
  stream.child.kill("SIGINT");
  await stream.ended;

  const theirs = spawn(join(root, "path/ssh"), ["a", "echo up; cat"], { env: { ...process.env, ...env } });
  onTestFinished(() => void theirs.kill());
  let said = "";
  theirs.stdout.on("data", (text) => {
    said += text;
  });
  await until("their session", () => said.includes("up"));
  expect((await cli(["snapshot", "--host", "a"], env)).status).toBe(0);
  theirs.stdin.write("still there\n");
  await until("their session to answer", () => said.includes("still there"));
  expect(hosts.a.connections).toBe(2);
});

test("a jump host with sshd's default MaxStartups lets many hosts through", async (context) => {
  const { env, root, daemon } = await machines(context, { jump: { installed: false }, node: { installed: false } });
  const [jump, node] = [await daemon("jump", "MaxStartups=10:30:100"), await daemon("node", "MaxStartups=100")];
  const entries = `Host gate\nPort ${jump.port}\nHost n-*\nPort ${node.port}\nProxyJump gate\nHost gate n-*\nHostKeyAlias known\n`;
  writeFileSync(join(root, "config"), entries + readFileSync(join(root, "config"), "utf8"));
  const flags = Array.from({ length: 32 }, (_, at) => `--host=n-${at}`);
  const { status, stdout, stderr } = await cli(["snapshot", "--json", ...flags], env);
  expect([status, stderr, JSON.parse(stdout).hosts.length]).toEqual([0, "", 32]);
}, 90_000);

test("a dropped login is tried again, and a refused one is not", async (context) => {
  const { flags, env, hosts } = await machines(context, { busy: { dropFirst: 2 }, asks: { fault: "password" } });
  const { stdout } = await cli(["queue", "--json", ...flags], env);
  expect(JSON.parse(stdout).hosts).toMatchObject([{ exitStatus: 0 }, { exitStatus: 1 }]);
  expect([hosts.busy.connections, hosts.asks.connections]).toEqual([3, 1]);
});

test("queue wait outlives a cut link, and counts a job that failed meanwhile", async (context) => {
  const { flags, env, hosts } = await machines(context, { a: {} });
  await cli(
    [
      "run",
      "matmul",
      "--device",
      "cpu",
      "--set",
      "size=32",
      "--threads",
      "1",
      "--duration",
      "1m",
      "--detach",
      ...flags,
    ],
    env,
  );
  let pid = 0;
  await until("the job to start", async () => {
    pid = JSON.parse((await cli(["queue", "--json", ...flags], env)).stdout).jobs[0].pid;
    return Boolean(pid);
  });
  const waiting = start(["queue", "wait", ...flags], env);
  await until("the waiting to begin", () => waiting.output.stderr.includes("Waiting for 1 job"));
  hosts.a.cut();
  process.kill(pid, "SIGKILL");
  expect(await waiting.ended).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/Reconnecting.*1 job did not succeed/s),
  });
});

test("the Node that the program was installed with goes before the system's", async (context) => {
  const { flags, env, hosts } = await machines(context, { a: { installed: false } });
  const { home } = hosts.a;
  script(join(home, "bin/node"), "echo 'gpubench-tui: It needs a newer Node.' >&2; exit 2");
  const program = join(home, "own/lib/node_modules/gpubench-tui/start");
  script(program, `exec node '${BIN}' "$@"`);
  for (const folder of ["own/bin", ".local/bin"]) mkdirSync(join(home, folder), { recursive: true });
  symlinkSync(program, join(home, ".local/bin/gpubench-tui"));
  symlinkSync(process.execPath, join(home, "own/bin/node"));
  expect(await cli(["queue", ...flags], env)).toMatchObject({ status: 0 });
  rmSync(join(home, "own/bin/node"));
  writeFileSync(join(home, ".profile"), 'PATH="$HOME/bin:$PATH"');
  expect((await cli(["queue", ...flags], env)).stderr).toContain("does not start there: It needs a newer Node.");
});
