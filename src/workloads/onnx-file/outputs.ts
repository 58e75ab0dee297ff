// Judges a model's outputs, as far as that can be done for a model that we know nothing about.
import type { Comparison } from "../../core/step.ts";
import type { ModelTensors } from "../../graph/model-file.ts";
import type { Random } from "../../graph/random.ts";
import type { Structure } from "./structure.ts";
import { valueAt } from "./values.ts";

const VERIFIED_ELEMENTS = 4096;
/** For a whole model, whose layers add up their rounding. */
const TOLERANCE = { f32: 2e-3, rounded: 3e-2, half: 0.1 };
const HALF_TYPES = [10, 16];
const RANDOM = /^(Random|Multinomial|Bernoulli)/;
/** Rounding can change what these select, and then all that follows differs. */
const SELECTING = /^(TopK|NonMaxSuppression|ArgMax|ArgMin)$/;

/** Some of each output's elements, so that the outputs themselves need not be kept. */
export type Sampled = Map<string, { shape: string; exact: boolean; indices: Int32Array; values: Float64Array }>;

export function sampleOutputs(outputs: ModelTensors, random: Random): Sampled {
  return new Map(
    Object.entries(outputs).map(([name, tensor]) => {
      const indices = random.indices(tensor.data.length, VERIFIED_ELEMENTS);
      const values = Float64Array.from(indices, (index) => valueAt(tensor, index));
      return [name, { shape: tensor.shape.join(), exact: !tensor.type.startsWith("float"), indices, values }];
    }),
  );
}

export function nonFiniteWarnings(outputs: ModelTensors): string[] {
  const names = Object.entries(outputs).flatMap(([name, tensor]) => {
    for (let index = 0; index < tensor.data.length; index++) if (!Number.isFinite(valueAt(tensor, index))) return name;
    return [];
  });
  if (names.length === 0) return [];
  const which = names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
  return [`On these inputs the model gives NaN or infinite values, in ${which}. Its speed on real data may differ.`];
}

export function toleranceFor({ weights, nodes, inputs }: Structure, mayRound: boolean): number {
  const half = [...weights.values(), ...inputs].some(({ elementType }) => HALF_TYPES.includes(elementType ?? 0));
  if (half || nodes.some(({ op }) => /Quantize|NBits/.test(op))) return TOLERANCE.half;
  return mayRound ? TOLERANCE.rounded : TOLERANCE.f32;
}

export function compareOutputs(
  outputs: ModelTensors,
  reference: Sampled,
  { nodes }: Structure,
  tolerance: number,
): { comparisons: Comparison[]; warnings: string[] } {
  const drawing = nodes.find(({ op }) => RANDOM.test(op));
  if (drawing)
    return { comparisons: [], warnings: [`Its outputs are not checked, as ${drawing.op} makes them random.`] };
  const selecting = nodes.filter(({ op }) => SELECTING.test(op));
  const selected = new Set(selecting.flatMap((node) => node.outputs));
  for (const node of nodes)
    if (node.inputs.some((name) => selected.has(name))) for (const name of node.outputs) selected.add(name);

  const comparisons: Comparison[] = [];
  const warnings: string[] = [];
  for (const [name, { shape, exact, indices, values }] of reference) {
    const tensor = outputs[name];
    const expected = values.filter(Number.isFinite);
    const kept = indices.filter((_, at) => Number.isFinite(values[at]));
    const sameShape = tensor?.shape.join() === shape;
    const actual = Float64Array.from(kept, (index) => (tensor && sameShape ? valueAt(tensor, index) : Number.NaN));
    const close = (value: number, at: number): boolean =>
      Math.abs(value - (expected[at] as number)) <= (exact ? 0 : tolerance * Math.max(1, Math.abs(value)));
    if ((exact || selected.has(name)) && !actual.every(close)) {
      const why = "rounding alone can change a choice or a whole number";
      warnings.push(`The output ${name} differs from ort-cpu's. It is left out of the check, as ${why}.`);
    } else if (expected.length > 0) {
      comparisons.push({ actual, expected, against: "ort-cpu", tolerance, ...(selected.has(name) && { scale: 1 }) });
    }
  }
  return { comparisons, warnings };
}
