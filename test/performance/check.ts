// How long a check takes on eight stand-in GPUs that each need 5 s to start CUDA, with its usual durations.
import { join } from "node:path";
import { buildCuda, cudaEnv } from "../standins/cuda.ts";
import { standinNvml } from "../standins/nvml.ts";
import { need, REQUIRED } from "../support/extras.ts";
import { ROOT } from "../support/paths.ts";
import type { Figure } from "./figure.ts";
import { folder, rig } from "./rig.ts";

const RULES = join(ROOT, "test/standins/small-rules.toml");
const H100 = { util: 0, usedMib: 0, limitWatts: 700, gflops: 730_000, memoryGbs: 2980, pcieGbs: 55, peerGbs: 390 };
const CHECKS = [
  { flags: [], atMost: 75 },
  { flags: ["--quick"], atMost: 25 },
  { flags: ["--passive"], atMost: 3 },
];

export async function benchCheck(): Promise<Figure[]> {
  const settings = Object.entries({ ...H100, cudaStartMs: 5000 }).map(([key, value]) => [`all.${key}`, value]);
  const nvml = standinNvml({ header: need(REQUIRED, "nvmlHeader"), folder: folder() }, Object.fromEntries(settings));
  const env = cudaEnv(buildCuda(need(REQUIRED, "cudaHeader")), nvml.env);
  const figures: Figure[] = [];
  for (const { flags, atMost } of CHECKS) {
    const startMs = performance.now();
    const { verdict, devices } = await rig(env).json("check", "--rules", RULES, ...flags);
    if (verdict !== "pass" || devices.length !== 8) throw new Error(`The check of healthy stand-ins gave ${verdict}.`);
    figures.push({
      name: `\`${["check", ...flags].join(" ")}\` on eight GPUs`,
      value: (performance.now() - startMs) / 1000,
      unit: "s",
      target: { atMost },
      detail: "stand-ins that each take 5 s to start CUDA; small buffers, and no PyTorch",
    });
  }
  return figures;
}
