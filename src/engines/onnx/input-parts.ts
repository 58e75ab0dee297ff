// Ranges of an input, fed to a session as inputs of their own. These are views, where a Slice would copy.
import type { Tensor as Value } from "onnxruntime-node";
import type { DType } from "../../graph/dtype.ts";
import type { ModelBuilder } from "./builder.ts";

const PART = /^part\.(\d+)\.(\d+)\.(.*)$/s;

export const isPart = (name: string): boolean => PART.test(name);

/** Elements `start` to `end` of the input `name`, flat. */
export function inputPart(model: ModelBuilder, name: string, dtype: DType, start: number, end: number): string {
  return model.input(`part.${start}.${end}.${name}`, [end - start], dtype);
}

/** Adds the parts that a session wants to its whole inputs. */
export function withParts(names: readonly string[], feeds: Record<string, Value>): Record<string, Value> {
  const parts = names.flatMap((name) => {
    const [, start, end, of = ""] = PART.exec(name) ?? [];
    const whole = feeds[of];
    if (!whole) return [];
    const data = (whole.data as Float32Array).subarray(Number(start), Number(end));
    return [[name, new (whole.constructor as typeof Value)(whole.type, data)]];
  });
  return parts.length > 0 ? { ...feeds, ...Object.fromEntries(parts) } : feeds;
}
