import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { standinCuda } from "../standins/cuda.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { ROOT } from "../support/paths.ts";
import { screen } from "../support/screen.ts";
import { KEY } from "../support/terminal.ts";

const pasted = (text: string) => `\x1b[200~${text}\x1b[201~`;

test("a command is queued on a GPU, watched as it prints, and stopped only after a yes", async (context) => {
  const machine = box({ ...standinCuda(context).env, SHELL: "/bin/sh" });
  const [script, go] = ["train.sh", "go"].map((name) => join(scratch(), name)) as [string, string];
  writeFileSync(
    script,
    `printf '\\033]0;owned\\007on %s\\n 10%%\\r 20%%' "$CUDA_VISIBLE_DEVICES"
    until [ -e ${go} ]; do sleep 0.1; done; printf '\\r100%%\\n'; seq 50; exec sleep 600`,
  );
  const tui = screen({ env: machine.env, args: ["--interval", "100ms"] });
  await tui.see("H100");
  tui.press("j!\t");
  await tui.see("Queue on GPU 1: _");
  tui.press(pasted("cd /\nrm x"));
  await tui.see("Nothing was pasted");
  tui.press(`${pasted(`sh \\\n${script}`)}${KEY.enter}`);
  await tui.see(/▶ +train.sh +GPU 1 +running/);
  await tui.see(/1 +H100.*train.sh +reserved/);
  tui.press("l");
  await tui.see(/on 1 .*\n│ +20% /);
  expect(tui.text()).not.toContain("10%");
  writeFileSync(go, "");
  await tui.see(/│ 50 /);
  expect(tui.raw()).not.toContain("owned");

  tui.press("x");
  await tui.see("Stop train.sh on GPU 1? It gets SIGTERM, and SIGKILL after 30s.");
  tui.press("nlr");
  await tui.see("It waits until train.sh has ended");
  tui.press("x");
  await tui.see(/■ +matmul/);
  tui.press("q");
  await tui.see("unfinished");
  tui.press("n");
  await tui.see("Stop train.sh");
  expect((await machine.json("queue")).jobs).toMatchObject([{ status: "running", kind: "command" }]);
  tui.press("y");
  await tui.exit();
  await machine.untilNothingRuns();
  expect((await machine.json("history")).results.map(({ status }) => status)).toEqual(["stopped", "stopped"]);
});

test("a failed command's page ends with its last words, and R runs it again", async () => {
  const machine = box({ SHELL: "/bin/sh" });
  const ran = join(scratch(), "ran");
  const tui = screen({ env: machine.env, rows: 40 });
  await tui.see(/CPU \d+%/);
  tui.press(`![ -e ${ran} ] || { touch ${ran}; echo no $((1 + 1)) >&2; exit 3; }${KEY.enter}`);
  await tui.see(/✗ .*status 3/);
  expect(existsSync(ran)).toBe(true);
  tui.press(KEY.enter);
  await tui.see(/The end of its output.*\n│ no 2/);
  tui.press("R");
  await tui.see(/✓ .*done in/);
});

test("a real training script is queued from the screen, runs on its card, is watched, and ends with its result", async (context) => {
  const python = need(context, "torch");
  const machine = box({ ...standinCuda(context).env, SHELL: "/bin/sh" });
  const go = join(scratch(), "go");
  const tui = screen({ env: machine.env, columns: 140, rows: 120 });
  await tui.see("H100");
  tui.press(`!${python} ${join(ROOT, "test/command/train.py")} --steps 60 --wait-for ${go}${KEY.enter}`);
  await tui.see(/▶ +train.py +GPU 0 .*50%.*loss [\d.]+/);
  writeFileSync(go, "");
  await tui.see(/✓ +train.py +GPU 0 +done in .*loss/);
  tui.press(KEY.enter);
  await tui.see(/Loss.*┤/s);
  tui.press("E");
  await tui.see("Run train.py again, adding: _");
  tui.press(`--lr 1e20${KEY.enter}`);
  await tui.see(/! +train.py lr=1e20 +GPU \d +loss is nan since step/);
});

test("a prompt is edited as a shell's line is, and a whole tag is taken out after one question", async () => {
  const machine = box({ SHELL: "/bin/sh" });
  await machine.json("queue", "pause");
  await machine.cli("queue", "add", "--tag", "night", "--sweep", "n=1,2,3", "--", "true");
  const tui = screen({ env: machine.env });
  await tui.see("true n=3");
  tui.press("!cho one two three");
  for (const key of ["\x17", "\x01", "e", "\x05", KEY.left, KEY.left, "\x1b[3~", "ice", KEY.end]) {
    tui.press(key);
    await tui.see("Queue on");
  }
  await tui.see("echo one twice _");
  tui.press(KEY.escape);
  await tui.lose("Queue on");
  tui.press("\x1b[Z");
  tui.press("}");
  await tui.see(/n=2.*n=3.*n=1/s);
  tui.press("d");
  await tui.see("all 3 of night");
  tui.press("a");
  await tui.see(/(■ +true.*){3}/s);
});
