import { join } from "node:path";
import type { TestContext } from "vitest";
import { MODELS } from "../../src/workloads/models/list.ts";
import { standinCuda } from "../standins/cuda.ts";
import { need } from "./extras.ts";

/** An engine on a device that the tests can reach. */
export interface Target {
  engine: string;
  device: string;
  kind: "cpu" | "gpu" | "software";
  /** Where the engine alone does not say what runs. */
  backend?: string;
  /** Its contract is tested in a file of its own, beside the others. */
  slow?: boolean;
  /** Skips the test when what it needs is missing. */
  env(context: TestContext): NodeJS.ProcessEnv;
  /** Workloads that it must skip with a reason. It must run all others. */
  declines: (workload: string) => boolean;
}

export const lavapipeEnv = (context: TestContext) => ({ VK_DRIVER_FILES: need(context, "lavapipe") });

export function tfjsNodeEnv(context: TestContext) {
  const modules = need(context, "tfjsNode");
  return { NODE_PATH: modules, LD_LIBRARY_PATH: join(modules, "../lib") };
}

/** tfjs has the kernel suite's ops and no others. */
const ON_TFJS = [
  ...["matmul", "add", "multiply", "reduce-sum", "gather", "scatter", "bincount", "inverse", "ols-fit", "ols-loglike"],
  ...["mandelbrot", "image-normalize", "audio-spectrogram", "vector-search", "bandwidth", "leak", "burn"],
];
const beyondTfjs = (name: string): boolean => !ON_TFJS.includes(name);

const ON_CUDA = ["matmul", "add", "bandwidth", "transfer", "peer-copy", "leak", "burn", "memtest"];

export const TARGETS: Target[] = [
  {
    engine: "ort-cpu",
    device: "cpu",
    kind: "cpu",
    env: () => ({}),
    declines: (name) => ["transfer", "peer-copy", "memtest", "all-reduce"].includes(name),
  },
  {
    engine: "ort-webgpu",
    device: "software",
    kind: "software",
    env: lavapipeEnv,
    declines: (name) => ["peer-copy", "memtest", "all-reduce"].includes(name),
  },
  {
    engine: "torch",
    device: "cpu",
    kind: "cpu",
    slow: true,
    env: (context) => ({ GPUBENCH_TUI_PYTHON: need(context, "torch") }),
    declines: (name) => ["transfer", "peer-copy", "memtest"].includes(name),
  },
  {
    engine: "cuda",
    device: "0",
    kind: "gpu",
    env: (context) => standinCuda(context).env,
    declines: (name) => !ON_CUDA.includes(name),
  },
  { engine: "tfjs", backend: "wasm", device: "cpu", kind: "cpu", env: () => ({}), declines: beyondTfjs },
  {
    engine: "tfjs",
    backend: "tfjs-node",
    device: "cpu",
    kind: "cpu",
    slow: true,
    env: tfjsNodeEnv,
    declines: beyondTfjs,
  },
  // These two need hardware and a provider that tests lack, so their contract here is never to claim a result.
  { engine: "ort-cuda", device: "0", kind: "gpu", env: (context) => standinCuda(context).env, declines: () => true },
  { engine: "ort-coreml", device: "cpu", kind: "cpu", env: () => ({}), declines: () => true },
];

/** The engines that have the ops of neural networks, and that the tests can really run. */
export const MODEL_TARGETS: Target[] = TARGETS.filter(({ engine }) =>
  ["ort-cpu", "ort-webgpu", "torch"].includes(engine),
);

/** Each model takes seconds on each engine, so the contract test runs only these. model-matrix.test.ts has them all. */
export const IN_CONTRACT = (workload: string): boolean =>
  !workload.startsWith("train-") &&
  workload !== "llm" &&
  (workload === "mobilenet-v2" || !MODELS.some(({ name }) => name === workload));
