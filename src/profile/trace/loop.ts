// Every step of a run, as the hook timed them, and the stalls among them. A trace has only ten steps.
import { basename } from "node:path";
import * as z from "zod";
import { joined, known, plural } from "../../core/strings.ts";
import { formatSeconds } from "../../core/units.ts";
import { type Fact, facts } from "../../text/facts.ts";
import { type Diagnosis, gainOf, NOTABLE_SHARE, percent } from "../diagnosis.ts";
import type { Steps } from "./steps.ts";

const placeSchema = z.object({
  seconds: z.number(),
  /** From the loop's own line inward, as far as one call holds most of the time. Empty when no line does. */
  frames: z.array(z.object({ function: z.string(), file: z.string(), line: z.number() })),
  /** Its innermost line reads a tensor's value or synchronizes. */
  mayWaitForGpu: z.boolean(),
});

export const loopSchema = z.object({
  count: z.number(),
  medianSeconds: z.number(),
  meanSeconds: z.number(),
  maxSeconds: z.number(),
  /** In order, each the mean of `stepsPerSample` steps. */
  seconds: z.array(z.number()),
  stepsPerSample: z.number(),
  /** Slow steps, by the line at which they stood. `seconds` is what they took beyond a usual step. */
  stalls: z.array(placeSchema.extend({ count: z.number(), everySteps: z.number().nullable() })),
  /** The loop's lines by their time in samples of the stack, waits included. */
  lines: z.array(placeSchema),
  sampledSeconds: z.number(),
});

export type Loop = z.infer<typeof loopSchema> & { rank: number | null };
type Place = z.infer<typeof placeSchema>;
type Stall = Loop["stalls"][number];

/** Twenty samples, below which a line's share is chance. */
const FEWEST_SAMPLED_SECONDS = 1;
/** A single slow step that loses less is what any busy machine has. */
const HICCUP_SECONDS = 1;
/** The hook names its files so. */
const IN_PYTORCH = /^torch\//;
const WAITS_FOR_RANKS = /^torch\/(distributed\/(distributed_c10d|c10d_logger)|nn\/parallel\/|_tensor\.py|autograd\/)/;

const ADVICE: [inCalls: RegExp, advice: string][] = [
  [
    /save|checkpoint|ckpt|serializ/i,
    "Save less often, to a local disk, or in the background, as torch.distributed.checkpoint.async_save does.",
  ],
  [/eval|valid/i, "Evaluate less often, on fewer samples, or in a job of its own."],
  [
    /dataloader/i,
    "If it comes with each epoch, set persistent_workers=True. Else raise num_workers, or make __getitem__ cheaper.",
  ],
  [/_dynamo|_inductor/, "Something is compiled again and again. TORCH_LOGS=recompiles says why."],
];

const totalSeconds = ({ count, meanSeconds }: Loop): number => count * meanSeconds;

/** As far as the first call into PyTorch. */
function placeWords({ frames }: Place): string {
  const entry = frames.findIndex(({ file }) => IN_PYTORCH.test(file));
  return frames
    .slice(0, entry < 0 ? undefined : entry + 1)
    .map(({ function: name, file, line }, at) =>
      at ? `${name} (${basename(file)}:${line})` : `${basename(file)}:${line}`,
    )
    .join(" > ");
}

/** Where ranks keep in step, the one that stalls says more than those that wait for it. */
export const waitsForRanks = ({ stalls: [first] }: Loop): boolean =>
  first?.frames.some(({ file }) => WAITS_FOR_RANKS.test(file)) ?? false;

const topLines = ({ lines, sampledSeconds }: Loop): Place[] =>
  lines.filter(({ seconds }) => sampledSeconds >= FEWEST_SAMPLED_SECONDS && seconds >= NOTABLE_SHARE * sampledSeconds);

export function loopFacts(loop: Loop): Fact[] {
  const { count, medianSeconds, meanSeconds, maxSeconds, rank, sampledSeconds } = loop;
  const times = `median ${formatSeconds(medianSeconds)}, mean ${formatSeconds(meanSeconds)}, longest ${formatSeconds(maxSeconds)}`;
  const from = `from ${plural(count, "step")} in ${formatSeconds(totalSeconds(loop))}`;
  return [
    ...facts([["All steps", joined([times, from, known(rank, (own) => `of rank ${own}`)])]]),
    ...topLines(loop).map((line) => ({
      label: `  ${percent(line.seconds / sampledSeconds)}`,
      value: placeWords(line),
    })),
  ];
}

function stallFinding(stall: Stall, loop: Loop, onGpu: boolean): Diagnosis {
  const { count, everySteps, seconds, frames } = stall;
  const share = seconds / totalSeconds(loop);
  const when = everySteps === null ? "once" : `about every ${everySteps} steps`;
  const place = placeWords(stall);
  const calls = frames.map(({ function: name, file }, at) =>
    at ? `${name} ${IN_PYTORCH.test(file) ? file : ""}` : "",
  );
  return {
    kind: "stalls",
    message: `The loop stalls ${when}${place && `, at ${place}`}.`,
    evidence: [
      `${plural(count, "slow step")} lost ${formatSeconds(seconds)} of the loop's ${formatSeconds(totalSeconds(loop))} (${percent(share)}). The median step takes ${formatSeconds(loop.medianSeconds)}.`,
      ...(place ? [] : ["No single line held that time."]),
      ...(onGpu ? ["These are the CPU's times, so a stall may include a wait for work that the GPU still had."] : []),
    ],
    advice: ADVICE.find(([pattern]) => pattern.test(calls.join("\n")))?.[1] ?? null,
    ...gainOf(share),
  };
}

/**
 * Puts the stalls among a trace's findings. Those are shares of the traced steps, so where the trace missed the stalls,
 * they shrink to shares of the whole loop.
 */
export function withStalls(findings: Diagnosis[], loop: Loop, traced: Steps | null, onGpu: boolean): Diagnosis[] {
  // Slow steps in a row are a change of pace, and a line that reads a GPU's result waits for the steps before it.
  const real = loop.stalls.filter(({ everySteps, mayWaitForGpu }) => everySteps !== 1 && !(onGpu && mayWaitForGpu));
  const named = real.filter(
    ({ count, seconds }) => seconds >= Math.max(NOTABLE_SHARE * totalSeconds(loop), count > 1 ? 0 : HICCUP_SECONDS),
  );
  const stalls = named.map((stall) => stallFinding(stall, loop, onGpu));
  const lost = stalls.reduce((sum, { mostGainPercent = 0 }) => sum + mostGainPercent / 100, 0);
  if (lost === 0) return findings;
  const inTrace = traced !== null && traced.meanSeconds - traced.medianSeconds >= (lost * loop.meanSeconds) / 2;
  const scale = inTrace ? 1 : Math.max(0, 1 - lost);
  const rest = findings.flatMap((finding) => {
    if (inTrace && finding.kind === "unclear" && finding.mostGainPercent) return [];
    if (finding.mostGainPercent === undefined) return [finding];
    const share = (scale * finding.mostGainPercent) / 100;
    return share < NOTABLE_SHARE && finding.mostGainPercent >= 100 * NOTABLE_SHARE
      ? []
      : [{ ...finding, ...gainOf(share) }];
  });
  const outweighs = ({ kind, mostGainPercent }: Diagnosis): boolean =>
    kind === "gpu-unused" || (kind !== "no-steps" && (mostGainPercent ?? 100 * (1 - lost)) > 100 * lost);
  const after = rest.findIndex((finding) => !outweighs(finding));
  return rest.toSpliced(after < 0 ? rest.length : after, 0, ...stalls);
}
