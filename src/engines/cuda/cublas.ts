import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { JobError } from "../../core/problem.ts";
import { MIB } from "../../core/units.ts";
import { Declined } from "../../graph/backend.ts";
import type { DType } from "../../graph/dtype.ts";
import { addressFrom, intFrom, loadLibrary } from "../native.ts";
import { type Argument, bind } from "./bind.ts";
import type { Context } from "./context.ts";
import type { Card, Driver } from "./driver.ts";
import { type Candidate, findCublas, howToGetCublas, whyUnsuitable } from "./find-cublas.ts";
import { FORMATS } from "./formats.ts";
import { BLAS_SIGNATURES, type BlasFunction, CONSTANTS as C } from "./signatures.ts";

/** What NVIDIA recommends for Hopper and later. With less, the fastest kernels are passed over. */
const WORKSPACE_BYTES = 32 * MIB;

const OF_THE_LIBRARY: number[] = [
  C.CUBLAS_STATUS_NOT_INITIALIZED,
  C.CUBLAS_STATUS_INVALID_VALUE,
  C.CUBLAS_STATUS_ARCH_MISMATCH,
  C.CUBLAS_STATUS_NOT_SUPPORTED,
];

export interface Library extends Candidate {
  version: string;
  call(name: BlasFunction, ...args: Argument[]): void;
}

function load(candidate: Candidate): Library {
  // The loader would otherwise take the first libcublasLt on LD_LIBRARY_PATH, which may be of another release.
  const lt = join(dirname(candidate.path), `libcublasLt.so.${candidate.major}`);
  if (existsSync(lt)) loadLibrary(lt);
  const status = bind(candidate.path, BLAS_SIGNATURES);
  const call: Library["call"] = (name, ...args) => {
    const code = status(name, ...args);
    if (code === 0) return;
    const known = Object.entries(C).find(([key, value]) => key.startsWith("CUBLAS_STATUS_") && value === code);
    const cause = code === C.CUBLAS_STATUS_ALLOC_FAILED ? ": out of memory" : "";
    const message = `${name} failed with ${known?.[0] ?? `status ${code}`}${cause} (${candidate.path})`;
    const software = name === "cublasCreate_v2" ? !cause : OF_THE_LIBRARY.includes(code);
    throw software ? new JobError("software", message) : new Error(message);
  };
  const parts = [C.MAJOR_VERSION, C.MINOR_VERSION, C.PATCH_LEVEL].map((part) =>
    intFrom((out) => call("cublasGetProperty", part, out)),
  );
  return { ...candidate, minor: parts[1] ?? null, version: parts.join("."), call };
}

/** The newest cuBLAS that suits the driver and the card. Throws Declined, with the fix, when there is none. */
export function loadCublas(driver: Driver, card: Card): Library {
  const problems: string[] = [];
  const whyNot = (which: Candidate): string | null => whyUnsuitable(which, driver.version.major, card.capability);
  for (const candidate of findCublas(process.env)) {
    let problem = whyNot(candidate);
    try {
      const library = problem === null ? load(candidate) : null;
      if (library) problem = whyNot(library);
      if (library && problem === null) return library;
    } catch (error) {
      problem = `does not load (${messageOf(error)})`;
    }
    problems.push(`${candidate.path} ${problem}.`);
  }
  const cause = problems[0] ?? "cuBLAS was not found.";
  throw new Declined(
    `${cause} Without it, cuda runs only the memory workloads and \`burn --set kernel=own\`. ${howToGetCublas(driver.version.major)}`,
  );
}

/** In row-major terms: `c` is m×n, `b` is k×n, and `a` is m×k or, transposed, k×m. */
export interface Product {
  a: bigint;
  b: bigint;
  c: bigint;
  m: number;
  n: number;
  k: number;
  transposeA: boolean;
}

function scalars(dtype: DType): { one: ArrayBufferView; zero: ArrayBufferView } {
  const Scalar = dtype === "f64" ? Float64Array : Float32Array;
  return { one: Scalar.of(1), zero: Scalar.of(0) };
}

/** A cuBLAS handle in one context. Its methods give a function that queues the work and does nothing else. */
export class Blas {
  readonly library: Library;
  private readonly handle: bigint;

  constructor(library: Library, context: Context) {
    this.library = library;
    context.enter();
    this.handle = addressFrom((out) => library.call("cublasCreate_v2", out));
    // Or partial sums of a half-precision product may be rounded to half precision.
    library.call("cublasSetMathMode", this.handle, C.CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    library.call("cublasSetWorkspace_v2", this.handle, context.reserve(WORKSPACE_BYTES), WORKSPACE_BYTES);
  }

  /** `result` is the format of `c`: that of the factors, or f32 for half precision. */
  multiply(dtype: DType, { a, b, c, m, n, k, transposeA }: Product, result: DType = dtype): () => void {
    const [format, written] = [FORMATS[dtype], FORMATS[result]];
    if (!format || !written) throw new Error(`cuBLAS does not multiply ${dtype}`);
    const { one, zero } = scalars(dtype);
    // cuBLAS is column-major, and so sees each of our matrices transposed. It is asked for Cᵀ = Bᵀ × Aᵀ.
    const shape = [C.CUBLAS_OP_N, transposeA ? C.CUBLAS_OP_T : C.CUBLAS_OP_N, n, m, k];
    const operands = [one, b, format.data, n, a, format.data, transposeA ? m : k, zero, c, written.data, n];
    const args = [this.handle, ...shape, ...operands, format.compute, C.CUBLAS_GEMM_DEFAULT];
    return () => this.library.call("cublasGemmEx", ...args);
  }

  add(dtype: DType, { a, b, c, m, n }: Omit<Product, "k" | "transposeA">): () => void {
    const { one } = scalars(dtype);
    const args = [this.handle, C.CUBLAS_OP_N, C.CUBLAS_OP_N, n, m, one, a, n, one, b, n, c, n];
    return () => this.library.call(dtype === "f64" ? "cublasDgeam" : "cublasSgeam", ...args);
  }
}
