import { UserError } from "../../core/errors.ts";
import type { Device, Params } from "../../core/job.ts";
import { numberParam, type Param, type Setting } from "../../core/params.ts";
import { FLOAT_TYPES, type FloatType } from "../../graph/dtype.ts";
import { input, matmul as multiply } from "../../graph/ops.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import { graphWorkload } from "../graph-workload.ts";
import type { Workload } from "../workload.ts";

/** The half-precision format that a card's tensor cores take, or null when it has none. */
export function tensorCoreType(device: Device): FloatType | null {
  const capability = Number(device.computeCapability);
  // These Turing chips share a compute capability with ones that have tensor cores.
  if (capability < 7 || /GTX 16|MX ?[45]\d0|\bT(400|500|550|600|1000|1200|2000)\b/.test(device.name)) return null;
  return capability >= 8 ? "bf16" : "f16";
}

/** WebGPU does not reach the tensor cores, whatever the card. */
export function defaultMatmulType({ device, engine }: Setting): FloatType {
  return (["cuda", "torch"].includes(engine) && tensorCoreType(device)) || "f32";
}

export function defaultMatmulSize(setting: Setting): number {
  if (setting.quick) return 256;
  if (defaultMatmulType(setting) !== "f32") return 8192;
  const { kind } = setting.device;
  return kind === "gpu" ? 4096 : kind === "software" ? 512 : 2048;
}

/** cuBLASLt's rule for fp8, which also wants the second factor stored by columns. */
const FP8_MULTIPLE = 16;

const side = (name: string, help: string): Param => ({
  ...length(name, help, (_, earlier) => earlier.size),
  implied: true,
});

function dimensions(params: Params): { m: number; n: number; k: number; gram: boolean } {
  const [m, n, k] = [numberParam(params, "m"), numberParam(params, "n"), numberParam(params, "k")];
  const gram = params.form === "ata";
  if (gram && m !== n) throw new UserError(`form=ata gives a square result, but m is ${m} and n is ${n}. Set n=${m}.`);
  if (params.dtype === "fp8" && (gram || n % FP8_MULTIPLE || k % FP8_MULTIPLE))
    throw new UserError(`dtype=fp8 takes form=ab, and a size (n and k) that is a multiple of ${FP8_MULTIPLE}.`);
  return { m, n, k, gram };
}

export const matmul: Workload = graphWorkload({
  name: "matmul",
  summary: "dense matrix product; bound by arithmetic",
  headline: "flops",
  params: [
    length("size", "the side of both matrices", defaultMatmulSize),
    dtypeParam([...FLOAT_TYPES, "fp8"], defaultMatmulType),
    {
      name: "form",
      help: "ab: A×B; ata: A transposed × A, with A of k×m",
      type: "choice",
      choices: ["ab", "ata"],
      default: () => "ab",
      implied: true,
    },
    side("m", "rows of the result"),
    { ...side("n", "columns of the result"), default: (_, { form, m, size }) => (form === "ata" ? m : size) },
    side("k", "the length that is summed over"),
  ],
  graph(params) {
    const { m, n, k, gram } = dimensions(params);
    if (params.dtype === "fp8")
      return { c: multiply(input("a", [m, k], "fp8"), input("b", [n, k], "fp8"), { transposeB: true }) };
    const dtype = dtypeOf(params);
    const a = input("a", gram ? [k, m] : [m, k], dtype);
    return { c: gram ? multiply(a, a, { transposeA: true }) : multiply(a, input("b", [k, n], dtype)) };
  },
  reference(input, params) {
    const { m, n, k, gram } = dimensions(params);
    const [a, b] = [input("a"), input(gram ? "a" : "b")];
    const [down, across] = params.dtype === "fp8" ? [1, k] : [n, 1];
    const c = (index: number): number => {
      const [row, column] = [Math.floor(index / n), index % n];
      let sum = 0;
      for (let step = 0; step < k; step++)
        sum += a(gram ? step * m + row : row * k + step) * b(step * down + column * across);
      return sum;
    };
    return { c };
  },
});
