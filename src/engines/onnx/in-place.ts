// A CPU session that writes outputs over its inputs. Node's binding copies every output into a new array, which for
// a large model's weights takes longer than the training step. So this goes to the same library's C interface,
// which also lets several threads run one session.
import { promisify } from "node:util";
import koffi, { type KoffiFunc } from "koffi";
import type { Tensor } from "onnxruntime-node";
import { builtFile } from "../../system/programs.ts";
import { addressFrom, loadLibrary, textAt } from "../native.ts";

/** OrtApi is a table of functions that only ever grows at its end. These are all in its first version. */
const API_VERSION = 1;
const FUNCTIONS = {
  GetErrorMessage: [2, "void *"],
  CreateEnv: [3, "int, str, void *"],
  CreateSessionFromArray: [8, "void *, void *, size_t, void *, void *"],
  Run: [9, "void *, void *, str *, void *, size_t, str *, size_t, void *"],
  CreateSessionOptions: [10, "void *"],
  SetIntraOpNumThreads: [24, "void *, int"],
  CreateTensorWithDataAsOrtValue: [49, "void *, void *, size_t, void *, size_t, int, void *"],
  CreateCpuMemoryInfo: [69, "int, int, void *"],
  ReleaseSession: [95, "void *"],
  ReleaseValue: [96, "void *"],
} as const;
const LOG_ERRORS = 3;
const ELEMENT_TYPE: Partial<Record<Tensor.Type, number>> = { float32: 1, int32: 6, float64: 11 };

type Name = keyof typeof FUNCTIONS;
type Api = Record<Name, KoffiFunc<(...args: unknown[]) => bigint | null>>;
type Tensors = Readonly<Record<string, Tensor>>;

function entry(table: bigint, index: number, parameters: string): Api[Name] {
  const address = koffi.decode(table, 8 * index, "void *");
  const signature = koffi.proto("void *", parameters.split(", "));
  return koffi.decode(address, signature);
}

function loadApi(): Api {
  const file = process.platform === "darwin" ? "libonnxruntime.1.dylib" : "libonnxruntime.so.1";
  const library = loadLibrary(builtFile(`onnxruntime/bin/napi-v6/${process.platform}/${process.arch}/${file}`));
  const table = entry(library.func("void *OrtGetApiBase()")(), 0, "uint32_t")(API_VERSION) as bigint;
  const bound = Object.entries(FUNCTIONS).map(([name, [index, parameters]]) => [name, entry(table, index, parameters)]);
  return Object.fromEntries(bound);
}

export class InPlaceSession {
  private readonly api = loadApi();
  private readonly session: bigint;
  private readonly memory: bigint;

  constructor(model: Uint8Array, threads: number) {
    const environment = this.made("CreateEnv", LOG_ERRORS, "gpubench");
    const options = this.made("CreateSessionOptions");
    this.call("SetIntraOpNumThreads", options, threads);
    this.session = this.made("CreateSessionFromArray", environment, model, model.length, options);
    this.memory = this.made("CreateCpuMemoryInfo", 0, 0);
  }

  private call(name: Name, ...args: unknown[]): void {
    this.require(this.api[name](...args));
  }

  private require(status: bigint | null): void {
    if (status) throw new Error(textAt(this.api.GetErrorMessage(status) as bigint));
  }

  private made(name: Name, ...args: unknown[]): bigint {
    return addressFrom((out) => this.call(name, ...args, out));
  }

  private views(tensors: Tensors): BigUint64Array {
    return BigUint64Array.from(Object.values(tensors), (tensor) => {
      const [data, shape] = [tensor.data as Float32Array, BigInt64Array.from(tensor.dims, BigInt)];
      const rest = [data.byteLength, shape, shape.length, ELEMENT_TYPE[tensor.type]];
      return this.made("CreateTensorWithDataAsOrtValue", this.memory, data, ...rest);
    });
  }

  /** The arguments of a Run, and what frees them. */
  private bind(inputs: Tensors, outputs: Tensors): [args: unknown[], free: () => void] {
    const [from, to] = [this.views(inputs), this.views(outputs)];
    const args = [this.session, null, Object.keys(inputs), from, from.length, Object.keys(outputs), to.length, to];
    return [
      args,
      () => {
        for (const view of [...from, ...to]) this.api.ReleaseValue(view);
      },
    ];
  }

  /** Fills the outputs that it is given, and gives the seconds for all the repeats. */
  run(inputs: Tensors, outputs: Tensors, repeats: number): number {
    const [args, free] = this.bind(inputs, outputs);
    try {
      const start = performance.now();
      for (let repeat = 0; repeat < repeats; repeat++) this.call("Run", ...args);
      return (performance.now() - start) / 1000;
    } finally {
      free();
    }
  }

  /** Once, on a thread of Node's pool. Several may run at a time. */
  async runAside(inputs: Tensors, outputs: Tensors): Promise<void> {
    const [args, free] = this.bind(inputs, outputs);
    try {
      this.require(await (promisify(this.api.Run.async) as (...args: unknown[]) => Promise<bigint | null>)(...args));
    } finally {
      free();
    }
  }

  release(): void {
    this.api.ReleaseSession(this.session);
  }
}
