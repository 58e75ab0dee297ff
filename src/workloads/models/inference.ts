import type { Comparison } from "../../core/step.ts";
import type { Backend, CompileOptions } from "../../graph/backend.ts";
import { uploadAll } from "../../graph/backend.ts";
import { everyIndex } from "../../graph/host-tensor.ts";
import { elementCount, type Graph } from "../../graph/tensor.ts";
import { measureParts } from "../parts.ts";
import type { Context, Prepared, Values } from "../workload.ts";
import { seededBatch } from "./batch.ts";
import { toleranceFor } from "./tolerance.ts";

const VERIFIED_ELEMENTS = 2048;

/** Every value of every output. */
export async function outputsOf(graph: Graph, items: number, backend: Backend, how?: CompileOptions): Promise<Values> {
  const inputs = await uploadAll(backend, seededBatch(graph, items));
  const program = await backend.compile(graph, how);
  const all = Object.entries(graph).map(([name, { shape }]) => [name, everyIndex(elementCount(shape))]);
  const { values } = await program.run({ inputs, repeats: 1, read: Object.fromEntries(all) });
  await program.free();
  return values;
}

export async function prepareInference(graph: Graph, distinct: number, context: Context): Promise<Prepared> {
  const { backend, random } = context;
  const reference = await context.reference();
  const data = seededBatch(graph, distinct);
  const inputs = await uploadAll(backend, data);
  const program = await backend.compile(graph);
  const against = `ort-cpu in f32${context.engine === "ort-cpu" ? ", with its optimisations off" : ""}`;

  async function check(): Promise<Comparison[]> {
    const picks = Object.entries(graph).map(
      ([name, { shape }]) => [name, random.indices(elementCount(shape), VERIFIED_ELEMENTS)] as const,
    );
    const { values } = await program.run({ inputs, repeats: 1, read: Object.fromEntries(picks) });
    const comparisons = picks.map(([name, indices]) => {
      const few = reference[name] as Float64Array;
      const expected = Float64Array.from(indices, (index) => few[index % few.length] as number);
      return { actual: values[name] ?? [], expected, against, tolerance: toleranceFor(context) };
    });
    // Where optimising changed no kernel, ort-cpu has only agreed with itself, which is not a pass.
    const itself = comparisons.every(({ actual, expected }) => expected.every((value, at) => value === actual[at]));
    return itself && context.engine === "ort-cpu" ? [] : comparisons;
  }

  return {
    step: (repeats) => program.run({ inputs, repeats }),
    check,
    parts: (stepSeconds) => measureParts(context, { graph, program, inputs, data, stepSeconds }),
  };
}
