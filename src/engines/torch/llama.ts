import type { Llama, LlamaSetup, RequestTimes } from "../../graph/language-model.ts";
import type { TorchDevice } from "./device.ts";
import type { Python } from "./python.ts";

const snakeCase = (fields: object): object =>
  Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [name.replace(/[A-Z]/g, (big) => `_${big.toLowerCase()}`), value]),
  );

export async function openLlama(
  python: Python,
  { kind }: TorchDevice,
  chip: Llama["chip"],
  setup: LlamaSetup,
): Promise<Llama> {
  const ask = async <Result>(name: string, fields: object = {}): Promise<Result> =>
    (await python.ask<Result>(`llama_${name}`, fields)).result;
  const parameterCount = await ask<number>("open", snakeCase({ ...setup, shape: snakeCase(setup.shape) }));
  const captures = kind === "cuda" && setup.generate > 0;
  const captureFailure = captures ? await ask<string | null>("capture") : null;
  return {
    parameterCount,
    chip,
    captureFailure,
    cudaGraph: captures && captureFailure === null,
    request: () => ask<RequestTimes>("request"),
    async train() {
      const { seconds, loss } = await ask<{ seconds: number; loss: number | null }>("train");
      return { seconds, loss: loss ?? Number.NaN };
    },
    async logits(of) {
      const { values } = await python.ask("llama_logits", { short: of === "short" });
      return { cached: values.subarray(0, values.length / 2), full: values.subarray(values.length / 2) };
    },
    inspect: () => ask("inspect"),
  };
}
