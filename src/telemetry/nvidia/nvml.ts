// The NVML library. Structs are passed as plain buffers and read at the offsets that nvml.h gives on 64-bit Linux.
import koffi from "koffi";

export const SUCCESS = 0;
export const NO_PERMISSION = 4;
export const NOT_FOUND = 6;
export const INSUFFICIENT_SIZE = 7;
export const FUNCTION_NOT_FOUND = 13;
export const CORRUPTED_INFOROM = 14;
export const GPU_IS_LOST = 15;
export const RESET_REQUIRED = 16;
export const GPU_NOT_FOUND = 28;
export const UNKNOWN_ERROR = 999;

export type Argument = bigint | number | Buffer;

export interface Nvml {
  /** Calls `nvml<name>`. A bigint is a handle or a 64-bit value, a number is 32 bits, and a buffer is a pointer. */
  call(name: string, ...args: Argument[]): number;
  errorText(status: number): string;
}

function typeOf(argument: Argument): string {
  return typeof argument === "bigint" ? "uint64_t" : typeof argument === "number" ? "uint32_t" : "void *";
}

/** Throws the loader's error when the library cannot be loaded. */
export function loadNvml(path: string): Nvml {
  const library = koffi.load(path);
  const functions = new Map<string, (...args: Argument[]) => number>();
  function bind(name: string, args: Argument[]): (...args: Argument[]) => number {
    try {
      return library.func(`nvml${name}`, "int", args.map(typeOf));
    } catch {
      // What NVML itself says of a function that its driver is too old for.
      return () => FUNCTION_NOT_FOUND;
    }
  }
  return {
    call(name, ...args) {
      let bound = functions.get(name);
      if (!bound) {
        bound = bind(name, args);
        functions.set(name, bound);
      }
      return bound(...args);
    },
    errorText: library.func("nvmlErrorString", "str", ["int"]),
  };
}

/** A zeroed struct whose first member is NVML_STRUCT_VERSION: its size and version. */
export function versioned(sizeBytes: number, version: number): Buffer {
  const struct = Buffer.alloc(sizeBytes);
  struct.writeUInt32LE(sizeBytes | (version << 24));
  return struct;
}

/** All bits set is NVML's "not available". */
export function u32(buffer: Buffer, offset = 0): number | null {
  const value = buffer.readUInt32LE(offset);
  return value === 0xffff_ffff ? null : value;
}

export function u64(buffer: Buffer, offset = 0): number | null {
  const high = buffer.readUInt32LE(offset + 4);
  return high >= 0x7fff_ffff ? null : high * 2 ** 32 + buffer.readUInt32LE(offset);
}

export function cString(buffer: Buffer, offset = 0): string | null {
  const end = buffer.indexOf(0, offset);
  return buffer.toString("utf8", offset, end < 0 ? buffer.length : end) || null;
}
