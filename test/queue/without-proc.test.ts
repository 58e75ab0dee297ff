import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { box } from "../support/box.ts";
import { BIN } from "../support/paths.ts";

test("the runner works where there is no /proc", (context) => {
  const hidden = (...command: string[]) =>
    spawnSync(
      "unshare",
      ["--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh", ...command],
      {
        encoding: "utf8",
        env: { ...process.env, ...box().env },
      },
    );
  if (hidden("test", "!", "-e", "/proc/self").status !== 0) context.skip("this system does not let a test hide /proc");
  const { stdout, stderr } = hidden(process.execPath, BIN, "run", "matmul", "add", "--quick", "--json");
  expect(stdout, stderr).not.toBe("");
  expect(JSON.parse(stdout).results).toMatchObject([{ status: "ok" }, { status: "ok" }]);
});
