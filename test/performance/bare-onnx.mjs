// The peer for throughput: onnxruntime-node in a plain loop, with none of our code. Prints the median seconds.
import { create, toBinary } from "@bufbuild/protobuf";
import { ModelProtoSchema } from "onnx-buf";
import ort from "onnxruntime-node";

const [size, threads, seconds] = process.argv.slice(2).map(Number);
const dim = [size, size].map((length) => ({ value: { case: "dimValue", value: BigInt(length) } }));
const value = (name) => ({ name, type: { value: { case: "tensorType", value: { elemType: 1, shape: { dim } } } } });
const graph = {
  name: "bare",
  node: [{ opType: "MatMul", input: ["a", "b"], output: ["c"] }],
  input: ["a", "b"].map(value),
  output: [value("c")],
};
const model = toBinary(
  ModelProtoSchema,
  create(ModelProtoSchema, { irVersion: 9n, opsetImport: [{ version: 20n }], graph }),
);
const session = await ort.InferenceSession.create(model, { intraOpNumThreads: threads });
const matrix = () =>
  new ort.Tensor(
    "float32",
    new Float32Array(size * size).map(() => 2 * Math.random() - 1),
    [size, size],
  );
const feeds = { a: matrix(), b: matrix() };

async function loop(forSeconds) {
  const times = [];
  for (const end = performance.now() + forSeconds * 1000; performance.now() < end; ) {
    const start = performance.now();
    await session.run(feeds);
    times.push((performance.now() - start) / 1000);
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

await loop(0.5);
console.log(await loop(seconds));
