// Sizes to try when a model refuses the usual ones. Its file seldom says what its dynamic axes must be.
import type { Params } from "../../core/job.ts";
import { grouped } from "../../core/pairing.ts";
import { elementCount } from "../../graph/tensor.ts";
import type { Axes } from "./axes.ts";
import type { Model } from "./read.ts";

const MOST_TRIES = 500;
const MOST_SECONDS = 30;
const MOST_ELEMENTS = 2 ** 22;
const FIRST_WEIGHTS = 8;
/** Audio chunks, sides of images, a second of audio, mel bands and channels. */
const LIKELY = [512, 256, 640, 1024, 576, 384, 320, 224, 16_000, 2048, 4096, 128, 80, 64, 40, 32, 3];

/** The likeliest first: one axis changed, or several that have one size, and then two such changes at once. */
function* changes({ structure }: Model, axes: Axes, params: Params, free: readonly string[]): Generator<Params> {
  const weights = structure.nodes.flatMap(({ inputs }) => inputs.flatMap((name) => structure.weights.get(name) ?? []));
  const met = weights.slice(0, FIRST_WEIGHTS).flatMap(({ shape }) => shape.filter((size) => size > 1));
  const batch = Number(params[axes.batch ?? ""] ?? 1);
  const sizes = [...new Set([...LIKELY, ...met, batch])];
  const later = free.filter((name) => axes.ofLaterInputs.includes(name));
  const sets = [...grouped(free, (name) => String(params[name])).values(), ...free.map((name) => [name])];
  const all = (names: readonly string[], size: number): Params => Object.fromEntries(names.map((name) => [name, size]));
  const single = sizes.flatMap((size) => sets.map((names) => all(names, size)));
  // An axis with no name may be the batch of a state that the model carries.
  const asBatch = [later, ...later.map((name) => [name])].map((names) => all(names, batch));
  for (const change of [{}, ...single]) {
    yield change;
    for (const other of asBatch) yield { ...change, ...other };
  }
  for (const change of single) for (const other of single) yield { ...change, ...other };
}

/** `params` themselves, and then others that differ only in `guessed` axes, until the time or the tries are used up. */
export function* sizesToTry(model: Model, axes: Axes, params: Params, guessed: readonly string[]): Generator<Params> {
  const free = guessed.filter((name) => name !== axes.batch);
  const endMs = performance.now() + 1000 * MOST_SECONDS;
  const elements = (sizes: Params): number =>
    model.inputs.reduce((sum, input) => sum + elementCount(axes.shapeOf(input, sizes)), 0);
  const room = Math.max(MOST_ELEMENTS, elements(params));
  const seen = new Set<string>();
  let tries = 0;
  for (const change of changes(model, axes, params, free)) {
    if (tries === MOST_TRIES || performance.now() > endMs) return;
    const sizes = { ...params, ...change };
    if (seen.size === seen.add(JSON.stringify(sizes)).size || elements(sizes) > room) continue;
    tries++;
    yield sizes;
  }
}
