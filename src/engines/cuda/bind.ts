// From the declarations in signatures.ts to functions that can be called.
import { loadLibrary } from "../native.ts";

/** A bigint is a handle or an address, and an array is passed in place. */
export type Argument = number | bigint | ArrayBufferView | null;

/** Calls a function and gives its status. */
export type Call<Name extends string> = (name: Name, ...args: Argument[]) => number;

function koffiType(declared: string): string {
  if (/\*$|^(CUcontext|CUevent|CUstream|cublasHandle_t)$/.test(declared)) return "void *";
  if (declared === "CUdeviceptr") return "uint64_t";
  // What is left besides these is an int or an enum.
  return /^(unsigned|size_t)/.test(declared) ? declared : "int";
}

/** Throws the loader's error when the library, or a symbol of it, is missing. */
export function bind<Name extends string>(path: string, signatures: Record<Name, string>): Call<Name> {
  const library = loadLibrary(path);
  const functions = new Map<string, (...args: Argument[]) => number>();
  for (const [name, declared] of Object.entries<string>(signatures)) {
    functions.set(name, library.func(name, "int", declared ? declared.split(", ").map(koffiType) : []));
  }
  return (name, ...args) => (functions.get(name) as (...args: Argument[]) => number)(...args);
}
