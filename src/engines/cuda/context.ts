import type { DType } from "../../graph/dtype.ts";
import { type HostArray, pick, reader, zeros } from "../../graph/host-tensor.ts";
import type { DeviceTensor } from "../../graph/tensor.ts";
import { addressFrom, bytesAt } from "../native.ts";
import type { Card, Driver } from "./driver.ts";
import { CONSTANTS as C } from "./signatures.ts";

/** All bits set is NaN in every float format, so memory that was not written again cannot pass a check. */
export const WIPED = 0xff;
/** A copy of one element takes about as long as a copy of this many bytes. */
const BYTES_PER_CALL = 16_384;

/** Memory on a GPU. */
export interface Block extends DeviceTensor {
  address: bigint;
  bytes: number;
}

/**
 * A GPU's primary context, which is the one that cuBLAS uses. All work goes to its default stream, and so runs in order.
 * A context is current for one thread; koffi's calls stay on the thread that makes them.
 */
export class Context {
  readonly driver: Driver;
  readonly card: Card;
  readonly handle: bigint;
  private readonly start: bigint;
  private readonly stop: bigint;
  /** What gives back each thing that a job has taken, by its address. */
  private readonly taken = new Map<bigint, () => void>();
  private readonly spareEvents: bigint[] = [];

  constructor(driver: Driver, card: Card) {
    this.driver = driver;
    this.card = card;
    this.handle = addressFrom((out) => driver.call("cuDevicePrimaryCtxRetain", out, card.handle));
    this.start = this.newEvent();
    this.stop = this.newEvent();
  }

  /** Makes it current. */
  enter(): Driver {
    this.driver.call("cuCtxSetCurrent", this.handle);
    return this.driver;
  }

  private newEvent(): bigint {
    return addressFrom((out) => this.enter().call("cuEventCreate", out, C.CU_EVENT_DEFAULT));
  }

  event(): bigint {
    const event = this.spareEvents.pop() ?? this.newEvent();
    this.taken.set(event, () => this.spareEvents.push(event));
    return event;
  }

  /** Memory that outlives the job. */
  reserve(bytes: number): bigint {
    return addressFrom((out) => this.enter().call("cuMemAlloc_v2", out, bytes));
  }

  private blockAt(address: bigint, bytes: number): Block {
    const free = (): void => {
      if (this.taken.delete(address)) this.enter().call("cuMemFree_v2", address);
    };
    this.taken.set(address, free);
    return { address, bytes, free };
  }

  allocate(bytes: number): Block {
    return this.blockAt(this.reserve(bytes), bytes);
  }

  allocateIfRoom(bytes: number): Block | null {
    const out = new BigUint64Array(1);
    const status = this.enter().status("cuMemAlloc_v2", out, bytes);
    if (status === C.CUDA_ERROR_OUT_OF_MEMORY) return null;
    this.driver.require("cuMemAlloc_v2", status);
    return this.blockAt(out[0] as bigint, bytes);
  }

  /** The host's memory, locked in place for DMA. */
  pinned(bytes: number): Uint8Array {
    const address = addressFrom((out) => this.enter().call("cuMemHostAlloc", out, bytes, 0));
    this.taken.set(address, () => this.enter().call("cuMemFreeHost", address));
    return bytesAt(address, bytes);
  }

  /** Gives back all that a job has taken. */
  release(): void {
    this.finish();
    for (const giveBack of this.taken.values()) giveBack();
    this.taken.clear();
  }

  upload(data: HostArray): Block {
    const block = this.allocate(data.byteLength);
    this.driver.call("cuMemcpyHtoD_v2", block.address, data, block.bytes);
    // From pageable memory, that returns once the data is staged.
    this.finish();
    return block;
  }

  wipe({ address, bytes }: Block): void {
    this.enter().call("cuMemsetD8_v2", address, WIPED, bytes);
  }

  finish(): void {
    this.enter().call("cuCtxSynchronize");
  }

  read({ address, bytes }: Block, dtype: DType, indices: Int32Array): Float64Array {
    const driver = this.enter();
    const one = zeros([1], dtype).data;
    if (bytes <= indices.length * BYTES_PER_CALL) {
      const { data } = zeros([bytes / one.byteLength], dtype);
      driver.call("cuMemcpyDtoH_v2", data, address, bytes);
      return pick({ dtype, data }, indices);
    }
    const valueAt = reader({ dtype, data: one });
    return Float64Array.from(indices, (index) => {
      driver.call("cuMemcpyDtoH_v2", one, address + BigInt(index * one.byteLength), one.byteLength);
      return valueAt(0);
    });
  }

  /** The seconds that the GPU takes over what `launch` queues, `repeats` times, by its own clock. */
  time(repeats: number, launch: () => void): number {
    const driver = this.enter();
    driver.call("cuEventRecord", this.start, null);
    for (let repeat = 0; repeat < repeats; repeat++) launch();
    driver.call("cuEventRecord", this.stop, null);
    driver.call("cuEventSynchronize", this.stop);
    return this.secondsBetween(this.start, this.stop);
  }

  /** Both events have happened. */
  secondsBetween(start: bigint, stop: bigint): number {
    const ms = new Float32Array(1);
    this.driver.call("cuEventElapsedTime", ms, start, stop);
    return (ms[0] as number) / 1000;
  }

  memory(): { usedBytes: number; freeBytes: number } {
    const [free, total] = [new BigUint64Array(1), new BigUint64Array(1)];
    this.enter().call("cuMemGetInfo_v2", free, total);
    return { usedBytes: Number(total[0]) - Number(free[0]), freeBytes: Number(free[0]) };
  }
}
