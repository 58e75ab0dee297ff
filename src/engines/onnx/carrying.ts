// Programs whose outputs take the place of their inputs, as a training step's do.
import type { InferenceSession, Tensor } from "onnxruntime-node";
import type { Program, Run, RunOutput } from "../../graph/backend.ts";
import { type HostArray, type HostTensor, toFloat64, zeros } from "../../graph/host-tensor.ts";
import type { Graph } from "../../graph/tensor.ts";
import type { OpenSession } from "./launch.ts";
import { indicesName, inputName, lower, outputName } from "./lower.ts";
import type { OrtTensor } from "./tensor.ts";

type Tensors = Record<string, Tensor>;

interface Host {
  provider: string;
  threads: number;
  open: OpenSession;
  view(tensor: HostTensor): Tensor;
}

interface Stepper {
  /** Leaves what was picked in `outputs`, and the new state in `inputs`. Gives the seconds. */
  step(feeds: Tensors, outputs: Tensors, inputs: Run["inputs"], repeats: number): Promise<number>;
  free(): Promise<void>;
}

async function inPlace(model: Uint8Array, carry: readonly string[], threads: number): Promise<Stepper> {
  const session = new (await import("./in-place.ts")).InPlaceSession(model, threads);
  return {
    async step(feeds, outputs, _, repeats) {
      const state = Object.fromEntries(carry.map((name) => [outputName(name), feeds[inputName(name)] as Tensor]));
      return session.run(feeds, { ...outputs, ...state }, repeats);
    },
    free: async () => session.release(),
  };
}

function fedBack(session: InferenceSession, carry: readonly string[]): Stepper {
  return {
    async step(feeds, outputs, inputs, repeats) {
      const start = performance.now();
      for (let repeat = 0; repeat < repeats; repeat++) {
        Object.assign(outputs, await session.run(feeds));
        for (const name of carry) {
          const held = inputs[name] as OrtTensor;
          held.free();
          held.tensor = outputs[outputName(name)] as Tensor;
          feeds[inputName(name)] = held.tensor;
        }
      }
      return (performance.now() - start) / 1000;
    },
    free: () => session.release(),
  };
}

/** The state stays on the device with the cpu and webgpu providers. With any other it passes through the host. */
export async function compileCarrying(graph: Graph, carry: readonly string[], host: Host): Promise<Program> {
  const { provider, threads, open, view } = host;
  const model = lower(graph, { name: provider, cpuThreads: provider === "cpu" ? threads : 0 }, { carry });
  const onDevice = Object.fromEntries(carry.map((name) => [outputName(name), "gpu-buffer" as const]));
  const { step, free } =
    provider === "cpu"
      ? await inPlace(model, carry, threads)
      : fedBack(await open(model, provider === "webgpu" ? { preferredOutputLocation: onDevice } : {}), carry);
  const readable = Object.entries(graph).filter(([name]) => !carry.includes(name));

  async function run({ inputs, repeats, read = {} }: Run): Promise<RunOutput> {
    const feeds: Tensors = {};
    const outputs: Tensors = {};
    for (const [name, value] of Object.entries(inputs)) feeds[inputName(name)] = (value as OrtTensor).tensor;
    for (const [name, { dtype }] of readable) {
      const data = read[name] ?? Int32Array.of(0);
      feeds[indicesName(name)] = view({ dtype: "i32", shape: [data.length], data });
      outputs[outputName(name)] = view(zeros([data.length], dtype));
    }
    const seconds = await step(feeds, outputs, inputs, repeats);
    const values: RunOutput["values"] = {};
    for (const [name, { dtype }] of readable) {
      if (read[name]) values[name] = toFloat64({ dtype, data: outputs[outputName(name)]?.data as HostArray });
    }
    return { seconds, values };
  }

  return { run, free };
}
