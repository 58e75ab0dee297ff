import { type DType, encoderOf } from "./dtype.ts";
import { everyIndex, type HostTensor, zeros } from "./host-tensor.ts";
import type { Shape } from "./tensor.ts";

/** Seeded random numbers (a 128-bit xorshift), quick enough to fill gigabytes. */
export class Random {
  private readonly state: Int32Array;

  constructor(seed: number) {
    this.state = Int32Array.of(seed, 0x243f6a88, 0x13198a2e, 0x03707344);
    for (let round = 0; round < 64; round++) this.bits();
  }

  private bits(): number {
    const state = this.state;
    const oldest = (state[0] as number) ^ ((state[0] as number) << 11);
    const newest = state[3] as number;
    state[0] = state[1] as number;
    state[1] = state[2] as number;
    state[2] = newest;
    state[3] = newest ^ (newest >>> 19) ^ oldest ^ (oldest >>> 8);
    return state[3] >>> 0;
  }

  /** From 0 up to, and without, 1. */
  next(): number {
    return this.bits() / 2 ** 32;
  }

  /** A whole number from 0 up to, and without, `limit`. */
  below(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  /** From the standard normal distribution, by Box and Muller's method. */
  normal(): number {
    return Math.sqrt(-2 * Math.log(1 - this.next())) * Math.cos(2 * Math.PI * this.next());
  }

  /** Speed depends on the data, through power: a GPU multiplies zeros measurably faster than real values. */
  uniform(shape: Shape, dtype: DType, low = -1, high = 1): HostTensor {
    const tensor = zeros(shape, dtype);
    const { data } = tensor;
    const span = high - low;
    const encode = encoderOf(dtype);
    if (encode) {
      const codes = new Uint16Array(0x10000).map((_, step) => encode(low + (span * (step + 0.5)) / 0x10000));
      for (let index = 0; index < data.length; index++) data[index] = codes[this.bits() >>> 16] as number;
    } else {
      for (let index = 0; index < data.length; index++) data[index] = low + span * this.next();
    }
    return tensor;
  }

  /** All of `count` indices when they are few, else `wanted` of them with the first and last among them. */
  indices(count: number, wanted: number): Int32Array {
    if (count <= wanted) return everyIndex(count);
    // One from each of equal stretches, so that no region goes unseen.
    const picked = new Int32Array(wanted).map((_, part) => Math.floor(((part + this.next()) * count) / wanted));
    picked[0] = 0;
    picked[wanted - 1] = count - 1;
    return picked;
  }
}
