import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ptxToC } from "../standins/cuda/ptx-to-c.ts";
import { PTX } from "../standins/cuda.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { ROOT } from "../support/paths.ts";

const committed = readFileSync(PTX, "utf8");

test("the committed PTX is what its source compiles to; scripts/build-ptx.sh makes it again", (context) => {
  need(context, "clang");
  expect(execFileSync(join(ROOT, "scripts/build-ptx.sh"), ["-"], { encoding: "utf8" })).toBe(committed);
});

test("driver 470, which takes PTX up to 7.4, can load it", () => {
  expect(Number(/^\.version (.*)$/m.exec(committed)?.[1])).toBeLessThanOrEqual(7.4);
});

test.for([50, 60, 70, 75, 80, 89, 90, 100, 120])("ptxas assembles it for sm_%i, with no spills", (sm, context) => {
  const flags = [`-arch=sm_${sm}`, "--warn-on-spills", "--warning-as-error", "-o", join(scratch(), "cubin")];
  execFileSync(need(context, "ptxas"), [...flags, PTX]);
  expect(readFileSync(flags.at(-1) as string, "latin1")).toContain("verifyPattern");
});

test("the stand-in refuses PTX that it would not run faithfully", () => {
  for (const line of ["bar.sync 0;", "shr.s64 %rd1, %rd2, 3;", "mov.u32 %r1, %tid.y;", ".shared .b8 tile[64];"])
    expect(() => ptxToC(line)).toThrow(/Unknown PTX/);
});
