import { messageOf } from "../../core/errors.ts";
import { Declined } from "../../graph/backend.ts";
import { DeviceFault } from "../../graph/capabilities.ts";
import { addressFrom, nativeWords } from "../native.ts";
import type { Context } from "./context.ts";
import ptx from "./kernels/kernels.ptx";

type KernelName = "writePattern" | "verifyPattern" | "multiply" | "weighRows";

/** What every kernel in kernels.cu is written for. */
export const BLOCK_THREADS = 256;
const MAX_PARAMETERS = 8;

/** Our own kernels, which the driver compiles for the card as it loads them. */
export class KernelModule {
  private readonly context: Context;
  private readonly handle: bigint;
  private readonly functions = new Map<KernelName, bigint>();
  /** The driver takes a pointer to each parameter, and has copied them when the launch returns. */
  private readonly values = nativeWords(MAX_PARAMETERS);
  private readonly pointers = this.values.words.map((_, at) => this.values.address + BigInt(8 * at));

  /** Throws Declined when they do not load, which says nothing about the card. */
  constructor(context: Context) {
    this.context = context;
    try {
      this.handle = addressFrom((out) => context.enter().call("cuModuleLoadData", out, Buffer.from(`${ptx}\0`)));
    } catch (error) {
      if (error instanceof DeviceFault) throw error;
      throw new Declined(`Our kernels do not load, which is no fault of the card: ${messageOf(error)}`);
    }
  }

  /** Queues it in the current context. */
  launch(name: KernelName, blocks: number, ...parameters: (number | bigint)[]): void {
    const { driver } = this.context;
    const kernel =
      this.functions.get(name) ??
      addressFrom((out) => driver.call("cuModuleGetFunction", out, this.handle, Buffer.from(`${name}\0`)));
    this.functions.set(name, kernel);
    this.values.words.set(parameters.map(BigInt));
    driver.call("cuLaunchKernel", kernel, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, null, this.pointers, null);
  }
}
