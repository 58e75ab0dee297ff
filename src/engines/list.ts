import { UserError } from "../core/errors.ts";
import { suggest } from "../core/strings.ts";
import { cuda } from "./cuda/engine.ts";
import type { Engine } from "./engine.ts";
import { http } from "./http/engine.ts";
import { llamaBench } from "./llama-bench/engine.ts";
import { ortCoreMl, ortCpu, ortCuda, ortWebGpu } from "./onnx/engines.ts";
import { tfjs } from "./tfjs/engine.ts";
import { torch } from "./torch/engine.ts";

/** In the order that `auto` prefers them. */
export const ENGINES: readonly Engine[] = [ortCpu, cuda, torch, ortCuda, ortWebGpu, ortCoreMl, tfjs];

/** With those that run one kind of file, or a server, and no workload of ours, which are neither surveyed nor saved. */
export const ALL_ENGINES: readonly Engine[] = [...ENGINES, llamaBench, http];

export function findEngine(name: string): Engine {
  const engine = ALL_ENGINES.find((candidate) => candidate.name === name);
  if (engine) return engine;
  throw new UserError(
    `There is no engine "${name}". ${suggest(name, ["auto", ...ALL_ENGINES.map((each) => each.name)])}`,
  );
}
