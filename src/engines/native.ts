// Calling C libraries, through koffi.
import koffi from "koffi";
import { MIB } from "../core/units.ts";

/** koffi calls on a stack of its own, of 1 MiB by default. NVIDIA's libraries are written for a thread's usual 8. */
const STACK_BYTES = 8 * MIB;

type Library = ReturnType<typeof koffi.load>;

let configured = false;
/** koffi unloads a library that nothing refers to, and a driver would then lose its state under its own threads. */
const loaded = new Map<string, Library>();

/** It stays loaded for the life of the process. */
export function loadLibrary(path: string): Library {
  if (!configured) koffi.config({ sync_stack_size: STACK_BYTES });
  configured = true;
  const library = loaded.get(path) ?? koffi.load(path);
  loaded.set(path, library);
  return library;
}

/** The int that a call writes through a pointer. */
export function intFrom(call: (out: Int32Array) => void): number {
  const out = new Int32Array(1);
  call(out);
  return out[0] as number;
}

/** The handle or address that a call writes through a pointer. */
export function addressFrom(call: (out: BigUint64Array) => void): bigint {
  const out = new BigUint64Array(1);
  call(out);
  return out[0] as bigint;
}

/** Memory whose address may be given to C, and which is never freed. */
export function nativeWords(count: number): { address: bigint; words: BigUint64Array } {
  const address: bigint = koffi.alloc("uint64_t", count);
  return { address, words: new BigUint64Array(koffi.view(address, 8 * count)) };
}

export function textAt(address: bigint): string {
  return koffi.decode(address, "char", -1);
}

/** The host's memory at an address, in place. */
export function bytesAt(address: bigint, length: number): Uint8Array {
  return new Uint8Array(koffi.view(address, length));
}
