// Differentiates every case on one engine, and prints each gradient beside central differences as JSON.
import { messageOf } from "../../src/core/errors.ts";
import { findEngine } from "../../src/engines/list.ts";
import { uploadAll } from "../../src/graph/backend.ts";
import { gradient } from "../../src/graph/gradient.ts";
import { fromValues } from "../../src/graph/host-tensor.ts";
import { constant, input, mul, reduce } from "../../src/graph/ops.ts";
import { elementCount, type Graph, type Shape, type TensorOf } from "../../src/graph/tensor.ts";
import { GRADIENT_CASES } from "./gradient-cases.ts";

const STEP = 0.005;
const { engine, device } = JSON.parse(process.env.OPS_TARGET!);
const backend = await (await findEngine(engine).load()).open(device, { threads: 1 });
// The slopes come from ort-cpu, which is the quickest to run a graph a few thousand times.
const plain = await (await findEngine("ort-cpu").load()).open(device, { threads: 1 });
const range = (shape: Shape) => Array.from({ length: elementCount(shape) }, (_, at) => at);
/** Evenly spaced and shuffled, so that no step crosses 0 or changes which is the largest. */
const spaced = (shape: Shape, seed: number) =>
  range(shape).map((at, _, all) => (2 * ((at * 67 + seed) % all.length) + 0.5) / all.length - 1);

async function evaluator(on: typeof backend, graph: Graph, variables: TensorOf<"input">[]) {
  const program = await on.compile(graph);
  const read = Object.fromEntries(
    Object.entries(graph).map(([name, { shape }]) => [name, Int32Array.from(range(shape))]),
  );
  return async (point: number[][]) => {
    const data = variables.map(({ name, shape }, at) => [name, fromValues(point[at]!, shape, "f32")]);
    const { values } = await program.run({ inputs: await uploadAll(on, Object.fromEntries(data)), repeats: 1, read });
    return Object.keys(graph).flatMap((name) => [...values[name]!]);
  };
}

const found: Record<string, { gradients: number[] | string; slopes: number[] }> = {};
for (const [name, build] of GRADIENT_CASES) {
  const variables: TensorOf<"input">[] = [];
  const y = build((...shape) => variables[variables.push(input(`v${variables.length}`, shape, "f32") as never) - 1]!);
  const loss = reduce(
    "sum",
    mul(
      y,
      constant(
        range(y.shape).map((at) => Math.sin(at * at + 1)),
        y.shape,
        "f32",
      ),
    ),
  );
  const point = variables.map(({ shape }, at) => spaced(shape, at));
  const lossAt = await evaluator(plain, { loss }, variables);
  const slopes: number[] = [];
  for (const values of point) {
    for (const [at, value] of values.entries()) {
      const ends: number[] = [];
      for (values[at] of [value + STEP, value - STEP, value]) ends.push(...(await lossAt(point)));
      slopes.push((ends[0]! - ends[1]!) / (2 * STEP));
    }
  }
  const graph = { loss, ...Object.fromEntries(gradient(loss, variables).map((each, at) => [`d${at}`, each])) };
  const gradients = await evaluator(backend, graph, variables)
    .then(async (evaluate) => (await evaluate(point)).slice(1))
    .catch(messageOf);
  found[name] = { gradients, slopes };
}
process.stdout.write(JSON.stringify(found), () => process.exit());
