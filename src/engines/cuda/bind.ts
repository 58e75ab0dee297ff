// From the declarations in signatures.ts to functions that can be called.
import { loadLibrary } from "../native.ts";

/** A bigint is a handle or an address, and an array is passed in place. */
export type Argument = number | bigint | ArrayBufferView | null;

/** Calls a function and gives its status. */
export type Call<Name extends string> = (name: Name, ...args: Argument[]) => number;

const HANDLES = ["CUcontext", "CUevent", "CUstream", "CUmodule", "CUfunction", "cublasHandle_t", "nvmlDevice_t"];
const ENUMS = [
  ...[
    "CUresult",
    "CUdevice_attribute",
    "libraryPropertyType",
    "cudaDataType",
    "nvmlMemoryErrorType_t",
    "nvmlEccCounterType_t",
  ],
  ...["cublasOperation_t", "cublasMath_t", "cublasComputeType_t", "cublasGemmAlgo_t"],
];

/** A guess would pass an argument at the wrong width, which nothing reports, so an unknown type is an error. */
export function koffiType(declared: string): string {
  if (declared.endsWith("*") || HANDLES.includes(declared)) return "void *";
  if (declared === "CUdeviceptr") return "uint64_t";
  if (declared === "CUdevice" || ENUMS.includes(declared)) return "int";
  if (["int", "unsigned int", "unsigned char", "size_t"].includes(declared)) return declared;
  throw new Error(`The C type "${declared}" is unknown. Add it to bind.ts.`);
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
