// What to verify, the most telling first, so that a spent budget costs the least.

import type { MachineView } from "../bench/place/place.ts";
import { deviceLabel } from "../core/device.ts";
import type { Device } from "../core/job.ts";
import { ENGINES } from "../engines/list.ts";
import type { VerifyContext } from "./context.ts";
import type { Step } from "./finding.ts";
import { checkHealth } from "./health.ts";
import { compareModelsWithPyTorch } from "./models.ts";
import { compareWithPyTorch, PEER_COMPARISONS } from "./pytorch.ts";
import { readingsNow, readingsUnderLoad } from "./readings.ts";
import { runWorkload, type Target } from "./workloads.ts";

export interface Scope {
  devices: Device[];
  workloads: string[];
  /** Only what takes seconds. */
  quick: boolean;
  python: string;
}

const where = ({ device, engine }: Target): string =>
  `${engine} on ${device.kind === "gpu" ? deviceLabel(device) : "a software adapter (not a GPU)"}`;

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
  const addWorkloads = (size: string, args: string[]): void => {
    for (const workload of scope.workloads) {
      for (const target of targets) {
        const run: Step["run"] = async () => (await runWorkload(bench, target, [workload, ...args])).finding;
        add("Workloads", `${workload}, ${size}, ${where(target)}`, run);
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
    addWorkloads("small", ["--quick"]);
    steps.push(fixed("Workloads", "full sizes, check and PyTorch", "skipped", "--quick leaves them out."));
    return steps;
  }
  const gpuIds = scope.devices.flatMap(({ kind, id }) => (kind === "gpu" ? id : []));
  if (gpuIds.length > 0) {
    add("Health", "check --quick", () => checkHealth(bench, gpuIds));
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
      else steps.push(fixed("Beside PyTorch", name, "skipped", "The torch engine does not reach this GPU."));
    }
  }
  addWorkloads("small", ["--quick"]);
  addWorkloads("full size", ["--duration", "1s"]);
  return steps;
}
