// A model's seeded input. A large batch repeats a few items, so that a CPU can work out its right answer in seconds.
import { fromValues, type HostTensor, repeatToFill, zeros } from "../../graph/host-tensor.ts";
import { Random } from "../../graph/random.ts";
import { elementCount, type Graph, inputsOf, type Tensor, type TensorOf } from "../../graph/tensor.ts";

const SEED = 1_000_003;
/** Every id below this is in BERT's vocabulary. */
const TOKEN_IDS = 30_000;

/** When every item is there equally often, the mean loss, its gradients and a batch norm are those of the few. */
export function distinctItems(batch: number, training: boolean): number {
  return training ? ([2, 3, 5, 7].find((count) => batch % count === 0) ?? batch) : Math.min(batch, 2);
}

function oneHot({ shape }: Tensor, random: Random): Float32Array {
  const [classes = 0, places] = [shape[1], elementCount(shape.slice(2))];
  const values = new Float32Array(classes * places);
  for (let place = 0; place < places; place++) values[random.below(classes) * places + place] = 1;
  return values;
}

function item(input: TensorOf<"input">, index: number): ArrayLike<number> {
  const random = new Random(SEED + 2 * index + Number(input.name === "targets"));
  if (input.name === "targets") return oneHot(input, random);
  const [channels = 1, ...sides] = input.shape.slice(1);
  if (input.dtype === "i32") return Array.from({ length: channels }, () => random.below(TOKEN_IDS));
  // Noise alone would look the same in every image once it is pooled, so each channel has a level of its own.
  const values = new Float32Array(channels * elementCount(sides));
  for (let channel = 0; channel < channels; channel++) {
    const level = random.next() - 0.5;
    values.set(random.uniform(sides, "f32", level - 1.5, level + 1.5).data, channel * elementCount(sides));
  }
  return values;
}

/** Values for the inputs of a graph whose weights are its own. */
export function seededBatch(graph: Graph, distinct: number): Record<string, HostTensor> {
  const batch: Record<string, HostTensor> = {};
  for (const input of inputsOf(graph)) {
    const tensor = zeros(input.shape, input.dtype);
    const length = elementCount(input.shape.slice(1));
    for (let index = 0; index < distinct; index++)
      tensor.data.set(fromValues(item(input, index), [length], input.dtype).data, index * length);
    repeatToFill(tensor.data, distinct * length);
    batch[input.name] = tensor;
  }
  return batch;
}
