import type { Program, Run, RunOutput } from "../../graph/backend.ts";
import { fromValues, type HostTensor } from "../../graph/host-tensor.ts";
import { lastUses } from "../../graph/lifetimes.ts";
import { type DeviceTensor, type Graph, type Op, type Tensor, tensorsOf } from "../../graph/tensor.ts";
import { weightValues } from "../../graph/weights.ts";
import { fuseAttention } from "./fuse-attention.ts";
import type { Python } from "./python.ts";

let lastKey = 0;

/** Something that Python holds for us. */
export class PythonObject implements DeviceTensor {
  readonly key: number = ++lastKey;
  private readonly python: Python;

  private constructor(python: Python) {
    this.python = python;
  }

  static async made(
    python: Python,
    request: string,
    fields: object,
    payload?: ArrayBufferView[],
  ): Promise<PythonObject> {
    const held = new PythonObject(python);
    await python.ask(request, { key: held.key, ...fields }, payload);
    return held;
  }

  free(): void {
    // Should Python have ended, the next request says why.
    this.python.ask("free", { key: this.key }).catch(() => {});
  }
}

export async function upload(python: Python, { shape, dtype, data }: HostTensor): Promise<PythonObject> {
  if (dtype === "fp8") await python.ask("require", { dtype });
  return PythonObject.made(python, "upload", { shape, dtype }, [data]);
}

/** Ops whose result is never a view, so that its only user may write over it. */
const FRESH: (Op | undefined)[] = ["conv", "linear", "batchNorm", "add"];

/** Which of a carried output's own inputs it is written over. */
function placeOf(name: string, output: Tensor): number {
  const at = output.inputs.findIndex((each) => each.op === "input" && each.name === name);
  if (output.op !== "addScaled" || at < 0) throw new Error(`${name} cannot be updated in place`);
  return at;
}

/** Each node goes with all its settings. Its inputs are positions, and `frees` lists those that it is the last to use. */
function nodesOf(graph: Graph, carry: readonly string[], slotOf: (tensor: Tensor) => number): object[] {
  const [tensors, outputs, doneAfter] = [tensorsOf(graph), Object.values(graph), lastUses(graph)];
  const overwrites = new Map(carry.map((name) => [graph[name], placeOf(name, graph[name] as Tensor)]));
  const uses = new Map<Tensor | undefined, number>();
  for (const used of [...outputs, ...tensors.flatMap(({ op, inputs }) => (op === "extra" ? [] : inputs))])
    uses.set(used, (uses.get(used) ?? 0) + 1);
  const asNumbers = new Set([...outputs, ...tensors.flatMap(({ op, inputs }) => inputs.slice(op === "where" ? 1 : 0))]);
  return tensors.map((tensor) => ({
    ...tensor,
    values: undefined,
    inputs: tensor.inputs.map(slotOf),
    inputType: tensor.inputs[0]?.dtype,
    frees: doneAfter(tensor).map(slotOf),
    // A comparison that is only ever the condition of a `where` can stay boolean.
    onlyChooses: !asNumbers.has(tensor),
    ownsInput: uses.get(tensor.inputs[0]) === 1 && FRESH.includes(tensor.inputs[0]?.op),
    overwrites: overwrites.get(tensor),
  }));
}

export async function compile(
  python: Python,
  written: Graph,
  carry: readonly string[],
  channelsLast: boolean,
): Promise<Program> {
  const graph = fuseAttention(written);
  const tensors = tensorsOf(graph);
  const slots = new Map(tensors.map((tensor, slot) => [tensor, slot]));
  const slotOf = (tensor: Tensor): number => slots.get(tensor) as number;
  const constants = new Map<Tensor, PythonObject>();
  for (const tensor of tensors) {
    if (tensor.op === "weight") constants.set(tensor, await upload(python, weightValues(tensor)));
    if (tensor.op === "constant")
      constants.set(tensor, await upload(python, fromValues(tensor.values, tensor.shape, tensor.dtype)));
  }
  const program = await PythonObject.made(python, "compile", {
    nodes: nodesOf(graph, carry, slotOf),
    channels_last: channelsLast,
  });
  const given = tensors.filter(({ inputs }) => inputs.length === 0);
  const tf32 = tensors.some(({ dtype }) => dtype === "tf32");

  async function run({ inputs, repeats, read = {}, timeDevice }: Run): Promise<RunOutput> {
    const wanted = Object.entries(read);
    const heldFor = (tensor: Tensor): PythonObject =>
      (tensor.op === "input" ? inputs[tensor.name] : constants.get(tensor)) as PythonObject;
    const fields = {
      key: program.key,
      inputs: given.map((tensor) => [slotOf(tensor), heldFor(tensor).key]),
      reads: wanted.map(([name, { length }]) => [slotOf(graph[name] as Tensor), length]),
      repeats,
      tf32,
      profiled: timeDevice ?? false,
    };
    const reply = await python.ask<{ seconds: number; deviceSeconds: number | null }>(
      "run",
      fields,
      Object.values(read),
    );
    const values: RunOutput["values"] = {};
    let at = 0;
    for (const [name, { length }] of wanted) {
      values[name] = reply.values.slice(at, at + length);
      at += length;
    }
    // A profiler that may not watch the device sees no kernel, which is not a time of 0.
    return { seconds: reply.result.seconds, deviceSeconds: reply.result.deviceSeconds || undefined, values };
  }

  return {
    run,
    async free() {
      for (const held of [program, ...constants.values()]) held.free();
    },
  };
}
