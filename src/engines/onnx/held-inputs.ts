// The binding cannot keep a tensor on a CUDA device between runs. A model's initializers do stay there, so a program's
// inputs become initializers. They are still listed as inputs, which keeps constant folding from doing the work at load.
import { create, toBinary } from "@bufbuild/protobuf";
import { TensorProto_DataLocation as DataLocation, ModelProtoSchema } from "onnx-buf";
import type { InferenceSession } from "onnxruntime-node";
import type { CompileOptions, Program, Run, RunOutput } from "../../graph/backend.ts";
import { type Graph, inputsOf, type TensorOf } from "../../graph/tensor.ts";
import { ELEMENT_TYPE } from "./builder.ts";
import { inputName } from "./lower.ts";
import { compile } from "./program.ts";
import type { Ort } from "./runtime.ts";
import type { OrtTensor } from "./tensor.ts";

type Input = TensorOf<"input">;
type Options = InferenceSession.SessionOptions;

/** A model is at most 2 GiB, so the values go beside it. */
function initializers(
  held: Input[],
  inputs: Run["inputs"],
): { addition: Uint8Array; externalData: Options["externalData"] } {
  const initializer = held.map(({ name, shape, dtype }, at) => ({
    name: inputName(name),
    dataType: ELEMENT_TYPE[dtype],
    dims: shape.map(BigInt),
    dataLocation: DataLocation.EXTERNAL,
    externalData: [{ key: "location", value: `held${at}` }],
  }));
  const externalData = held.map(({ name }, at) => {
    const { buffer, byteOffset, byteLength } = (inputs[name] as OrtTensor).tensor.data as Float32Array;
    return { path: `held${at}`, data: new Uint8Array(buffer, byteOffset, byteLength) };
  });
  return { addition: toBinary(ModelProtoSchema, create(ModelProtoSchema, { graph: { initializer } })), externalData };
}

/** The session is made at the first run, when the inputs are known. One that changes after that is fed on every run. */
export async function compileHolding(
  ort: Ort,
  graph: Graph,
  options: Options,
  how: CompileOptions = {},
): Promise<Program> {
  if (how.oneByOne || how.carry?.length) return compile(ort, graph, options, how);
  const all = inputsOf(graph);
  let held = all;
  let loaded: { program: Program; inputs: Run["inputs"] } | null = null;
  let lateCompileSeconds = 0;
  const notes: string[] = [];

  async function load(inputs: Run["inputs"]): Promise<Program> {
    const unchanged = held.filter(({ name }) => !loaded || loaded.inputs[name] === inputs[name]);
    if (loaded && unchanged.length === held.length) return loaded.program;
    await loaded?.program.free();
    held = unchanged;
    const start = performance.now();
    const { addition, externalData } = initializers(held, inputs);
    const program = await compile(ort, graph, { ...options, externalData }, how, addition);
    lateCompileSeconds += (performance.now() - start) / 1000;
    loaded = { program, inputs: { ...inputs } };
    const fed = all.filter((each) => !held.includes(each)).map(({ name }) => name);
    const moved = `This engine cannot swap an input on the device, so each step includes the upload of ${fed.join(", ")}.`;
    notes.splice(0, notes.length, ...(program.notes ?? []), ...(fed.length > 0 ? [moved] : []));
    return program;
  }

  return {
    notes,
    lateCompileSeconds: () => lateCompileSeconds,
    run: async (request: Run): Promise<RunOutput> => (await load(request.inputs)).run(request),
    free: async () => loaded?.program.free(),
  };
}
