// Keeps a device multiplying: two batches are queued at all times, and the host verifies a third that has finished.
import type { Backend } from "../../graph/backend.ts";
import {
  type Factors,
  MAX_BATCH_PRODUCTS,
  type ProductBatch,
  type ProductQueue,
  type ProductSetup,
} from "../../graph/capabilities.ts";
import { everyIndex } from "../../graph/host-tensor.ts";
import { cast, input, matmul } from "../../graph/ops.ts";
import type { Tensor } from "../../graph/tensor.ts";

/** Batches grow until they last this long, which is how long the host may be held up before the device runs dry. */
const BATCH_MS = 50;

/** Every element of the product is a term of one of the sums, so reading those back checks them all. */
export function burnGraph({ size, dtype }: Pick<ProductSetup, "size" | "dtype">): { product: Tensor; sums: Tensor } {
  const product = matmul(input("a", [size, size], dtype), input("b", [size, size], dtype));
  return { product, sums: matmul(product, input("weights", [size, 1], dtype)) };
}

/** The engines with a queue of their own widen the sums themselves. */
function withWideSums(setup: ProductSetup): ReturnType<typeof burnGraph> {
  const { product, sums } = burnGraph(setup);
  if (setup.dtype !== "f16" && setup.dtype !== "bf16") return { product, sums };
  return { product, sums: matmul(cast(product, "f32"), cast(sums.inputs[1] as Tensor, "f32")) };
}

/** For an engine that can only run a graph and wait for it. A batch runs when it is collected. */
export async function waitingQueue(backend: Backend, setup: ProductSetup): Promise<ProductQueue> {
  const program = await backend.compile(withWideSums(setup));
  const all = everyIndex(setup.size);
  const batches: (readonly Factors[])[] = [];
  let last: Factors;
  const run = ([a, b]: Factors, read: Record<string, Int32Array>) =>
    program.run({ inputs: { a, b, weights: setup.weights }, repeats: 1, read });
  return {
    submit: async (batch) => void batches.push(batch),
    async collect() {
      const done: ProductBatch = { seconds: 0, sums: [] };
      for (last of batches.shift() ?? []) {
        const { seconds, values } = await run(last, { sums: all });
        done.seconds += seconds;
        done.sums.push({ dtype: "f64", data: values.sums ?? new Float64Array() });
      }
      return done;
    },
    read: async (product) => (await run(last, { product })).values.product ?? new Float64Array(),
  };
}

/** Hands a queue its products, which are numbered from 0. Batches come back in the same order. */
export class Feeder {
  submitted = 0;
  private readonly queue: ProductQueue;
  private readonly factorsOf: (product: number) => Factors;
  private waiting = 0;
  private batchLength = 1;
  private collectedAtMs = Number.NEGATIVE_INFINITY;

  constructor(queue: ProductQueue, factorsOf: (product: number) => Factors) {
    this.queue = queue;
    this.factorsOf = factorsOf;
  }

  submit(length: number = this.batchLength): Promise<void> {
    this.waiting++;
    return this.queue.submit(Array.from({ length }, () => this.factorsOf(this.submitted++)));
  }

  /** The oldest batch. Its place in the queue has been filled by the time that the caller sees it. */
  async next(): Promise<ProductBatch> {
    while (this.waiting < 2) await this.submit();
    const batch = await this.queue.collect();
    this.waiting--;
    const nowMs = performance.now();
    if (nowMs - this.collectedAtMs < BATCH_MS && batch.sums.length === this.batchLength)
      this.batchLength = Math.min(MAX_BATCH_PRODUCTS, 2 * this.batchLength);
    this.collectedAtMs = nowMs;
    await this.submit();
    return batch;
  }

  /** Lets the device run dry. */
  async drain(): Promise<ProductBatch[]> {
    const batches: ProductBatch[] = [];
    for (; this.waiting > 0; this.waiting--) batches.push(await this.queue.collect());
    return batches;
  }
}
