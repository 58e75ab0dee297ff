import { UserError } from "../core/errors.ts";
import { suggest } from "../core/strings.ts";
import { cuda } from "./cuda/engine.ts";
import type { Engine } from "./engine.ts";
import { ortCoreMl, ortCpu, ortCuda, ortWebGpu } from "./onnx/engines.ts";
import { tfjs } from "./tfjs/engine.ts";
import { torch } from "./torch/engine.ts";

/** In the order that `auto` prefers them. */
export const ENGINES: readonly Engine[] = [ortCpu, cuda, torch, ortCuda, ortWebGpu, ortCoreMl, tfjs];

export function findEngine(name: string): Engine {
  const engine = ENGINES.find((candidate) => candidate.name === name);
  if (engine) return engine;
  throw new UserError(`There is no engine "${name}". ${suggest(name, ["auto", ...ENGINES.map((each) => each.name)])}`);
}
