import { MAX_BATCH_PRODUCTS, type ProductQueue, type ProductSetup } from "../../graph/capabilities.ts";
import { BYTES, type DType } from "../../graph/dtype.ts";
import { zeros } from "../../graph/host-tensor.ts";
import type { Block, Context } from "./context.ts";
import type { Blas } from "./cublas.ts";
import { BLOCK_THREADS, type KernelModule } from "./module.ts";

/** The side of the part of a product that one block of `multiply` computes. */
const TILE = 128;

/** Rounded to half precision, a row's sum would hide three quarters of the bits that can flip in a mantissa. */
const sumType = (dtype: DType): DType => (dtype === "f64" ? "f64" : "f32");

/** Each of these queues one kernel. */
interface Multiplier {
  multiply(a: bigint, b: bigint, c: bigint): void;
  weighRows(c: bigint, weights: bigint, sums: bigint): void;
}

export function cublasMultiplier(blas: Blas, { size, dtype }: ProductSetup): Multiplier {
  const square = { m: size, k: size, transposeA: false };
  return {
    multiply: (a, b, c) => blas.multiply(dtype, { a, b, c, n: size, ...square })(),
    // As tf32, the product's elements would lose their low bits on the way in.
    weighRows: (a, b, c) =>
      blas.multiply(dtype === "tf32" ? "f32" : dtype, { a, b, c, n: 1, ...square }, sumType(dtype))(),
  };
}

export function ownMultiplier(kernels: KernelModule, { size }: ProductSetup): Multiplier {
  return {
    multiply: (...addresses) => kernels.launch("multiply", Math.ceil(size / TILE) ** 2, ...addresses, size),
    weighRows: (...addresses) => kernels.launch("weighRows", Math.ceil(size / BLOCK_THREADS), ...addresses, size),
  };
}

export function productQueue(context: Context, multiplier: Multiplier, setup: ProductSetup): ProductQueue {
  const { size, dtype } = setup;
  const sumBytes = size * BYTES[sumType(dtype)];
  // cuBLAS picks its kernel by the operands' alignment, and sums that are compared bit for bit must all come from one.
  const stride = 256 * Math.ceil(sumBytes / 256);
  const product = context.allocate(size * size * BYTES[dtype]);
  const sums = context.allocate(MAX_BATCH_PRODUCTS * stride);
  const slot = () => ({
    count: 0,
    host: context.pinned(sums.bytes),
    spans: [] as [start: bigint, stop: bigint][],
    done: context.event(),
  });
  const unused = [slot(), slot()];
  const queued: typeof unused = [];

  return {
    async submit(batch) {
      const next = unused.pop();
      if (!next) throw new Error("Two batches are waiting already");
      queued.push(next);
      next.count = batch.length;
      const driver = context.enter();
      context.wipe(sums);
      for (const [at, [a, b]] of batch.entries()) {
        const [start, stop] = next.spans[at] ?? [context.event(), context.event()];
        next.spans[at] = [start, stop];
        driver.call("cuEventRecord", start, null);
        multiplier.multiply((a as Block).address, (b as Block).address, product.address);
        driver.call("cuEventRecord", stop, null);
        multiplier.weighRows(product.address, (setup.weights as Block).address, sums.address + BigInt(at * stride));
      }
      // Into pinned memory, or the copy would wait for the products.
      driver.call("cuMemcpyDtoHAsync_v2", next.host, sums.address, batch.length * stride, null);
      driver.call("cuEventRecord", next.done, null);
    },
    async collect() {
      const oldest = queued.shift();
      if (!oldest) throw new Error("No batch is waiting");
      unused.push(oldest);
      context.enter().call("cuEventSynchronize", oldest.done);
      const spans = oldest.spans.slice(0, oldest.count);
      return {
        seconds: spans.reduce((sum, [start, stop]) => sum + context.secondsBetween(start, stop), 0),
        sums: spans.map((_, at) => {
          const vector = zeros([size], sumType(dtype));
          new Uint8Array(vector.data.buffer).set(oldest.host.subarray(at * stride, at * stride + sumBytes));
          return vector;
        }),
      };
    },
    read: async (indices) => context.read(product, dtype, indices),
  };
}
