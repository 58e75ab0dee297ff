import { availableParallelism } from "node:os";
import type { InferenceSession, Tensor } from "onnxruntime-node";
import { messageOf } from "../../core/errors.ts";
import type { CompileOptions, Program, Run, RunOutput } from "../../graph/backend.ts";
import { byBlocks } from "../../graph/block-inverse.ts";
import { type HostArray, toFloat64 } from "../../graph/host-tensor.ts";
import { replacing, rewriteOps } from "../../graph/rewrite.ts";
import type { Graph } from "../../graph/tensor.ts";
import { compileCarrying } from "./carrying.ts";
import { cpuMethods } from "./cpu-methods.ts";
import { type Profiler, profilerFor } from "./kernel-time.ts";
import { asOneGraph, type Launch, type OpenSession, oneByOne } from "./launch.ts";
import { indicesName, inputName, outputName } from "./lower.ts";
import { onlyScatters } from "./lower-scatter.ts";
import type { Ort } from "./runtime.ts";
import { providerOf } from "./runtime.ts";
import { type OrtTensor, viewOf } from "./tensor.ts";
import { inTiles, suitsTiles } from "./tiled.ts";
import { findingWeights } from "./weight-file.ts";

/** An output that nobody reads still gives back one element, which makes the run wait for the device. */
const FIRST = Int32Array.of(0);

/** For every provider but the CPU's. */
export const NO_FALLBACK: InferenceSession.SessionOptions = {
  extra: { session: { disable_cpu_ep_fallback: "1" } },
  intraOpNumThreads: 1,
};

export async function createSession(
  ort: Ort,
  model: Uint8Array,
  options: InferenceSession.SessionOptions,
): Promise<InferenceSession> {
  try {
    return await ort.InferenceSession.create(model, { logSeverityLevel: 3, ...options });
  } catch (error) {
    if (!/fallback to CPU EP has been explicitly disabled/.test(messageOf(error))) throw error;
    throw new Error(
      "Part of the work would have fallen back to the CPU, so this would not be a GPU result. Use another engine.",
      {
        cause: error,
      },
    );
  }
}

export async function compile(
  ort: Ort,
  graph: Graph,
  options: InferenceSession.SessionOptions,
  how: CompileOptions = {},
  /** More of the model, in protobuf, where two messages end to end read as one. */
  addition?: Uint8Array,
): Promise<Program> {
  const provider = providerOf(options);
  if (how.carry?.length) {
    return compileCarrying(graph, how.carry, {
      provider,
      threads: options.intraOpNumThreads ?? 1,
      open: (model, more) => createSession(ort, model, { ...options, ...more }),
      view: (tensor) => viewOf(ort, tensor),
    });
  }
  // Inverse exists only on the CPU. The DFT op is several times slower there than the products.
  const { graph: plain, notes } = rewriteOps(provider === "cpu" ? ["spectrum"] : ["spectrum", "inverse"], graph);
  const tuned = provider === "cpu" && !how.oneByOne && !how.unoptimized;
  // Its own Inverse uses one thread.
  const rewritten = tuned ? replacing(plain, (each) => (each.op === "inverse" ? byBlocks(each) : each)) : plain;
  const methods = tuned ? cpuMethods(plain, rewritten) : undefined;
  notes.push(...(methods?.notes ?? []));
  if (how.oneByOne && provider !== "cpu" && provider !== "webgpu")
    notes.push("This engine cannot keep a result on the device, so each op's inputs and output pass through the host.");
  const serial = provider === "cpu" && onlyScatters(graph);
  if (serial) notes.push("The scatter ran on one thread, since this engine loses updates on several.");
  const settings = serial ? { ...options, intraOpNumThreads: 1 } : options;
  const target = {
    name: provider,
    cpuThreads: provider === "cpu" ? settings.intraOpNumThreads || availableParallelism() : 0,
  };
  const sessions: InferenceSession[] = [];

  let tiled: Awaited<ReturnType<typeof inTiles>> | undefined;

  async function load(profiler?: Profiler): Promise<Launch> {
    if (tuned && !profiler && suitsTiles(rewritten)) {
      tiled = await inTiles(ort, rewritten, target.cpuThreads);
      return tiled.launch;
    }
    const open: OpenSession = async (model, more, weights) => {
      const session = await createSession(ort, addition ? Buffer.concat([model, addition]) : model, {
        ...settings,
        ...more,
        ...profiler?.traces.options(),
        ...(how.unoptimized && { graphOptimizationLevel: "disabled" }),
        ...(weights && findingWeights(weights, settings)),
      });
      sessions.push(session);
      return session;
    };
    return (how.oneByOne ? oneByOne : asOneGraph)(rewritten, target, open);
  }
  let loaded: Launch | null = await load();
  async function free(): Promise<void> {
    loaded = null;
    tiled?.release();
    tiled = undefined;
    for (const session of sessions.splice(0)) await session.release();
  }

  async function time(launch: Launch, { inputs, repeats, read = {} }: Run): Promise<RunOutput> {
    const feeds: Record<string, Tensor> = {};
    for (const [name, value] of Object.entries(inputs)) feeds[inputName(name)] = (value as OrtTensor).tensor;
    for (const name of Object.keys(graph)) feeds[indicesName(name)] = new ort.Tensor("int32", read[name] ?? FIRST);
    let outputs: InferenceSession.ReturnType = {};
    const start = performance.now();
    for (let repeat = 0; repeat < repeats; repeat++) outputs = await launch(feeds);
    const seconds = (performance.now() - start) / 1000;
    const values: RunOutput["values"] = {};
    for (const [name, { dtype }] of Object.entries(graph)) {
      if (read[name]) values[name] = toFloat64({ dtype, data: outputs[outputName(name)]?.data as HostArray });
    }
    return { seconds, values };
  }

  /** A session is profiled from its start or not at all. The plain one goes first, since both might not fit. */
  async function watch(request: Run, profiler: Profiler): Promise<RunOutput> {
    try {
      await free();
      const launch = await load(profiler);
      await time(launch, { ...request, repeats: 1 });
      const ran = await time(launch, request);
      for (const session of sessions) session.endProfiling();
      return { ...ran, deviceSeconds: profiler.secondsAfterFirst(request.repeats + 1) };
    } finally {
      await free();
      profiler.traces.remove();
    }
  }

  async function run(request: Run): Promise<RunOutput> {
    const profiler = request.timeDevice && profilerFor(provider);
    if (profiler) return watch(request, profiler);
    loaded ??= await load();
    return time(loaded, request);
  }

  return { notes, addedFlops: methods?.addedFlops, threads: serial ? 1 : undefined, run, free };
}
