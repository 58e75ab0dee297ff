// Work that is no tensor graph. An engine offers each of these, or does not.
import type { Device, Rendezvous } from "../core/job.ts";
import { JobError, type Problem } from "../core/problem.ts";
import type { EccCounts } from "../core/workload-figures.ts";
import type { FloatType } from "./dtype.ts";
import type { HostTensor } from "./host-tensor.ts";
import type { DeviceTensor } from "./tensor.ts";

/** What each 64-bit word holds follows from its index, the shape and the seed. */
export interface MemoryPattern {
  shape: "constant" | "address" | "random" | "walking-bit" | "modulo-20";
  seed: bigint;
}

/** A block of the memory under test. `firstWord` is the index of its first word in all of that memory. */
export interface Region extends DeviceTensor {
  bytes: number;
  firstWord: number;
}

export interface BadWord {
  index: number;
  expected: bigint;
  actual: bigint;
}

export interface Verified {
  seconds: number;
  badWords: number;
  /** Every bit that was wrong in any word. */
  badBits: bigint;
  /** Some of the bad words. */
  words: BadWord[];
}

/** Writes and verifies patterns on the device, in a launch for each region. */
export interface MemoryTester {
  /** `bytes` is a multiple of 16. Null when there is no room. */
  allocate(bytes: number, firstWord: number): Region | null;
  /** Gives the seconds that it took. */
  write(regions: readonly Region[], pattern: MemoryPattern): number;
  /** The first pass expects the pattern and leaves its complement. The second expects the complement. */
  verify(regions: readonly Region[], pattern: MemoryPattern, pass: "first" | "second"): Verified;
  /** These two go by the driver's own copy, and through no kernel of ours. */
  copyOut(region: Region): BigUint64Array;
  copyIn(region: Region, words: BigUint64Array): void;
  /** As they stand now. Null when the device has no ECC, or does not tell. */
  eccCounts(): EccCounts | null;
}

export interface ProductSetup {
  /** The side of the matrices. */
  size: number;
  dtype: FloatType;
  /** A column. Each product is multiplied by it, and those sums are all that comes back. */
  weights: DeviceTensor;
  /** Our own f32 kernel, in place of the vendor's library. */
  ownKernel: boolean;
}

export type Factors = readonly [a: DeviceTensor, b: DeviceTensor];

export interface ProductBatch {
  /** For the products alone, where the engine can time them apart from their sums. */
  seconds: number;
  /** For each product. */
  sums: Pick<HostTensor, "dtype" | "data">[];
}

export const MAX_BATCH_PRODUCTS = 128;

/** Batches of matrix products, which the device works through while the host does something else. Two may wait at once. */
export interface ProductQueue {
  /** Does not wait for the device. */
  submit(batch: readonly Factors[]): Promise<void>;
  /** Waits for the oldest batch, and for no later one. */
  collect(): Promise<ProductBatch>;
  /** Elements of the last product, once every batch has been collected. */
  read(indices: Int32Array): Promise<Float64Array>;
}

/** The device itself has failed, whatever it was asked to do. */
export class DeviceFault extends Error {}

export interface CollectiveSetup {
  /** One for each of this machine's ranks. */
  devices: readonly Device[];
  /** Of the largest message. */
  bytes: number;
  rendezvous?: Rendezvous;
  /** All that decides what the ranks will be asked to do. Nodes whose terms differ do not start. */
  terms: string;
  /** No wait for a rank lasts longer than this, or beyond `endsAtMs`. */
  patienceSeconds: number;
  endsAtMs: number;
}

/** Sums f32 buffers across all ranks. Every node gets the same answers, and must make the same calls. */
export interface Collective {
  /** On all nodes. */
  readonly ranks: number;
  readonly backend: string;
  readonly versions: Record<string, string>;
  /** The seconds until the last rank has finished all the repeats. */
  time(bytes: number, repeats: number): Promise<number>;
  /** Sums known values once, and gives the count of wrong sums on each rank. */
  verify(bytes: number, salt: number): Promise<number[]>;
  /** What this node's ranks are connected by. Null when that was not told. */
  transports(): string[] | null;
}

export class RankError extends JobError {
  /** Those to blame, where that can be told. */
  readonly ranks: number[];

  constructor(problem: Problem, message: string, ranks: number[] = []) {
    super(problem, message);
    this.ranks = ranks;
  }
}
