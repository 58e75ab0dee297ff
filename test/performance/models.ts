// The built-in models beside plain eager PyTorch on the CPU, with the same batch, dtype and threads.
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { geometricMean } from "simple-statistics";
import { peerRequest } from "../../src/verify/models.ts";
import { MODELS } from "../../src/workloads/models/list.ts";
import { need, REQUIRED } from "../support/extras.ts";
import { BIN, ROOT } from "../support/paths.ts";
import type { Figure } from "./figure.ts";

const TARGETS = { infer: { "ort-cpu": 1.2, torch: 0.9 }, train: { "ort-cpu": 0.9, torch: 0.9 } };
/**
 * As in plain_models.py: a second of steps, or two where a step takes about that long. ONNX Runtime lays out a training
 * step's memory in the run after the checked one, so that is not timed.
 */
const LENGTH = { infer: ["--warmup", "0", "--duration", "1s"], train: ["--warmup", "1", "--samples", "2"] };

export async function benchModels(): Promise<Figure[]> {
  const [python, threads] = [need(REQUIRED, "torch"), `${availableParallelism()}`];
  const folder = mkdtempSync(join(tmpdir(), "gpubench-bench-"));
  const env = { ...process.env, GPUBENCH_TUI_PYTHON: python, GPUBENCH_TUI_STATE_DIR: folder, XDG_CACHE_HOME: folder };
  const peer = spawn(python, [join(ROOT, "src/verify/plain_models.py"), "cpu", threads, "1"], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const answers = createInterface(peer.stdout)[Symbol.asyncIterator]();
  const figures: Figure[] = [];
  try {
    for (const mode of ["infer", "train"] as const) {
      const ratios: { engine: string; model: string; ratio: number }[] = [];
      // Model by model, so that a slow spell of the machine falls on both sides.
      for (const { name } of MODELS.filter(({ trains }) => trains || mode === "infer")) {
        const how = ["--device", "cpu", "--engine", "ort-cpu,torch", "--threads", threads];
        const args = [BIN, "run", name, "--set", `mode=${mode}`, ...how, ...LENGTH[mode], "--json", "-q"];
        const { results } = JSON.parse(execFileSync(process.execPath, args, { env, encoding: "utf8", maxBuffer: 1e8 }));
        peer.stdin.write(`${peerRequest(results[0])}\n`);
        const { min, skipped } = JSON.parse((await answers.next()).value);
        if (skipped) throw new Error(skipped);
        for (const { engine, seconds } of results) ratios.push({ engine, model: name, ratio: min / seconds.min });
      }
      for (const [engine, atLeast] of Object.entries(TARGETS[mode])) {
        const own = ratios.filter((each) => each.engine === engine);
        figures.push({
          name: `${mode === "infer" ? "Inference" : "A training step"} on ${engine}, speed over plain PyTorch's`,
          value: geometricMean(own.map(({ ratio }) => ratio)),
          unit: "×",
          target: { atLeast },
          detail: `geometric mean of ${own.map(({ model, ratio }) => `${model} ${ratio.toFixed(2)}`).join(", ")}`,
        });
      }
    }
    return figures;
  } finally {
    peer.kill();
    rmSync(folder, { recursive: true, force: true });
  }
}
