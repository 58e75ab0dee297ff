// A user's GGUF file as a workload.
import { basename } from "node:path";
import { numberParam } from "../../core/params.ts";
import { printable } from "../../core/strings.ts";
import { formatBytes } from "../../core/units.ts";
import { llmSchema } from "../../core/workload-figures.ts";
import { Declined } from "../../graph/backend.ts";
import type { RequestTimes } from "../../graph/language-model.ts";
import { ratesOf } from "../llm/figures.ts";
import { lengthParam } from "../llm/lengths.ts";
import type { Context, Prepared, Workload } from "../workload.ts";
import { type GgufModel, readGguf } from "./read.ts";

const METHOD =
  "These are llama-bench's pp and tg tests: each starts from an empty KV cache, and leaves out tokenising and sampling. A serving engine will differ.";

const setting = ({ settings }: GgufModel, name: string): number =>
  Number(settings.get(`${settings.get("general.architecture")}.${name}`)) || 0;

/** In f16. Zero for a model whose layers differ, as its file then has lists, or whose cache is of another kind. */
function kvBytesPerToken(model: GgufModel): number {
  const [heads, kvHeads] = [setting(model, "attention.head_count"), setting(model, "attention.head_count_kv")];
  const plain = !["attention.sliding_window", "attention.kv_lora_rank", "ssm.state_size"].some((name) =>
    setting(model, name),
  );
  if (!heads || !plain) return 0;
  const size = (of: string): number =>
    setting(model, `attention.${of}_length`) || setting(model, "embedding_length") / heads;
  return 2 * setting(model, "block_count") * kvHeads * (size("key") + size("value"));
}

/** For one token: of the experts only those that it uses, and of an embedding only a row, unless that is the output too. */
function bytesRead(model: GgufModel): number {
  const tied = !model.tensors.some(({ name }) => name === "output.weight");
  const used = setting(model, "expert_used_count") / setting(model, "expert_count") || 1;
  const share = (name: string): number => {
    if (name.endsWith("token_embd.weight")) return Number(tied && name === "token_embd.weight");
    return name.includes("_exps") ? used : 1;
  };
  return model.tensors.reduce((sum, { name, bytes }) => sum + bytes * share(name), 0);
}

async function prepare(model: GgufModel, { backend, params }: Context): Promise<Prepared> {
  if (!backend.gguf) throw new Declined("This engine cannot run a GGUF file.");
  const [prompt, generate] = [numberParam(params, "prompt"), numberParam(params, "generate")];
  const run = await backend.gguf({ paths: model.paths, prompt, generate });
  const { offloaded } = run;
  const whole = !offloaded || offloaded.layers >= offloaded.of;
  const times: RequestTimes[] = [];
  return {
    async step() {
      const request = await run.request();
      times.push(request);
      return { seconds: request.prefillSeconds + request.decodeSeconds };
    },
    check: async () => [],
    findings(_, steps) {
      run.stop();
      const rates = ratesOf(times.slice(-steps), 1, prompt, generate);
      const stepBytes = bytesRead(model) + (kvBytesPerToken(model) * (generate + 1)) / 2;
      return {
        llm: llmSchema.parse({
          ...rates,
          weightBytes: model.tensors.reduce((sum, { bytes }) => sum + bytes, 0),
          decodeBytesPerSecond: whole ? stepBytes / Number(rates.tokenSeconds) : null,
        }),
        report: [{ label: "Model", value: printable(run.description) }],
        notes: [METHOD],
        warnings: whole
          ? []
          : [`Only ${offloaded.layers} of ${offloaded.of} layers were on the GPU, and the CPU ran the rest.`],
      };
    },
  };
}

/** Throws a UserError for a file that cannot run. `path` is absolute. */
export function ggufWorkload(path: string): Workload {
  const model = readGguf(path);
  const kvBytes = (params: Context["params"]): number =>
    kvBytesPerToken(model) * Math.max(numberParam(params, "prompt"), numberParam(params, "generate"));
  return {
    name: printable(basename(path)),
    summary: "a GGUF file",
    file: model.file,
    params: [lengthParam("prompt", { gpu: 512, cpu: 128 }), lengthParam("generate", { gpu: 128, cpu: 16 })],
    outline: (params) => ({
      work: {
        itemsPerStep: numberParam(params, "generate"),
        itemName: "tokens",
        parameterCount: model.tensors.reduce((sum, { elements }) => sum + elements, 0),
        headline: "items",
      },
      demand: { graphs: [], ability: "gguf-file" },
      hostBytes: 0,
      // The least that it takes: llama.cpp's own buffers come on top.
      deviceBytes: model.file.bytes + kvBytes(params),
      inPlaceBytes: 0,
      // The round that shows where the model lies has warmed it up.
      schedule: { warmup: 0, unbatched: true },
      quickSchedule: { warmup: 0, unbatched: true, samples: 3 },
    }),
    whatFits(params, { largest, roomBytes, device }) {
      const ways = ["prompt", "generate"].flatMap((name) => {
        const value = largest(params, name);
        return value === null ? [] : `${name}=${value}`;
      });
      const cards = Math.max(2, Math.ceil((model.file.bytes + kvBytes(params)) / Math.max(1, roomBytes)));
      const split = device.memoryShared ? "" : `, or at least ${cards} such cards with llama-bench itself`;
      const parts = `That is weights ${formatBytes(model.file.bytes)} and KV cache ${formatBytes(kvBytes(params))}.`;
      return `${parts} ${ways[0] ? `The largest that fits is ${ways[0]}.` : `Use a smaller quantisation${split}.`}`;
    },
    prepare: (context) => prepare(model, context),
  };
}
