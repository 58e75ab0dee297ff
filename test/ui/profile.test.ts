import { spawn } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { gpuBox } from "../support/box.ts";
import { screen } from "../support/screen.ts";
import { KEY } from "../support/terminal.ts";

test("i profiles the selected process, and only a profile that ran to its end is kept", async (context) => {
  const child = spawn("sleep", ["600"]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const { env, json } = gpuBox(context, { count: 1, "gpu0.util": 96, "gpu0.processes": `${child.pid}:7000` });
  const tui = screen({ env, columns: 100, rows: 30 });
  await tui.see("sleep");
  tui.press("\t\ti");
  await tui.see("Watching it");
  tui.press(KEY.escape);
  await tui.lose("Watching it");
  tui.press("i");
  await tui.see(/Diagnosis +Bound by the GPU/);
  expect((await json("history")).results).toMatchObject([{ kind: "profile", command: { argv: ["sleep", "600"] } }]);
});
