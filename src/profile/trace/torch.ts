// Has the command's Pythons take traces, through torch_hook.py, and reads what they leave.
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import * as z from "zod";
import { UserError } from "../../core/errors.ts";
import { joined, plural } from "../../core/strings.ts";
import { listIfThere, parseJson, readIfThere } from "../../system/files.ts";
import { builtFile } from "../../system/programs.ts";
import { scratchFolder } from "../../system/scratch.ts";
import type { Diagnosis } from "../diagnosis.ts";
import { diagnoseTrace } from "./diagnose.ts";
import { readTrace, type Trace } from "./trace.ts";

const statusSchema = z.object({ steps: z.number(), device: z.string(), problem: z.string().nullable() });
type Status = z.infer<typeof statusSchema>;

export interface Traced {
  /** Null when none was taken, and the diagnoses then say why. */
  trace: Trace | null;
  diagnoses: Diagnosis[];
}

export interface TorchHook {
  /** The command's environment. */
  env: NodeJS.ProcessEnv;
  hasTrace(): boolean;
  read(machineHasGpu: boolean): Promise<Traced>;
  remove(): void;
}

function whyNoStep(statuses: readonly Status[]): [evidence: string, advice: string] {
  const problem = statuses.find((status) => status.problem)?.problem;
  const steps = Math.max(0, ...statuses.map((status) => status.steps));
  const ownTrace = "export a trace with torch.profiler, and give it to `profile --trace`.";
  if (problem === "own-profiler")
    return ["The script runs a profiler of its own, so ours gave way.", `Have the script ${ownTrace}`];
  if (problem) return [`Tracing failed: ${problem.slice(0, 300)}`, `It needs PyTorch 2.0 or later. Else ${ownTrace}`];
  if (statuses.length === 0)
    return [
      "No Python that took our hook imported torch.",
      "The hook travels in PYTHONPATH, which python -I, -E and -S ignore, and which sudo, docker and ssh drop.",
    ];
  if (steps > 0)
    return [
      `It ended after ${plural(steps, "step")}, before one after warm-up had been traced and saved.`,
      "Let it run for 15 steps or more.",
    ];
  return [
    "PyTorch was imported, but its main thread stepped no optimizer, read no DataLoader and called no module.",
    `For another kind of loop, ${ownTrace}`,
  ];
}

export function installTorchHook(): TorchHook {
  const folder = scratchFolder("torch");
  const site = join(folder, "site");
  mkdirSync(site);
  copyFileSync(builtFile("python/torch_hook.py"), join(site, "sitecustomize.py"));
  const left = (kind: string): string[] =>
    listIfThere(folder).flatMap((name) => (name.endsWith(kind) ? join(folder, name) : []));
  const statusesIn = (paths: string[]): Status[] =>
    paths.flatMap((path) => statusSchema.safeParse(parseJson(readIfThere(path) ?? "")).data ?? []);
  const noStep = (evidence: string, advice: string): Traced => ({
    trace: null,
    diagnoses: [{ kind: "no-steps", message: "No step was seen, so none was traced.", evidence: [evidence], advice }],
  });
  return {
    env: { ...process.env, PYTHONPATH: joined([site, process.env.PYTHONPATH], delimiter) },
    hasTrace: () => left(".trace").length > 0,
    async read(machineHasGpu) {
      const files = left(".trace");
      if (files.length === 0) return noStep(...whyNoStep(statusesIn(left(".status"))));
      try {
        const trace = await readTrace(files, () => {});
        const devices = statusesIn(files.map((file) => file.replace(/trace$/, "status"))).map(({ device }) => device);
        const device = devices.find((each) => each !== "cpu") ?? "cpu";
        return { trace, diagnoses: diagnoseTrace(trace, { device, machineHasGpu }) };
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        return noStep(error.message, "Check that TMPDIR has room.");
      }
    },
    remove: () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }),
  };
}
