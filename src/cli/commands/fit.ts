import { EXIT, UserError } from "../../core/errors.ts";
import { joined, known, plural } from "../../core/strings.ts";
import { formatBytes, formatCount, UNKNOWN } from "../../core/units.ts";
import { cardHere, cardNamed, type FitCard } from "../../fit/cards.ts";
import { findModel } from "../../fit/find-model.ts";
import { bytesPerToken, bytesPerUser, splitsOver } from "../../fit/kv-cache.ts";
import type { ModelSize } from "../../fit/model.ts";
import { cardCounts, type Plan, planFor, type Training, trainingOf, variantsOf } from "../../fit/plan.ts";
import { LORA_RANK } from "../../fit/training.ts";
import { takeSnapshot } from "../../telemetry/feed.ts";
import { facts } from "../../text/facts.ts";
import { type Cell, Output } from "../output.ts";
import { requireThisMachine, type Settings } from "../settings.ts";

const USUAL_CONTEXT = 8192;
const SOURCES = {
  safetensors: "from its safetensors headers",
  gguf: "from its GGUF header",
  config: "worked out from its config",
};

interface FitFlags {
  card?: string;
  gpus?: number;
  context?: number;
}

const whole = (count: number | null): string => count?.toLocaleString("en-US") ?? UNKNOWN;

function verdict(
  plans: readonly Plan[],
  card: FitCard | null,
  context: number,
): { text: string; tone?: "good" | "bad" | "warn" } {
  const least = plans.find(({ fits }) => fits);
  if (!card) return { text: "This machine has no GPU. Name one with --card, as in --card H100." };
  if (plans.every(({ fits }) => fits === null)) return { text: "Whether it fits is unknown.", tone: "warn" };
  if (!least)
    return {
      text: `It does not fit on ${plans.at(-1)?.gpus} × ${card.name} at ${whole(context)} tokens.`,
      tone: "bad",
    };
  const where = `${least.gpus} × ${card.name}`;
  if (card.count !== null && least.gpus > card.count)
    return { text: `It takes ${where}, and this machine has ${card.count}.`, tone: "bad" };
  const text =
    least.users === null
      ? `Its weights fit on ${where}.`
      : `It fits on ${where}, for ${plural(least.users, "user")} at ${whole(context)} tokens each.`;
  return { text, tone: "good" };
}

function cacheWords({ cache }: ModelSize, context: number): string {
  if (!cache) return "unknown";
  const userBytes = bytesPerUser(cache, context, 1);
  if (userBytes === 0) return "none: it is an encoder";
  return `${formatBytes(userBytes)} for a user at ${whole(context)} tokens, in 16 bits; ${formatBytes(bytesPerToken(cache))} for each token past any window`;
}

function fitsCell({ fits, kvCacheBytes }: Plan): Cell {
  return fits ? { text: "yes", tone: "good" } : { text: kvCacheBytes ? "only the weights" : "no", tone: "bad" };
}

const trainingWords = ({ bytes, gpus }: Training): string =>
  joined([`about ${formatBytes(bytes)}`, known(gpus, (count) => plural(count, "card"))]);

export async function fit(settings: Settings, [given = ""]: string[], flags: FitFlags): Promise<number> {
  if (flags.card === undefined) requireThisMachine(settings, "fit without --card");
  const named = flags.card === undefined ? null : cardNamed(flags.card);
  const model = await findModel(given, process.env);
  const output = new Output(settings);
  const card =
    named ??
    cardHere(await takeSnapshot(settings.sampler, "first", { onSlowDriver: (message) => output.remark(message) }));
  const { heads, trainedContext, cache, parameterCount, weightBytes } = model;
  if (flags.gpus && heads && !splitsOver(heads, flags.gpus))
    throw new UserError(
      `Its ${heads.queries} heads cannot be split over ${flags.gpus} cards. --gpus can be ${cardCounts(model, 64).join(", ")}.`,
    );
  const context = flags.context ?? Math.min(USUAL_CONTEXT, trainedContext ?? USUAL_CONTEXT);
  const counts = flags.gpus ? [flags.gpus] : card?.memoryShared ? [1] : cardCounts(model);
  const plans = counts.map((gpus) => planFor(model, card, gpus, context));
  const [variants, fineTuning] = [variantsOf(model, card, counts, context), trainingOf(model, card, context)];
  const notes = [
    ...model.notes,
    ...(trainedContext && context > trainedContext ? [`Its config allows only ${whole(trainedContext)} tokens.`] : []),
    ...(card?.memoryShared
      ? ["This GPU shares the host's memory, so it has less than this beside other programs."]
      : []),
  ];
  if (settings.json) {
    const { architecture, source, formats } = model;
    const kvBytesPerToken = cache && Math.round(bytesPerToken(cache));
    const sizes = {
      parameterCount,
      weightBytes,
      kvBytesPerToken,
      kvBytesPerUser: cache && Math.round(bytesPerUser(cache, context, 1)),
    };
    output.json({
      model: given,
      architecture,
      source,
      formats,
      ...sizes,
      context,
      card,
      plans,
      variants,
      fineTuning,
      notes,
    });
    return EXIT.done;
  }

  const { text, tone } = verdict(plans, card, context);
  output.section({
    title: text,
    tone,
    facts: facts([
      [
        "Model",
        joined([
          given,
          model.architecture,
          known(parameterCount, (count) => `${formatCount(count).replace("G", "B")} parameters`),
        ]),
      ],
      [
        "Weights",
        known(
          weightBytes,
          (bytes) => `${formatBytes(bytes)} (${model.formats.join(", ")}), ${SOURCES[model.source]}`,
        ) ?? "unknown",
      ],
      ["KV cache", cacheWords(model, context)],
      [
        "Card",
        card &&
          `${card.name}, ${formatBytes(card.memoryBytes)}${known(card.count, (count) => `; this machine has ${count}`) ?? ""}`,
      ],
      [
        "Full fine-tuning",
        fineTuning && `${trainingWords(fineTuning.full)}: AdamW, checkpointing, one such sequence a card`,
      ],
      ["LoRA", fineTuning && `${trainingWords(fineTuning.lora)}: rank ${LORA_RANK}, the weights as they are`],
      ...notes.map((note): [string, string, "warn"] => ["Note", note, "warn"]),
    ]),
  });
  if (card && weightBytes !== null)
    output.table(
      [">Cards", "Fits", ">Weights a card", ">KV cache a card", ">KV tokens", ">Users"],
      plans.map((plan) => [
        String(plan.gpus),
        fitsCell(plan),
        formatBytes(plan.weightBytes),
        formatBytes(plan.kvCacheBytes),
        whole(plan.kvTokens),
        whole(plan.users),
      ]),
    );
  if (variants.length === 0) return EXIT.done;
  if (card) output.line();
  const users = ({ fits, users }: Plan): string => (fits ? (known(users, whole) ?? "fits") : "-");
  output.table(
    ["With", ">Weights", ...(card ? counts.map((gpus, at) => `>${at === 0 ? "Users on " : "on "}${gpus}`) : [])],
    variants.map((variant) => [
      variant.format,
      formatBytes(variant.weightBytes),
      ...(card ? variant.plans.map(users) : []),
    ]),
  );
  return EXIT.done;
}
