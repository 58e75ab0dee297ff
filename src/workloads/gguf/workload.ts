// A user's GGUF file as a workload.
import { basename } from "node:path";
import { UserError } from "../../core/errors.ts";
import { numberParam } from "../../core/params.ts";
import { printable } from "../../core/strings.ts";
import { formatBytes } from "../../core/units.ts";
import { llmSchema } from "../../core/workload-figures.ts";
import { attempt } from "../../fit/config/fields.ts";
import { ggufCache, isEncoder, setting } from "../../fit/gguf/model.ts";
import { type GgufModel, readGguf } from "../../fit/gguf/read.ts";
import { bytesPerUser } from "../../fit/kv-cache.ts";
import { Declined } from "../../graph/backend.ts";
import type { RequestTimes } from "../../graph/language-model.ts";
import { ratesOf } from "../llm/figures.ts";
import { lengthParam } from "../llm/lengths.ts";
import type { Context, Prepared, Workload } from "../workload.ts";

const METHOD =
  "These are llama-bench's pp and tg tests: each starts from an empty KV cache, and leaves out tokenising and sampling. A serving engine will differ.";

/** In f16. Zero when it is unknown. */
function kvBytesAt(model: GgufModel, tokens: number): number {
  const cache = attempt(() => ggufCache(model)).value;
  return cache ? bytesPerUser(cache, tokens, 1) : 0;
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
      const stepBytes = bytesRead(model) + kvBytesAt(model, (generate + 1) / 2);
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
  if (isEncoder(model))
    throw new UserError(
      printable(
        `${path} is an embedding model or an encoder, which generates no tokens, so it has no decode speed. \`llama-bench -embd 1 -n 0\` times its input.`,
      ),
    );
  const kvBytes = (params: Context["params"]): number =>
    kvBytesAt(model, Math.max(numberParam(params, "prompt"), numberParam(params, "generate")));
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
