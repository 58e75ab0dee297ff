import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pathFromPaste } from "../../../src/ui/picker/path.ts";
import { box } from "../../support/box.ts";
import { scratch } from "../../support/cli.ts";
import { screen } from "../../support/screen.ts";
import { KEY } from "../../support/terminal.ts";
import { linear, save } from "./models.ts";

test.each(["/a b/m.onnx", "'/a b/m.onnx'", "/a\\ b/m.onnx", "file:///a%20b/m.onnx"])(
  "the paste %s is a path",
  (text) => {
    expect(pathFromPaste(text)).toBe("/a b/m.onnx");
  },
);

test("a pasted path shows what is wrong or the model's axes, and runs", async () => {
  const folder = join(scratch(), "my models ".repeat(22).trim());
  mkdirSync(folder);
  const tui = screen({ env: box().env });
  await tui.see("Queue");
  tui.press("a");
  await tui.see("Workloads");
  tui.press(`\x1b[200~${save("words")}\x1b[201~`);
  await tui.see(/is\W+not\W+an\W+ONNX/);
  tui.press(`\x1b[200~'${save(linear(), folder)}'\x1b[201~`);
  await tui.see(/models\/model.onnx.*batch_size +1/s);
  tui.press(`${KEY.down.repeat(3)}5${KEY.down}${KEY.right}`);
  await tui.see("Enter runs model.onnx batch_size=5");
  tui.press("\r");
  await tui.see(/✓ +model.onnx/);
});
