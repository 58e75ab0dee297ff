import { cpSync, existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { checkBox } from "../check/machine.ts";
import { machines, script } from "../remote/ssh/sshd.ts";
import { FAULT } from "../standins/cuda.ts";
import { cli } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { BIN, ROOT } from "../support/paths.ts";
import { KEY, openTerminal } from "../support/terminal.ts";
import { until } from "../support/until.ts";

test("a check names the card that is slow only beside other hosts' cards", async (context) => {
  const [fast, slow] = [1.5, 1].map((gflops) => checkBox(context, { count: 1, "all.gflops": gflops }));
  const { flags, env } = await machines(context, { a: { env: fast!.env }, b: { env: slow!.env } });
  const ran = await cli(["check", "--quick", "--rules", fast!.rules, ...flags], env);
  expect(ran.stdout, ran.stderr).toMatch(/^b GPU 0, compute-fleet: .*Slower than identical cards:.* b GPU 0\.$/ms);
  expect(ran.stdout).not.toContain("a GPU 0, compute-fleet");
  expect(ran.stdout).not.toContain("compute-speed");
  expect(ran.status).toBe(1);

  const terminal = openTerminal({ args: flags, env, columns: 120, rows: 60 });
  onTestFinished(terminal.close);
  await terminal.see(/a +1 GPU.*b +1 GPU/s);
  terminal.press(`jjj${KEY.enter}`);
  await terminal.see("b: GPU 0");
  await terminal.lose("Asking nvidia-smi");
  terminal.press("cy");
  await until("the check on b", async () => (await slow!.json("queue")).jobs.length > 0);
  expect((await fast!.json("queue")).jobs).toEqual([]);
  terminal.press("q");
  await terminal.see("unfinished on b");
  terminal.press("n");
  await terminal.exit();
  await until("the check to stop", async () => (await slow!.json("queue")).jobs.length === 0);
});

test("a snapshot from another machine shows the card that failed its check", async (context) => {
  const machine = checkBox(context, { count: 2, "gpu1.fault": FAULT.wrong });
  await machine.cli("check", "--quick", ...machine.options);
  const { flags, env } = await machines(context, { a: { env: machine.env } });
  const { stdout } = await cli(["snapshot", ...flags], env);
  expect(stdout).toMatch(/^1 .*failed check$/m);
  expect(stdout).not.toMatch(/^0 .*failed check$/m);
  expect(stdout).toMatch(/^GPU 1 failed its check .*\(compute\)/m);
});

test("finds a program that only a login's PATH has", async (context) => {
  const { flags, env, hosts } = await machines(context, { a: { installed: false, shell: need(context, "zsh") } });
  script(join(hosts.a.home, "my tools/gpubench-tui"), `exec '${process.execPath}' '${BIN}' "$@"`);
  writeFileSync(join(hosts.a.home, ".zprofile"), 'echo welcome; PATH="$HOME/my tools:$PATH"\n');
  expect(await cli(["queue", ...flags], env)).toMatchObject({ status: 0, stdout: "The queue is empty.\n" });
});

test("the portable build copies itself, and a cut link leaves nothing behind", async (context) => {
  if (process.arch !== "x64") context.skip("the portable build is for x64");
  const { flags, env, hosts, root } = await machines(context, { a: { installed: false } });
  const portable = join(root, "portable");
  mkdirSync(join(portable, "node"), { recursive: true });
  for (const part of ["bin", "dist/js", "package.json"])
    cpSync(join(ROOT, part), join(portable, part), { recursive: true });
  cpSync(process.execPath, join(portable, "node/node"), { dereference: true });
  script(join(portable, "gpubench-tui"), 'exec "$(dirname "$0")/node/node" "$(dirname "$0")/bin/gpubench-tui.js" "$@"');
  const setup = () => openTerminal({ command: [join(portable, "gpubench-tui")], args: ["setup", ...flags], env });
  const folder = join(hosts.a.home, ".local/share/gpubench-tui");

  const first = setup();
  await until("the copy to begin", () => existsSync(folder) && readdirSync(folder, { recursive: true }).length > 3);
  hosts.a.cut();
  expect((await first.exit()).exitCode).toBe(1);
  await until("the broken copy to go", () => readdirSync(folder).length === 0);

  const second = setup();
  expect((await second.exit()).exitCode, second.text()).toBe(0);
  expect(await cli(["queue", ...flags], env)).toMatchObject({ status: 0, stdout: "The queue is empty.\n" });
});
