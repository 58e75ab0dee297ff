// What a workload sees of an engine that runs a model from a file, as it is.
import type { Shape } from "./tensor.ts";

/** float16 is held as its 16-bit codes. */
export const ELEMENT_ARRAYS: {
  float32: Float32ArrayConstructor;
  float64: Float64ArrayConstructor;
  float16: Uint16ArrayConstructor;
  int8: Int8ArrayConstructor;
  int16: Int16ArrayConstructor;
  int32: Int32ArrayConstructor;
  int64: BigInt64ArrayConstructor;
  uint8: Uint8ArrayConstructor;
  uint16: Uint16ArrayConstructor;
  uint32: Uint32ArrayConstructor;
  uint64: BigUint64ArrayConstructor;
  bool: Uint8ArrayConstructor;
} = {
  float32: Float32Array,
  float64: Float64Array,
  float16: Uint16Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
};

export type ElementType = keyof typeof ELEMENT_ARRAYS;

export interface ModelTensor {
  type: ElementType;
  shape: Shape;
  data: InstanceType<(typeof ELEMENT_ARRAYS)[ElementType]>;
}

/** By name. */
export type ModelTensors = Record<string, ModelTensor>;

/** One execution of one node. */
export interface RanOp {
  op: string;
  /** `cpu`, `webgpu`, `cuda` or `coreml`. */
  provider: string;
  /** Null on a GPU whose kernels the profiler cannot time. */
  seconds: number | null;
  inputShapes: Shape[];
  outputShapes: Shape[];
}

/** One run. Copies between the host and the device are not among its ops. */
export interface Profile {
  seconds: number;
  ops: RanOp[];
}

export interface ModelSession {
  /** The outputs are those of the last repeat, as far as they are tensors of numbers. */
  run(repeats: number): Promise<{ seconds: number; outputs: ModelTensors }>;
}

export interface ModelRuntime {
  /** It may compute float32 with fewer bits. */
  readonly mayRound: boolean;
  /** An op that the device lacks runs on the CPU. */
  load(path: string, inputs: ModelTensors): Promise<ModelSession>;
  /** Loads it as `load` does, watches a warm run, and frees it. */
  profile(path: string, inputs: ModelTensors): Promise<Profile>;
  /** The place of the first of these inputs that the model runs with on the CPU. Null when there is none, or it does not load. */
  firstAccepted(path: string, candidates: Iterable<ModelTensors>): Promise<number | null>;
  /** One run on the CPU with the ops left unfused, so that each shows its own shapes. */
  runPlainly(path: string, inputs: ModelTensors): Promise<Profile & { outputs: ModelTensors }>;
}
