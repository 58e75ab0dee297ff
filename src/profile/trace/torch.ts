// Has the command's Pythons time their steps and take traces, through the files in hook/, and reads what they leave.
import { copyFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import * as z from "zod";
import { UserError } from "../../core/errors.ts";
import { joined, plural } from "../../core/strings.ts";
import { listIfThere, parseJson, readIfThere } from "../../system/files.ts";
import { builtFile } from "../../system/programs.ts";
import { scratchFolder } from "../../system/scratch.ts";
import type { Diagnosis } from "../diagnosis.ts";
import { diagnoseTrace } from "./diagnose.ts";
import { type Loop, loopSchema, waitsForRanks, withStalls } from "./loop.ts";
import { readTrace, type Trace } from "./trace.ts";

const HOOK_MODULES = ["gpubench_probes.py", "gpubench_steps.py", "gpubench_tracer.py"];

const NOT_TRACED = {
  "own-profiler": "The script runs a profiler of its own, so ours gave way.",
  "other-profiler": "Another profiler, such as Nsight, is set to watch this process, and a GPU takes only one.",
  "other-thread": "Its steps end outside the main thread or within a backward pass, where tracing is not safe.",
  forked:
    "Its loop runs in a process that was forked after PyTorch's profiler had been used, where tracing is not safe.",
};

const statusSchema = z.object({
  /** What ends its steps: 0 for nothing, then a module's call, a batch and an optimizer's step. */
  sign: z.number(),
  steps: z.number(),
  device: z.string(),
  rank: z.number().nullable(),
  failure: z.string().nullable(),
  problem: z.enum(["own-profiler", "other-profiler", "other-thread", "forked"]).nullable(),
  loop: loopSchema.nullable(),
});
type Status = z.infer<typeof statusSchema> & { traceFile: string };

export interface Traced {
  /** Null when none was taken, and the diagnoses then say why. */
  trace: Trace | null;
  /** Null when no step came after warm-up. */
  loop: Loop | null;
  diagnoses: Diagnosis[];
}

export interface TorchHook {
  /** The command's environment. */
  env: NodeJS.ProcessEnv;
  hasTrace(): boolean;
  read(machineHasGpu: boolean): Promise<Traced>;
  remove(): void;
}

function whyNoTrace(statuses: readonly Status[]): [evidence: string, advice: string] {
  const failure = statuses.find((status) => status.failure)?.failure;
  const problem = statuses.find((status) => status.problem && status.steps > 0)?.problem;
  const steps = Math.max(0, ...statuses.map((status) => status.steps));
  const ownTrace = "export a trace with torch.profiler, and give it to `profile --trace`.";
  if (failure) return [`Tracing failed: ${failure.slice(0, 300)}`, `Have the script ${ownTrace}`];
  if (problem) return [NOT_TRACED[problem], `Have the script ${ownTrace}`];
  if (statuses.length === 0)
    return [
      "No Python that took our hook imported torch.",
      "The hook needs Python 3.8. It travels in PYTHONPATH, which python -I, -E and -S ignore, and which sudo, docker and ssh drop.",
    ];
  if (steps > 0)
    return [
      `It ended after ${plural(steps, "step")}, before one after warm-up had been traced and saved.`,
      "Let it run for 15 steps or more.",
    ];
  return [
    "PyTorch was imported, but the script stepped no optimizer, read no DataLoader and called no module or compiled function.",
    `For another kind of loop, ${ownTrace}`,
  ];
}

/** Of the processes that ran about as long as the longest, the first rank that did not merely wait for another. */
function mainLoop(statuses: readonly Status[]): Loop | null {
  const loops = statuses.flatMap(({ loop, rank }) => (loop ? { ...loop, rank } : []));
  const longest = Math.max(...loops.map(({ count, meanSeconds }) => count * meanSeconds));
  const main = loops.filter(({ count, meanSeconds }) => count * meanSeconds >= 0.9 * longest);
  main.sort((a, b) => Number(waitsForRanks(a)) - Number(waitsForRanks(b)) || (a.rank ?? 0) - (b.rank ?? 0));
  return main[0] ? { ...main[0], rank: loops.length > 1 ? main[0].rank : null } : null;
}

async function readLeftovers(all: readonly Status[], machineHasGpu: boolean): Promise<Traced> {
  // Beside a process that trains, those that only call a model are its helpers.
  const sign = Math.max(...all.map((status) => (status.loop ? status.sign : 0)));
  const statuses = all.filter((status) => status.sign >= sign);
  const loop = mainLoop(statuses);
  const device = statuses.find((status) => status.device !== "cpu")?.device ?? "cpu";
  const traced = (trace: Trace | null, findings: Diagnosis[]): Traced => ({
    trace,
    loop,
    diagnoses: loop ? withStalls(findings, loop, trace?.steps ?? null, device !== "cpu") : findings,
  });
  const untraced = (evidence: string, advice: string): Traced => {
    const message = loop ? "Its steps were timed, but none was traced." : "No step was traced.";
    return traced(null, [{ kind: "no-steps", message, evidence: [evidence], advice }]);
  };
  const files = statuses.map(({ traceFile }) => traceFile).filter(existsSync);
  if (files.length === 0) return untraced(...whyNoTrace(statuses));
  try {
    const trace = await readTrace(files, () => {});
    return traced(trace, diagnoseTrace(trace, { device, machineHasGpu }));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return untraced(error.message, "Check that TMPDIR has room.");
  }
}

export function installTorchHook(): TorchHook {
  const folder = scratchFolder("torch");
  const site = join(folder, "site");
  mkdirSync(site);
  copyFileSync(builtFile("python/torch_hook.py"), join(site, "sitecustomize.py"));
  for (const name of HOOK_MODULES) copyFileSync(builtFile(`python/${name}`), join(site, name));
  const left = (kind: string): string[] =>
    listIfThere(folder).flatMap((name) => (name.endsWith(kind) ? join(folder, name) : []));
  const statusIn = (path: string): Status[] => {
    const { data } = statusSchema.safeParse(parseJson(readIfThere(path) ?? ""));
    return data ? [{ ...data, traceFile: path.replace(/status$/, "trace") }] : [];
  };
  return {
    env: { ...process.env, PYTHONPATH: joined([site, process.env.PYTHONPATH], delimiter) },
    hasTrace: () => left(".trace").length > 0,
    read: (machineHasGpu) => readLeftovers(left(".status").flatMap(statusIn), machineHasGpu),
    remove: () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }),
  };
}
