// `profile --torch` beside the same script run alone, on three releases of PyTorch.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { need, needExtra } from "../support/extras.ts";
import { sampled } from "../support/matrix.ts";
import { profiled } from "./profiled.ts";
import { SCRIPTS, STEP_SECONDS, withCommon } from "./torch-scripts.ts";

function saved(code: string): string {
  const path = join(scratch(), "train.py");
  writeFileSync(path, code);
  return path;
}

/** Runs it alone and under the hook, each with its output in files of its own. */
async function compared(python: string, code: string) {
  const path = saved(code);
  const command = (name: string) => ["sh", "-c", `"$0" "$1" >"$1.${name}.out" 2>"$1.${name}.err"`, python, path];
  const [[status], report] = await Promise.all([
    once(spawn("sh", command("alone").slice(1), { stdio: "ignore" }), "exit"),
    profiled(command("hooked"), {}, ["--torch"]),
  ]);
  const printed = (name: string) => readFileSync(`${path}.${name}`, "utf8").replace(/pid=\d+/g, "pid");
  return { report, status, printed };
}

describe.for(["torch", "torch-2.5", "torch-2.0"])("on %s", (release) => {
  const scripts = SCRIPTS.filter(([, { releases }]) => release === "torch" || releases === "all");
  test.for(sampled(scripts, release === "torch" ? 3 : 4, release === "torch-2.5" ? 1 : 0))(
    "%s",
    { timeout: 300_000 },
    async ([, { code, steps, traced = 10, noisy }], context) => {
      const { report, status, printed } = await compared(needExtra(context, `${release}/bin/python`), code);
      if (!noisy) expect(printed("hooked.err")).toBe(printed("alone.err"));
      expect([report.status, printed("hooked.out")], printed("hooked.err")).toEqual([status, printed("alone.out")]);
      // The count shows that no step was split or merged, however busy the machine is.
      expect(report.loop?.count, printed("hooked.err") + JSON.stringify(report.diagnoses)).toBe(steps);
      expect(report.trace.steps?.count ?? null, JSON.stringify(report.diagnoses)).toBe(traced);
      for (const { medianSeconds } of traced ? [report.loop, report.trace.steps] : [report.loop])
        expect(medianSeconds).toBeGreaterThan(0.99 * STEP_SECONDS);
    },
  );
});

test("a checkpoint that the trace misses is named with its line, and every step's time is stored", async (context) => {
  const code = withCommon(`
pause = lambda: None
def save_checkpoint():
    time.sleep(1)
optimizer = sgd()
for at in range(2100):
    step(optimizer)
    if at % 500 == 499: save_checkpoint()`);
  const lineOf = (text: string) => code.split("\n").findIndex((line) => line.includes(text)) + 1;
  const { env, json } = box();
  const { id, loop, diagnoses } = await profiled([need(context, "torch"), saved(code)], env, ["--torch"]);
  expect(diagnoses.find(({ kind }) => kind === "stalls")).toMatchObject({
    message: `The loop stalls about every 500 steps, at train.py:${lineOf("499")} > save_checkpoint (train.py:${lineOf("sleep(1)")}).`,
    advice: expect.stringContaining("Save less often"),
  });
  expect(loop).toMatchObject({ count: 2097, stepsPerSample: 4 });
  expect(loop.stalls[0].count).toBe(4);
  expect(loop.stalls[0].seconds).toBeGreaterThan(3.9);
  expect(loop.seconds).toHaveLength(524);
  // The 497th step after warm-up holds the first checkpoint.
  expect(loop.seconds[124]).toBeGreaterThan(1 / 4);
  expect(JSON.stringify(await json("show", id))).toContain(JSON.stringify(loop.seconds));
});

test("beside Nsight, steps are timed and not traced, and it says so", async (context) => {
  const path = saved(withCommon("for _ in range(6): model(torch.ones(8))"));
  const python = needExtra(context, "torch-2.0/bin/python");
  const { loop, diagnoses } = await profiled([python, path], { NSYS_PROFILING_SESSION_ID: "1" }, ["--torch"]);
  expect([loop.count, diagnoses[0].evidence[0]]).toEqual([3, expect.stringContaining("Nsight")]);
});

test("Python 2 runs as ever, with its own sitecustomize", async (context) => {
  const PYTHONPATH = scratch();
  writeFileSync(join(PYTHONPATH, "sitecustomize.py"), "print 'theirs'");
  const command = [needExtra(context, "python-2.7/bin/python"), "-c", "import json; print 'ran'"];
  expect((await profiled(command, { PYTHONPATH }, ["--torch"])).stderr).toBe("theirs\nran\n");
  expect((await profiled(command, {}, ["--torch"])).stderr).toBe("ran\n");
});
