// The two ways to run a graph: as one session, or as a session for each op.

import type { InferenceSession, Tensor as Value } from "onnxruntime-node";
import { input } from "../../graph/ops.ts";
import { type Graph, type Tensor, tensorsOf } from "../../graph/tensor.ts";
import { weightsOf } from "../../graph/weights.ts";
import { isPart, withParts } from "./input-parts.ts";
import { inputName, lower, lowerWhole, type Provider, WHOLE_OUTPUT } from "./lower.ts";
import { type WeightFile, withWeightFile } from "./weight-file.ts";

export type OpenSession = (
  model: Uint8Array,
  more?: InferenceSession.SessionOptions,
  weights?: WeightFile,
) => Promise<InferenceSession>;

/** Runs the graph once. What it takes and gives is named as in `lower`. */
export type Launch = (feeds: Record<string, Value>) => Promise<InferenceSession.ReturnType>;

export async function asOneGraph(graph: Graph, provider: Provider, open: OpenSession): Promise<Launch> {
  const session = await withWeightFile(weightsOf(graph), (weights) =>
    open(lower(graph, { ...provider, inBlocks: provider.cpuThreads > 0 }, { weights }), {}, weights),
  );
  const parts = session.inputNames.filter(isPart);
  return (feeds) => session.run(withParts(parts, feeds));
}

/** Only WebGPU can leave a result on a GPU between sessions. */
export async function oneByOne(graph: Graph, provider: Provider, open: OpenSession): Promise<Launch> {
  const keep = provider.name === "webgpu" ? ({ preferredOutputLocation: "gpu-buffer" } as const) : {};
  const computed = tensorsOf(graph).filter(({ inputs }) => inputs.length > 0);
  const names = new Map(computed.map((tensor, at) => [tensor, `computed.${at}`]));
  const asInputs = new Map([...names].map(([tensor, name]) => [tensor, input(name, tensor.shape, tensor.dtype)]));
  const given = (tensor: Tensor): Tensor => asInputs.get(tensor) ?? tensor;
  const steps: [name: string, session: InferenceSession][] = [];
  for (const [tensor, name] of names)
    steps.push([
      inputName(name),
      await open(lowerWhole({ ...tensor, inputs: tensor.inputs.map(given) }, provider), keep),
    ]);
  const outputs = Object.entries(graph).map(([name, tensor]) => [name, given(tensor)]);
  const picker = await open(lower(Object.fromEntries(outputs), provider));
  return async (feeds) => {
    // A session takes the feeds that it names, and ignores the rest.
    const values = { ...feeds };
    for (const [name, session] of steps) values[name] = (await session.run(values))[WHOLE_OUTPUT] as Value;
    const picked = await picker.run(values);
    for (const [name] of steps) values[name]?.dispose();
    return picked;
  };
}
