import type { InferenceSession, Tensor } from "onnxruntime-node";
import {
  ELEMENT_ARRAYS,
  type ModelRuntime,
  type ModelSession,
  type ModelTensor,
  type ModelTensors,
  type Profile,
} from "../../graph/model-file.ts";
import { lastRun } from "./file-profile.ts";
import type { Ort } from "./runtime.ts";
import { providerOf } from "./runtime.ts";
import { Traces } from "./trace.ts";

type Options = InferenceSession.SessionOptions;

function numeric(outputs: InferenceSession.ReturnType): ModelTensors {
  const tensors = Object.entries(outputs).filter(([, { type }]) => type in ELEMENT_ARRAYS);
  return Object.fromEntries(
    tensors.map(([name, { type, dims, data }]) => [name, { type, shape: dims, data } as ModelTensor]),
  );
}

/** `threads` is for whatever runs on the CPU. Only the providers are taken from an engine's options: fallback is allowed. */
export function fileRuntime(ort: Ort, { executionProviders = [] }: Options, threads: number): ModelRuntime {
  const common: Options = { logSeverityLevel: 4, intraOpNumThreads: threads };

  function runner(session: InferenceSession, inputs: ModelTensors): ModelSession["run"] {
    const feeds: Record<string, Tensor> = {};
    for (const [name, { type, data, shape }] of Object.entries(inputs)) feeds[name] = new ort.Tensor(type, data, shape);
    return async (repeats) => {
      let outputs: InferenceSession.ReturnType = {};
      const start = performance.now();
      for (let repeat = 0; repeat < repeats; repeat++) outputs = await session.run(feeds);
      return { seconds: (performance.now() - start) / 1000, outputs: numeric(outputs) };
    };
  }

  async function watched(
    path: string,
    inputs: ModelTensors,
    options: Options,
    runs: number,
  ): Promise<Profile & { outputs: ModelTensors }> {
    const traces = new Traces();
    try {
      const session = await ort.InferenceSession.create(path, { ...common, ...options, ...traces.options() });
      const { outputs } = await runner(session, inputs)(runs);
      session.endProfiling();
      await session.release();
      return { ...lastRun(traces.read()?.[0] ?? []), outputs };
    } finally {
      traces.remove();
    }
  }

  // A weight that is packed for its kernel no longer shows among the op's inputs.
  const plain: Options = {
    executionProviders: ["cpu"],
    graphOptimizationLevel: "basic",
    extra: { session: { disable_prepacking: "1" } },
  };
  return {
    mayRound: providerOf({ executionProviders }) === "coreml",
    load: async (path, inputs) => ({
      run: runner(await ort.InferenceSession.create(path, { ...common, executionProviders }), inputs),
    }),
    async profile(path, inputs) {
      const { seconds, ops } = await watched(path, inputs, { executionProviders }, 2);
      return { seconds, ops };
    },
    async firstAccepted(path, candidates) {
      const session = await ort.InferenceSession.create(path, common).catch(() => null);
      if (!session) return null;
      try {
        let at = 0;
        for (const inputs of candidates) {
          if (await runner(session, inputs)(1).catch(() => null)) return at;
          at++;
        }
        return null;
      } finally {
        await session.release();
      }
    },
    runPlainly: (path, inputs) => watched(path, inputs, plain, 1),
  };
}
