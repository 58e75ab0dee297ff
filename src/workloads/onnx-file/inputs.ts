// What a model's inputs are, from its signature and from the weights that each one meets.
import { ELEMENT_ARRAYS, type ElementType } from "../../graph/model-file.ts";
import { BadModel } from "./bad-model.ts";
import type { Declared, Node, Structure } from "./structure.ts";

/** By ONNX's numbers. */
const TYPE_NAMES =
  "undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 complex64 complex128 bfloat16".split(
    " ",
  );
/** Their output holds the values of their first input. */
const PASSING = /^(Cast|Identity|Reshape|Flatten|Squeeze|Unsqueeze|Slice|Transpose|Expand|Gather|Split)$/;

export interface Input {
  name: string;
  type: ElementType;
  axes: NonNullable<Declared["axes"]>;
  /** Of the smallest table that it is an index into. */
  tableRows: number | null;
  /** Of a convolution that reads it. */
  channels: number | null;
}

/** The table that a node looks `value` up in. */
function tableOf({ op, inputs }: Node, value: string): string | undefined {
  if (/^Gather(BlockQuantized)?$/.test(op) && inputs[1] === value) return inputs[0];
  return op === "EmbedLayerNormalization" && inputs[0] === value ? inputs[2] : undefined;
}

export function inputsOf({ inputs, nodes, weights }: Structure): Input[] {
  const readers = new Map<string, Node[]>();
  const shapes = new Map([...weights].map(([name, { shape }]) => [name, shape]));
  for (const node of nodes) {
    for (const name of node.inputs) {
      if (readers.has(name)) readers.get(name)?.push(node);
      else readers.set(name, [node]);
    }
    const shape = /^(Cast|Identity|DequantizeLinear)$/.test(node.op) && shapes.get(node.inputs[0] ?? "");
    if (shape) shapes.set(node.outputs[0] ?? "", shape);
  }

  function tableRows(name: string): number | null {
    let rows = Number.POSITIVE_INFINITY;
    const carriers = new Set([name]);
    for (const value of carriers) {
      for (const node of readers.get(value) ?? []) {
        const table = tableOf(node, value);
        if (table) rows = Math.min(rows, shapes.get(table)?.[0] ?? rows);
        else if (PASSING.test(node.op) && node.inputs[0] === value) for (const out of node.outputs) carriers.add(out);
      }
    }
    return Number.isFinite(rows) ? rows : null;
  }

  return inputs.map(({ name, elementType, axes }) => {
    const type = elementType === null ? "sequence, map or optional" : (TYPE_NAMES[elementType] ?? `${elementType}`);
    if (!(type in ELEMENT_ARRAYS)) {
      const fix = "Export it with inputs that are tensors of floats, integers or booleans.";
      throw new BadModel(`has an input "${name}" of type ${type}, for which no values can be made. ${fix}`);
    }
    if (!axes) throw new BadModel(`does not give the shape of its input "${name}". Export it with input shapes.`);
    const conv = readers.get(name)?.find(({ op, inputs: [first] }) => op === "Conv" && first === name);
    const channels = shapes.get(conv?.inputs[1] ?? "")?.[1] ?? null;
    return { name, type: type as ElementType, axes, tableRows: tableRows(name), channels };
  });
}
