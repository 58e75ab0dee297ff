import type { Device } from "../../core/job.ts";
import type { Copy, Place } from "../../graph/backend.ts";
import type { HostArray, HostTensor } from "../../graph/host-tensor.ts";
import { pick } from "../../graph/host-tensor.ts";
import { intFrom } from "../native.ts";
import { type Block, type Context, WIPED } from "./context.ts";
import { CONSTANTS as C } from "./signatures.ts";

const bytesOf = (data: HostArray): Uint8Array => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);

/** Lets `from` reach `to`'s memory, if the machine allows. If not, the driver takes a copy through the host. */
function connect(from: Context, to: Context): boolean {
  const driver = from.enter();
  if (!intFrom((out) => driver.call("cuDeviceCanAccessPeer", out, from.card.handle, to.card.handle))) return false;
  const status = driver.status("cuCtxEnablePeerAccess", to.handle, 0);
  if (status === C.CUDA_ERROR_TOO_MANY_PEERS) return false;
  if (status !== C.CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) driver.require("cuCtxEnablePeerAccess", status);
  return true;
}

/** Copies within a GPU, to and from the host, and between GPUs. */
export class Copies {
  private readonly own: Context;
  private readonly contextOf: (device: Device) => Context;
  private readonly blocks = new WeakMap<HostTensor, Map<Context, { source?: Block; target?: Block }>>();

  constructor(own: Context, contextOf: (device: Device) => Context) {
    this.own = own;
    this.contextOf = contextOf;
  }

  prepare(tensor: HostTensor, from: Place, to: Place): Copy {
    if (from === "pinned" || from === "pageable") return this.toDevice(tensor, this.hostBuffer(tensor, from));
    if (to === "pinned" || to === "pageable") return this.toHost(tensor, this.hostBuffer(tensor, to));
    const [sender, receiver] = [from, to].map((place) => (place === "device" ? this.own : this.contextOf(place)));
    return this.between(tensor, sender as Context, receiver as Context);
  }

  private block(tensor: HostTensor, context: Context, role: "source" | "target"): Block {
    const ofTensor = this.blocks.get(tensor) ?? new Map<Context, { source?: Block; target?: Block }>();
    const roles = ofTensor.get(context) ?? {};
    this.blocks.set(tensor, ofTensor.set(context, roles));
    const block =
      roles[role] ?? (role === "source" ? context.upload(tensor.data) : context.allocate(tensor.data.byteLength));
    roles[role] = block;
    return block;
  }

  private hostBuffer({ data }: HostTensor, kind: "pinned" | "pageable"): Uint8Array {
    if (kind === "pageable") return bytesOf(data).slice();
    const buffer = this.own.pinned(data.byteLength);
    buffer.set(bytesOf(data));
    return buffer;
  }

  /** A copy that `sender` queues, into `receiver`'s target. */
  private into(tensor: HostTensor, sender: Context, receiver: Context, launch: (target: Block) => void): Copy {
    const target = this.block(tensor, receiver, "target");
    const run = async (repeats: number): Promise<number> => sender.time(repeats, () => launch(target));
    return {
      direct: true,
      run,
      async arrived(indices) {
        receiver.wipe(target);
        receiver.finish();
        await run(1);
        return receiver.read(target, tensor.dtype, indices);
      },
    };
  }

  private toDevice(tensor: HostTensor, buffer: Uint8Array): Copy {
    const { own } = this;
    return this.into(tensor, own, own, ({ address, bytes }) =>
      own.driver.call("cuMemcpyHtoDAsync_v2", address, buffer, bytes, null),
    );
  }

  private toHost(tensor: HostTensor, buffer: Uint8Array): Copy {
    const { own } = this;
    const { address, bytes } = this.block(tensor, own, "source");
    const run = async (repeats: number): Promise<number> =>
      own.time(repeats, () => own.driver.call("cuMemcpyDtoHAsync_v2", buffer, address, bytes, null));
    return {
      direct: true,
      run,
      async arrived(indices) {
        buffer.fill(WIPED);
        await run(1);
        const Elements = tensor.data.constructor as new (buffer: ArrayBufferLike) => HostArray;
        return pick({ dtype: tensor.dtype, data: new Elements(buffer.buffer) }, indices);
      },
    };
  }

  private between(tensor: HostTensor, sender: Context, receiver: Context): Copy {
    const { driver } = sender;
    const { address: source, bytes } = this.block(tensor, sender, "source");
    if (sender === receiver) {
      return this.into(tensor, sender, sender, ({ address }) =>
        driver.call("cuMemcpyDtoDAsync_v2", address, source, bytes, null),
      );
    }
    const direct = connect(sender, receiver) && connect(receiver, sender);
    const copy = this.into(tensor, sender, receiver, ({ address }) =>
      driver.call("cuMemcpyPeerAsync", address, receiver.handle, source, sender.handle, bytes, null),
    );
    return { ...copy, direct };
  }
}
