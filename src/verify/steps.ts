// What to verify, the most telling first, so that a spent budget costs the least.

import { ALL_REDUCE } from "../bench/nodes.ts";
import type { MachineView } from "../bench/place/place.ts";
import { deviceLabel } from "../core/device.ts";
import type { Device } from "../core/job.ts";
import { ENGINES } from "../engines/list.ts";
import type { VerifyContext } from "./context.ts";
import type { Step } from "./finding.ts";
import { checkHealth } from "./health.ts";
import { compareLlmWithTransformers } from "./llm.ts";
import { compareModelsWithPyTorch } from "./models.ts";
import { compareWithPyTorch, PEER_COMPARISONS } from "./pytorch.ts";
import { readingsNow, readingsUnderLoad } from "./readings.ts";
import { runWorkload, type Target } from "./workloads.ts";

export interface Scope {
  devices: Device[];
  /** The GPUs that an all-reduce spans. */
  ranks: Device[];
  workloads: string[];
  /** Only what takes seconds. */
  quick: boolean;
  python: string;
}

/** What the runs at default settings do not reach. */
const HARDWARE_RUNS = [
  { name: "memtest with every pattern", engine: "cuda", line: "memtest --set patterns=all --samples 2" },
  { name: "burn on our own kernel", engine: "cuda", line: "burn --set kernel=own --duration 2s" },
  { name: "burn in pulses", engine: "cuda", line: "burn --set pulse=0.5 --duration 3s" },
  { name: "fp8 matmul", engine: "torch", line: "matmul --set dtype=fp8 --duration 2s" },
  { name: "llm training step", engine: "torch", line: "llm --set mode=train --duration 2s" },
];

const NO_TORCH = "The torch engine does not reach this GPU.";

const where = ({ device, engine, devices = [device] }: Target): string =>
  `${engine} on ${device.kind === "gpu" ? devices.map(deviceLabel).join(", ") : "a software adapter (not a GPU)"}`;

const fixed = (section: Step["section"], name: string, status: "skipped" | "fail", detail: string): Step => ({
  section,
  name,
  run: async () => ({ status, detail }),
});

export async function stepsFor(scope: Scope, { snapshot, probe }: MachineView, bench: VerifyContext): Promise<Step[]> {
  const pairs = scope.devices.flatMap((device) =>
    ENGINES.filter((engine) => engine.suits(device)).map(async (engine) => ({
      target: { device, engine: engine.name },
      availability: await probe(engine, device),
    })),
  );
  const probed = await Promise.all(pairs);
  const targets = probed.flatMap(({ target, availability }) => (availability.usable ? target : []));
  const steps = snapshot.notices.flatMap(({ kind, message, fix }) =>
    kind === "fault" ? fixed("Readings", "the driver", "fail", `${message} ${fix ?? ""}`.trim()) : [],
  );
  const add = (section: Step["section"], name: string, run: Step["run"]): number => steps.push({ section, name, run });
  const addRun = (section: Step["section"], name: string, target: Target, args: string[]): number =>
    add(section, `${name}, ${where(target)}`, async () => (await runWorkload(bench, target, args)).finding);
  const addAllReduce = (args: string[]): void => {
    const [device, second] = scope.ranks;
    if (!device || !scope.workloads.includes(ALL_REDUCE)) return;
    if (second)
      addRun("Hardware", "all-reduce", { device, devices: scope.ranks, engine: "torch" }, [ALL_REDUCE, ...args]);
    else steps.push(fixed("Hardware", "all-reduce", "skipped", "It takes two GPUs or more."));
  };
  const addWorkloads = (size: string, args: string[]): void => {
    for (const workload of scope.workloads) {
      for (const target of targets) {
        if (workload !== ALL_REDUCE) addRun("Workloads", `${workload}, ${size}`, target, [workload, ...args]);
      }
    }
  };

  for (const { target, availability } of probed) {
    if (!availability.usable) steps.push(fixed("Workloads", `all, ${where(target)}`, "skipped", availability.reason));
  }
  const onGpu = targets.filter(({ device }) => device.kind === "gpu");
  if (snapshot.gpus.some(({ vendor }) => vendor === "nvidia")) {
    add("Readings", "as the GPUs are", () => readingsNow(bench));
    const [loaded] = onGpu;
    if (loaded && !scope.quick) add("Readings", `under load, ${where(loaded)}`, () => readingsUnderLoad(bench, loaded));
  }
  if (scope.quick) {
    addAllReduce(["--quick"]);
    addWorkloads("small", ["--quick"]);
    steps.push(fixed("Workloads", "full sizes, check and PyTorch", "skipped", "--quick leaves them out."));
    return steps;
  }
  const gpuIds = scope.devices.flatMap(({ kind, id }) => (kind === "gpu" ? id : []));
  if (gpuIds.length > 0) {
    add("Health", "check --quick", () => checkHealth(bench, gpuIds));
    for (const { name, engine, line } of HARDWARE_RUNS) {
      const args = line.split(" ");
      if (!scope.workloads.includes(args[0] as string)) continue;
      for (const target of onGpu.filter((each) => each.engine === engine)) addRun("Hardware", name, target, args);
    }
    addAllReduce(["--duration", "3s"]);
    // Only this engine aims at a card's peak.
    const peak = onGpu.find(({ engine }) => engine === "cuda");
    for (const contest of PEER_COMPARISONS) {
      if (peak) add("Beside PyTorch", contest.name, () => compareWithPyTorch(bench, peak, contest, scope.python));
      else steps.push(fixed("Beside PyTorch", contest.name, "skipped", "The cuda engine does not reach this GPU."));
    }
    const torch = onGpu.find(({ engine }) => engine === "torch");
    for (const mode of ["infer", "train"]) {
      const name = `models, mode=${mode}`;
      if (torch) add("Beside PyTorch", name, () => compareModelsWithPyTorch(bench, torch, mode, scope.python));
      else steps.push(fixed("Beside PyTorch", name, "skipped", NO_TORCH));
    }
    if (scope.workloads.includes("llm")) {
      if (torch) add("Beside PyTorch", "llm", () => compareLlmWithTransformers(bench, torch, scope.python));
      else steps.push(fixed("Beside PyTorch", "llm", "skipped", NO_TORCH));
    }
  }
  addWorkloads("small", ["--quick"]);
  addWorkloads("full size", ["--duration", "1s"]);
  return steps;
}
