// A model's dynamic axes as parameters, with the sizes that such models are usually run at.
import type { Params } from "../../core/job.ts";
import { numberParam, type Param } from "../../core/params.ts";
import { printable } from "../../core/strings.ts";
import { MAX_ELEMENTS } from "../../graph/tensor.ts";
import type { Input } from "./inputs.ts";
import type { Model } from "./read.ts";

/** What exporters write for an axis that nobody named. */
const UNNAMED = /^(|\?|-1|None|unk__\d+)$/;
const BATCH = /batch|^(n|b|bs)$/i;
/** The inputs that carry a recurrent model's memory from one call to the next, as [layers, batch, width]. */
const STATE = /^(?!.*hidden_states).*state|^(hidden|cell|[hc]_?(\d*|n|in))$/i;
const SEQUENCE = { usual: 128, quick: 16 };
const IMAGE_SIDE = 224;
const LATENT_SIDE = 64;
const AUDIO_SAMPLES = 16_000;
/** Whisper's mel bands and frames. */
const SPECTROGRAM = [1, 80, 3000];

/** Where an axis first appears. */
interface Axis {
  name: string;
  input: Input;
  position: number;
}

export interface Axes {
  params: Param[];
  shapeOf(input: Input, params: Params): number[];
  /** The axes that the first input does not have. */
  ofLaterInputs: string[];
  batch: string | undefined;
  /** The length of a KV cache. */
  past: string | undefined;
  sequence: string | undefined;
}

/** A name that --set can take. */
function settable(label: string): string {
  const name = printable(label).replace(/[\s=,]+/g, "_");
  return name in Object.prototype || name.startsWith("-") ? `axis${name}` : name;
}

/** `2*frames + 1` as a sum of products, or null when it is not one over these names. */
function formula(label: string, names: ReadonlySet<string>): string[][] | null {
  const terms = label.split("+").map((term) => term.split("*").map((factor) => factor.trim()));
  const factors = terms.flat();
  const known = (factor: string): boolean => (names.has(factor) && !UNNAMED.test(factor)) || /^\d+$/.test(factor);
  return factors.length > 1 && factors.every(known) ? terms : null;
}

/** The size that an axis has by the kind of its input. Null for one that is taken for a sequence. */
function usualSize({ name, input, position }: Axis): number | null {
  const { axes, channels } = input;
  if (position === 1 && channels) return channels;
  if (input.type.startsWith("float") && input.name === "input_features" && axes.length === 3)
    return SPECTROGRAM[position] ?? null;
  if (/channel/i.test(name)) return 3;
  if (/audio|wave|pcm|input_values/i.test(input.name) && position === axes.length - 1) return AUDIO_SAMPLES;
  const picture = axes.length === 4 && !/past|cache|mask|key|value(?!s)/i.test(input.name);
  if (picture && position === 1 && !(typeof axes[3] === "number" && axes[3] <= 4)) return 3;
  if (picture || /height|width|^[hw]$/i.test(name))
    return /latent|^sample$/i.test(input.name) ? LATENT_SIDE : IMAGE_SIDE;
  if (axes.length === 5) return position === 1 ? 3 : 32;
  return null;
}

export function axesOf({ inputs, structure }: Pick<Model, "inputs" | "structure">): Axes {
  const labels = new Set(inputs.flatMap(({ axes }) => axes.filter((axis) => typeof axis === "string")));
  const leading = inputs.find(({ axes }) => axes.length > 1 && typeof axes[0] === "string" && !formula(axes[0], labels))
    ?.axes[0] as string;
  const unnamedLead = inputs.some(({ axes: [first] }) => typeof first === "string" && UNNAMED.test(first));
  const batchLabel =
    [...labels].find((label) => BATCH.test(label) && !formula(label, labels)) ??
    (unnamedLead ? "batch" : /seq|len|time|frame|height|node/i.test(leading) ? undefined : leading);
  const batch = batchLabel && settable(batchLabel);

  function nameOf(input: Input, position: number): string {
    const label = String(input.axes[position]);
    if (!UNNAMED.test(label)) return settable(label);
    return position === 0 && batch ? batch : settable(`${input.name}.${position}`);
  }

  const free = new Map<string, Axis>();
  for (const input of inputs) {
    for (const [position, label] of input.axes.entries()) {
      const name = nameOf(input, position);
      if (typeof label === "string" && !formula(label, labels) && !free.has(name))
        free.set(name, { name, input, position });
    }
  }
  const others = [...free.values()].filter(({ name }) => name !== batch);
  const past = others.find(
    ({ name, input }) => /past|cache/i.test(`${name} ${input.name}`) && !/total|encoder|^(?!.*past).*seq/i.test(name),
  )?.name;
  const isTotal = (name: string): boolean => past !== undefined && /total|past.*\+/i.test(name);
  const sequence = others.find((axis) => axis.name !== past && !isTotal(axis.name) && !usualSize(axis))?.name;
  // A mask covers the cache and the new tokens, even where its exporter wrote "past + 1".
  const total = (params: Params): number => Number(params[past ?? ""]) + Number(params[sequence ?? ""] ?? 1);
  const positions = [...structure.weights].flatMap(([name, { shape }]) =>
    /pos\w*emb|wpe/i.test(name) && shape.length === 2 ? (shape[0] as number) : [],
  );

  const unnamed = ({ input, position }: Axis): boolean => UNNAMED.test(String(input.axes[position]));
  // The unnamed axes of token ids and of their mask are one and the same.
  const twinOf = ({ input, position }: Axis): Axis | undefined =>
    others.find(
      (other) => unnamed(other) && other.position === position && other.input.axes.length === input.axes.length,
    );
  const isState = ({ input: { name, axes }, position }: Axis): boolean =>
    STATE.test(name) && axes.length === 3 && position === 1 && typeof axes[0] === "number";
  const followsBatch = (axis: Axis): boolean => unnamed(axis) && isState(axis) && isState(twinOf(axis) ?? axis);
  const isImplied = (axis: Axis): boolean => isTotal(axis.name) || (batch !== undefined && followsBatch(axis));

  function byDefault(axis: Axis, quick: boolean, earlier: Params): number {
    const { name } = axis;
    if (name === batch || (name === sequence && past)) return 1;
    if (isTotal(name)) return total(earlier);
    if (followsBatch(axis)) return Number(earlier[batch ?? ""] ?? 1);
    const twin = twinOf(axis);
    if (unnamed(axis) && twin && twin !== axis) return numberParam(earlier, twin.name);
    const room = Math.min(...positions) - Number(name === past);
    return usualSize(axis) ?? Math.max(1, Math.min(quick ? SEQUENCE.quick : SEQUENCE.usual, room));
  }

  const params = [...free.values()]
    .sort((a, b) => Number(isImplied(a)) - Number(isImplied(b)))
    .map(
      (axis): Param => ({
        name: axis.name,
        help: printable(`axis ${axis.position} of ${axis.input.name}`),
        type: "integer",
        min: axis.name === past ? 0 : 1,
        max: MAX_ELEMENTS,
        scales: true,
        ...(axis.name === batch && { batch: true }),
        ...(isImplied(axis) && { implied: true }),
        default: ({ quick }, earlier) => byDefault(axis, quick, earlier),
      }),
    );

  function shapeOf(input: Input, values: Params): number[] {
    const factor = (text: string): number => (/^\d+$/.test(text) ? Number(text) : numberParam(values, settable(text)));
    return input.axes.map((label, position) => {
      if (typeof label === "number") return label;
      const terms = formula(label, labels);
      if (!terms) return numberParam(values, nameOf(input, position));
      if (isTotal(label)) return total(values);
      return terms.reduce((sum, term) => sum + term.reduce((product, text) => product * factor(text), 1), 0);
    });
  }

  const ofLaterInputs = others.filter(({ input }) => input !== inputs[0]).map(({ name }) => name);
  return { params, shapeOf, ofLaterInputs, batch, past, sequence };
}
