import { join } from "node:path";
import type { TestContext } from "vitest";
import { standinCuda } from "../../standins/cuda.ts";
import { pretendCuda } from "../../standins/torch.ts";
import { box } from "../../support/box.ts";
import { scratch } from "../../support/cli.ts";
import { tinyConfig } from "./configs.ts";

export const tiny = (): string[] => ["run", "llm", "--quick", `--set=model=${tinyConfig()}`];

/** test/standins/torch/pretend_graphs.py has the faults. */
export async function onCard(context: TestContext, PYTORCH_PRETEND_GRAPH: string, ...more: string[]) {
  const python = { GPUBENCH_TUI_PYTHON: pretendCuda(context), PRETEND_LOG: join(scratch(), "log") };
  const { json } = box({ ...standinCuda(context).env, ...python, PYTORCH_PRETEND_GRAPH });
  return (await json(...tiny(), "--device=0", "--set=prompt=5", ...more)).results[0];
}
