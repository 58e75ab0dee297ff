import { resolve } from "node:path";
import { UserError } from "../../core/errors.ts";
import { expandHome } from "../../core/home.ts";
import type { Params } from "../../core/job.ts";
import { type LlamaShape, NAMED_SHAPES } from "../../core/llama-shapes.ts";
import { numberParam, type Param, type Setting } from "../../core/params.ts";
import { printable, suggest } from "../../core/strings.ts";
import type { LlamaSetup } from "../../graph/language-model.ts";
import { dtypeOf, dtypeParam } from "../common-params.ts";
import { defaultMatmulType } from "../kernels/matmul.ts";
import type { Outline, Workload } from "../workload.ts";
import { configPath, type Described, readConfig } from "./config.ts";
import { lengthParam } from "./lengths.ts";
import { memoryNeeds, PREFILL_TOKENS, RUNTIME_BYTES, totalBytes } from "./memory.ts";
import { prepareLlama, trainFlops } from "./prepare.ts";
import { parameterCount } from "./sums.ts";
import { whatFits } from "./what-fits.ts";

const NAMES = [...NAMED_SHAPES.keys()];
const SMALLEST = NAMES.at(-1) as string;
/** The default model leaves this much of a card free, or of memory that the host shares. */
const DEFAULT_SHARE = { own: 0.85, shared: 0.5 };
const TRAINING_BATCH = 4;

const trains = (params: Params): boolean => params.mode === "train";

function described({ model }: Params): Described {
  const shape = NAMED_SHAPES.get(String(model));
  return shape ? { shape } : readConfig(String(model));
}

function setupFor(shape: LlamaShape, params: Params): LlamaSetup {
  const [batch, prompt] = [numberParam(params, "batch"), numberParam(params, "prompt")];
  const generate = trains(params) ? 0 : numberParam(params, "generate");
  const prefillRows = Math.min(batch, Math.ceil(PREFILL_TOKENS / prompt));
  return { shape, dtype: dtypeOf(params), batch, prompt, generate, prefillRows };
}

/** Throws a UserError where the model would do something that ours does not. */
function setupOf(params: Params): LlamaSetup {
  const { shape, slidingWindow, dropout } = described(params);
  const setup = setupFor(shape, params);
  const refuse = (why: string): UserError => new UserError(printable(`${params.model} has ${why}`));
  if (slidingWindow && setup.prompt + setup.generate > slidingWindow)
    throw refuse(
      `a sliding_window of ${slidingWindow}, which llm does not model. Keep prompt and generate together within it, where it changes nothing.`,
    );
  if (dropout && trains(params))
    throw refuse("attention_dropout, which llm does not model. Set it to 0, or use mode=infer.");
  return setup;
}

/** It goes by the default lengths, so that a sweep keeps to one model. A CPU would take minutes over a larger one. */
function defaultModel({ device, quick }: Setting, earlier: Params): string {
  if (quick || device.kind !== "gpu") return SMALLEST;
  const room = (device.memoryBytes ?? 0) * DEFAULT_SHARE[device.memoryShared ? "shared" : "own"];
  const usual = { ...earlier, batch: trains(earlier) ? TRAINING_BATCH : 1, prompt: 512, generate: 128 };
  const suits = (shape: LlamaShape): boolean => totalBytes(memoryNeeds(setupFor(shape, usual))) + RUNTIME_BYTES <= room;
  return [...NAMED_SHAPES].find(([, shape]) => suits(shape))?.[0] ?? SMALLEST;
}

const model: Param = {
  name: "model",
  help: "a named shape, or the path of a Hugging Face config.json",
  type: "text",
  choices: NAMES,
  parse(text) {
    if (NAMED_SHAPES.has(text.toLowerCase())) return text.toLowerCase();
    const given = resolve(expandHome(text));
    const path = configPath(given);
    if (text === "" || (path === given && !/\/|\.(json|gguf)$/i.test(text)))
      throw new UserError(
        printable(`model cannot be "${text}". ${suggest(text, NAMES)} It also takes the path of a config.json.`),
      );
    return path;
  },
  default: defaultModel,
};

function outline(params: Params): Outline {
  const setup = setupOf(params);
  const { shape, dtype, batch, prompt, generate } = setup;
  return {
    work: {
      flopsPerStep: trains(params) ? trainFlops(setup) : null,
      itemsPerStep: batch * (generate || prompt),
      itemName: "tokens",
      parameterCount: parameterCount(shape),
      headline: "items",
    },
    demand: { graphs: [], ability: "language-model", dtype },
    hostBytes: 0,
    deviceBytes: totalBytes(memoryNeeds(setup)) + RUNTIME_BYTES,
    inPlaceBytes: 0,
    quickSchedule: { warmup: 1, samples: trains(params) ? 1 : 3 },
  };
}

export const llm: Workload = {
  name: "llm",
  summary: "a Llama-family language model with random weights: tokens a second, and whether it fits",
  params: [
    {
      name: "mode",
      help: "infer: prefill and decode; train: forward, backward and AdamW",
      type: "choice",
      choices: ["infer", "train"],
      default: () => "infer",
      implied: true,
    },
    dtypeParam(["f32", "tf32", "f16", "bf16"], (setting) =>
      setting.device.kind === "gpu" && setting.device.vendor !== "nvidia"
        ? "f16"
        : defaultMatmulType({ ...setting, engine: "torch" }),
    ),
    model,
    {
      name: "batch",
      help: "sequences at once",
      type: "integer",
      min: 1,
      max: 2 ** 16,
      scales: true,
      default: ({ device, quick }, earlier) =>
        trains(earlier) && device.kind === "gpu" && !quick ? TRAINING_BATCH : 1,
    },
    lengthParam("prompt", { gpu: 512, cpu: 128 }),
    lengthParam("generate", { gpu: 128, cpu: 16 }),
  ],
  fileOf: (params) => described(params).file,
  outline,
  whatFits: (params, shortage) => whatFits(setupOf(params), params, shortage),
  prepare(context) {
    const setup = setupOf(context.params);
    const { trainedContext } = described(context.params);
    const beyond = trainedContext && setup.prompt + setup.generate > trainedContext;
    const warning = `This is longer than the model's max_position_embeddings of ${trainedContext}, so the real model would not run it.`;
    return prepareLlama(setup, beyond ? [warning] : [], context);
  },
};
