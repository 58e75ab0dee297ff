// Small ONNX files, written by a library that shares nothing with the product's reader.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { type GraphProtoSchema, ModelProtoSchema } from "onnx-buf";
import type { Result } from "../../../src/core/result.ts";
import { cli, scratch } from "../../support/cli.ts";

export const [F32, U8, I64, STRING, BOOL, F16, F64] = [1, 2, 7, 8, 9, 10, 11];
type Graph = MessageInitShape<typeof GraphProtoSchema>;

export function input(name: string, elemType: number, axes: (number | string | null)[]) {
  const dim = axes.map((axis) => {
    if (axis === null) return {};
    if (typeof axis === "string") return { value: { case: "dimParam" as const, value: axis } };
    return { value: { case: "dimValue" as const, value: BigInt(axis) } };
  });
  return { name, type: { value: { case: "tensorType" as const, value: { elemType, shape: { dim } } } } };
}

export function weight(name: string, shape: number[], phase = 0) {
  const values = new Float32Array(shape.reduce((a, b) => a * b, 1)).map((_, at) => Math.sin(at + phase));
  return { name, dataType: F32, dims: shape.map(BigInt), rawData: new Uint8Array(values.buffer) };
}

export function external(name: string, shape: number[], location: string, offset = 0) {
  const place = { location, offset, length: shape.reduce((a, b) => a * b, 4) };
  const externalData = Object.entries(place).map(([key, value]) => ({ key, value: String(value) }));
  return { name, dataType: F32, dims: shape.map(BigInt), dataLocation: 1, externalData };
}

export function node(opType: string, inputs: string[], output: string, ints: Record<string, number> = {}) {
  const attribute = Object.entries(ints).map(([name, value]) => ({ name, type: 2, i: BigInt(value) }));
  return { opType, input: inputs, output: [output], attribute };
}

export function bytesOf(graph: Graph, { opset = 20, irVersion = 9 } = {}): Uint8Array {
  const model = { irVersion: BigInt(irVersion), opsetImport: [{ version: BigInt(opset) }] };
  const whole = { name: "test", output: [{ name: "y" }], ...graph } as Graph;
  return toBinary(ModelProtoSchema, create(ModelProtoSchema, { ...model, graph: whole }));
}

export function save(content: Graph | Uint8Array | string, folder = scratch()): string {
  const path = join(folder, "model.onnx");
  writeFileSync(path, typeof content === "string" || content instanceof Uint8Array ? content : bytesOf(content));
  return path;
}

/** y = x·w, for 8 inputs and 4 outputs. */
export function linear(w: NonNullable<Graph["initializer"]>[number] = weight("w", [8, 4])): Graph {
  return { input: [input("x", F32, ["batch_size", 8])], initializer: [w], node: [node("MatMul", ["x", "w"], "y")] };
}

export async function run(args: string[], env: NodeJS.ProcessEnv = {}, state = scratch()) {
  const ended = await cli(["run", ...args, "--quick", "--json", "--state-dir", state], env);
  const results: Result[] = ended.stdout ? JSON.parse(ended.stdout).results : [];
  return { ...ended, results, result: results[0] as Result };
}
