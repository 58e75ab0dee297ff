import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import {
  type AttributeProtoSchema,
  AttributeProto_AttributeType as AttributeType,
  TensorProto_DataLocation as DataLocation,
  TensorProto_DataType as DataType,
  ModelProtoSchema,
  type NodeProtoSchema,
  type TensorProtoSchema,
  type ValueInfoProtoSchema,
} from "onnx-buf";
import type { DType } from "../../graph/dtype.ts";
import type { HostTensor } from "../../graph/host-tensor.ts";
import { byteCount, type Shape } from "../../graph/tensor.ts";

/** The ops that ONNX Runtime adds to the standard, such as Inverse. */
const CONTRIB = "com.microsoft";
const OPSET = 20n;
const IR_VERSION = 9n;

export const ELEMENT_TYPE: Record<DType | "i64" | "bool", DataType> = {
  i64: DataType.INT64,
  bool: DataType.BOOL,
  f32: DataType.FLOAT,
  tf32: DataType.FLOAT,
  f64: DataType.DOUBLE,
  f16: DataType.FLOAT16,
  bf16: DataType.BFLOAT16,
  fp8: DataType.FLOAT8E4M3FN,
  i32: DataType.INT32,
};

/** A name stands for a length that is known only when the model runs. */
type Dimensions = readonly (number | string)[];
type Attributes = Record<string, number | string | readonly number[] | { float: number }>;

function valueInfo(name: string, shape: Dimensions, dtype: DType): MessageInitShape<typeof ValueInfoProtoSchema> {
  const dim = shape.map((length) => ({
    value:
      typeof length === "string"
        ? { case: "dimParam" as const, value: length }
        : { case: "dimValue" as const, value: BigInt(length) },
  }));
  return { name, type: { value: { case: "tensorType", value: { elemType: ELEMENT_TYPE[dtype], shape: { dim } } } } };
}

function attribute([name, value]: [string, Attributes[string]]): MessageInitShape<typeof AttributeProtoSchema> {
  if (typeof value === "number") return { name, type: AttributeType.INT, i: BigInt(value) };
  if (typeof value === "string") return { name, type: AttributeType.STRING, s: Buffer.from(value) };
  if ("float" in value) return { name, type: AttributeType.FLOAT, f: value.float };
  return { name, type: AttributeType.INTS, ints: value.map(BigInt) };
}

/** Collects an ONNX model, node by node. Values are known by their names. */
export class ModelBuilder {
  private readonly nodes: MessageInitShape<typeof NodeProtoSchema>[] = [];
  private readonly inputs: MessageInitShape<typeof ValueInfoProtoSchema>[] = [];
  private readonly outputs: MessageInitShape<typeof ValueInfoProtoSchema>[] = [];
  private readonly constants: MessageInitShape<typeof TensorProtoSchema>[] = [];
  private readonly lists = new Set<string>();

  input(name: string, shape: Dimensions, dtype: DType): string {
    this.inputs.push(valueInfo(name, shape, dtype));
    return name;
  }

  output(name: string, shape: Dimensions, dtype: DType): void {
    this.outputs.push(valueInfo(name, shape, dtype));
  }

  /** A list of 64-bit integers, which is how ONNX takes shapes and axes. */
  integers(values: readonly number[]): string {
    // A training step would have thousands of them, most alike, and each slows the loading of the model.
    const name = `integers.${values}`;
    if (this.lists.size === this.lists.add(name).size) return name;
    this.constants.push({
      name,
      dataType: DataType.INT64,
      dims: [BigInt(values.length)],
      int64Data: values.map(BigInt),
    });
    return name;
  }

  constant({ dtype, shape, data }: HostTensor): string {
    const name = `constant${this.constants.length}`;
    const rawData = new Uint8Array(data.buffer as ArrayBuffer, data.byteOffset, data.byteLength);
    this.constants.push({ name, dataType: ELEMENT_TYPE[dtype], dims: shape.map(BigInt), rawData });
    return name;
  }

  /** A constant whose values are in a file, which has no limit on its size and is not copied to be parsed. */
  external(tensor: { dtype: DType; shape: Shape }, location: string, offset: number): string {
    const name = `constant${this.constants.length}`;
    const place = Object.entries({ location, offset, length: byteCount(tensor) });
    this.constants.push({
      name,
      dataType: ELEMENT_TYPE[tensor.dtype],
      dims: tensor.shape.map(BigInt),
      dataLocation: DataLocation.EXTERNAL,
      externalData: place.map(([key, value]) => ({ key, value: String(value) })),
    });
    return name;
  }

  reshape(x: string, shape: Shape): string {
    return this.node("Reshape", [x, this.integers(shape)]);
  }

  transpose(x: string, perm: Shape): string {
    return this.node("Transpose", [x], { perm });
  }

  slice(x: string, axes: Shape, starts: Shape, ends: Shape, step: number): string {
    return this.node("Slice", [x, ...[starts, ends, axes, axes.map(() => step)].map((list) => this.integers(list))]);
  }

  concat(parts: string[], axis: number): string {
    return this.node("Concat", parts, { axis });
  }

  reduce(opType: string, x: string, axes: Shape, keepAxes = false): string {
    return this.node(opType, [x, this.integers(axes)], { keepdims: Number(keepAxes) });
  }

  /** A node with several outputs, or one from outside the standard. */
  special(opType: string, input: string[], { outputs = 1, contrib = false }, attributes: Attributes = {}): string[] {
    const name = `${opType}${this.nodes.length}`;
    const output = Array.from({ length: outputs }, (_, at) => `${name}.${at}`);
    const domain = contrib ? CONTRIB : "";
    this.nodes.push({ name, opType, domain, input, output, attribute: Object.entries(attributes).map(attribute) });
    return output;
  }

  node(opType: string, input: string[], attributes: Attributes = {}, output = `${opType}${this.nodes.length}`): string {
    this.nodes.push({
      name: output,
      opType,
      input,
      output: [output],
      attribute: Object.entries(attributes).map(attribute),
    });
    return output;
  }

  /** An Identity would give the value a second name too, but may cost a copy. */
  rename(from: string, to: string): void {
    for (const { input = [], output = [] } of this.nodes)
      for (const names of [input, output]) for (const at of names.keys()) if (names[at] === from) names[at] = to;
  }

  bytes(): Uint8Array {
    const graph = {
      name: "gpubench",
      node: this.nodes,
      input: this.inputs,
      output: this.outputs,
      initializer: this.constants,
    };
    return toBinary(
      ModelProtoSchema,
      create(ModelProtoSchema, {
        irVersion: IR_VERSION,
        opsetImport: [{ version: OPSET }, { domain: CONTRIB, version: 1n }],
        graph,
      }),
    );
  }
}
