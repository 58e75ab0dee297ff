import type { Demand } from "../graph/backend.ts";
import type { DType } from "../graph/dtype.ts";
import { tensorsOf } from "../graph/tensor.ts";

/** A reason to decline work in a format that the engine lacks, or would quietly widen. Null when there is none. */
export function lacksDtype(engine: string, floats: readonly DType[], demand: Demand): string | null {
  const used = [...demand.graphs.flatMap(tensorsOf), demand].flatMap(({ dtype }) => dtype ?? []);
  const missing = used.find((dtype) => dtype !== "i32" && !floats.includes(dtype));
  if (missing === "fp8")
    return `${engine} does not compute in fp8 here. That takes the torch engine, on the CPU or on NVIDIA's Ada, Hopper or newer.`;
  const others = floats.filter((dtype) => dtype !== "fp8");
  return missing ? `${engine} does not compute in ${missing}. Use --set dtype=${others.join(" or ")}.` : null;
}
