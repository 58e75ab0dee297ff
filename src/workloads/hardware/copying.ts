// What the workloads that only move memory have in common.
import type { Params } from "../../core/job.ts";
import { numberParam, type Param } from "../../core/params.ts";
import type { Comparison } from "../../core/step.ts";
import { MIB } from "../../core/units.ts";
import { type Backend, type Copy, Declined, type Place } from "../../graph/backend.ts";
import type { HostTensor } from "../../graph/host-tensor.ts";
import { pick, repeatToFill } from "../../graph/host-tensor.ts";
import type { Random } from "../../graph/random.ts";
import { MAX_ELEMENTS } from "../../graph/tensor.ts";
import { length } from "../common-params.ts";
import type { Context, Prepared } from "../workload.ts";

/** A prime, so that data which lands a page or a power of two away is not equal to what belongs there. */
const PATTERN_LENGTH = 1_000_003;
const VERIFIED_ELEMENTS = 2048;

export function mibParam(help: string, byDefault: Param["default"]): Param {
  return { ...length("mib", help, byDefault), max: Math.floor((4 * MAX_ELEMENTS) / MIB) } as Param;
}

export const bytesOf = (params: Params): number => numberParam(params, "mib") * MIB;

/** Random values that repeat, which fills a gigabyte many times faster than drawing each. */
export function payload(bytes: number, random: Random): HostTensor {
  const data = new Float32Array(bytes / Float32Array.BYTES_PER_ELEMENT);
  const drawn = Math.min(data.length, PATTERN_LENGTH);
  data.set(random.uniform([drawn], "f32").data);
  repeatToFill(data, drawn);
  return { dtype: "f32", shape: [data.length], data };
}

export function prepareCopy(backend: Backend, tensor: HostTensor, from: Place, to: Place): Promise<Copy> {
  if (!backend.prepareCopy) throw new Declined("This engine cannot time a copy.");
  return backend.prepareCopy(tensor, from, to);
}

export async function compareCopy(copy: Copy, tensor: HostTensor, indices: Int32Array): Promise<Comparison> {
  const expected = pick(tensor, indices);
  return { actual: await copy.arrived(indices), expected, against: "the data sent", tolerance: 0 };
}

/** A workload whose step is one copy of `mib`. */
export async function prepareOneCopy({ backend, params, random }: Context, from: Place, to: Place): Promise<Prepared> {
  const tensor = payload(bytesOf(params), random);
  const copy = await prepareCopy(backend, tensor, from, to);
  return {
    step: async (repeats) => ({ seconds: await copy.run(repeats) }),
    check: async () => [await compareCopy(copy, tensor, random.indices(tensor.data.length, VERIFIED_ELEMENTS))],
  };
}
