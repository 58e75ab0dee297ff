// The parts of a result that only some workloads have.
import * as z from "zod";
import { maybe, maybeNumber, maybeText } from "./fields.ts";

/** A byte for each pixel, row by row from the top, deflated and in base64. */
export const pictureSchema = z.object({
  width: z.int().min(1).max(4096),
  height: z.int().min(1).max(4096),
  levels: z.string(),
});

/** What a user's ONNX file was given, and its ops by kind and provider, slowest first, from an untimed run. */
export const modelSchema = z.object({
  inputs: z.array(z.object({ name: z.string(), type: z.string(), shape: z.array(z.number()), values: z.string() })),
  ops: z.array(
    z.object({ op: z.string(), provider: z.string(), count: z.number(), seconds: maybeNumber, percent: maybeNumber }),
  ),
});

/** How `batch=auto` came to its batch. */
export const batchSearchSchema = z.object({
  /** In order. A size that did not finish has a problem in place of a speed. */
  tried: z.array(
    z.object({ batch: z.number(), itemsPerSecond: maybeNumber, peakProcessBytes: maybeNumber, problem: maybeText }),
  ),
  endedBy: z.enum(["no-gain", "memory", "failure", "limit", "time", "quick", "stopped"]),
  reason: z.string(),
});

const eccCountsSchema = z.object({ corrected: maybeNumber, uncorrected: maybeNumber });

/** A word is 64 bits, and bit 0 is its lowest. */
export const memtestSchema = z.object({
  testedBytes: z.number(),
  /** Just before the test took its share. */
  freeBytes: z.number(),
  patterns: z.array(z.string()),
  /** A round writes, inverts and verifies each pattern once. */
  rounds: z.number(),
  /** A word counts once, however many passes it fails. When there are very many, this is the worst pass's count. */
  badWords: z.number(),
  badBits: z.array(z.number()),
  /** Some of the bad words. An offset is into the memory that was tested, since CUDA gives no physical address. */
  errors: z.array(
    z.object({
      offsetBytes: z.number(),
      pattern: z.string(),
      expected: z.string(),
      actual: z.string(),
      bits: z.array(z.number()),
    }),
  ),
  /** The driver's counts since it was loaded. Null without ECC, or when they were not read. */
  ecc: maybe(z.object({ before: eccCountsSchema, after: eccCountsSchema })),
});

export const burnSchema = z.object({
  /** `own` is our f32 kernel, which uses neither cuBLAS nor tensor cores. `library` is the engine's product. */
  kernel: z.enum(["library", "own"]),
  /** Whether the products were of a kind that goes to the tensor cores. Null where that cannot be told. */
  tensorCores: maybe(z.boolean()),
  products: z.number(),
  /** The memory that their inputs were read from. */
  coveredBytes: z.number(),
  /** How often it went from idle to full load, with `pulse`. */
  pulses: z.number(),
});

/** As nccl-tests defines them: the bytes over the seconds, and that times 2(n-1)/n for n ranks. */
const bandwidthsSchema = z.object({
  bytes: z.number(),
  algorithmBytesPerSecond: z.number(),
  busBytesPerSecond: z.number(),
});

export const collectiveSchema = bandwidthsSchema.extend({
  /** On all the nodes. */
  ranks: z.number(),
  nodes: z.number(),
  backend: z.string(),
  /** Of this node's connections, by NCCL's names for them. Null when its log did not tell. */
  transports: maybe(z.array(z.string())),
  /** What others measured on a machine like this one, where that is known. */
  healthyBusBytesPerSecond: maybeNumber,
  /** The smallest first. All but the last are timed briefly. */
  sizes: z.array(bandwidthsSchema.extend({ seconds: z.number() })),
});

/** Rates are over all of a batch's sequences. What a mode or a runtime does not tell is null. */
export const llmSchema = z.object({
  prefillTokensPerSecond: maybeNumber,
  decodeTokensPerSecond: maybeNumber,
  trainTokensPerSecond: maybeNumber,
  firstTokenSeconds: maybeNumber,
  /** Between one token of a sequence and the next. */
  tokenSeconds: maybeNumber,
  /** Tokens generated, or trained on, for the whole GPU's energy. */
  tokensPerJoule: maybeNumber,
  /** The weights and the KV cache that decoding reads, and that as a share of the card's peak (MBU). */
  decodeBytesPerSecond: maybeNumber,
  memoryBandwidthPercent: maybeNumber,
  /** The arithmetic of prefill or of training, and that as a share of the card's dense peak (MFU). */
  flopsPerSecond: maybeNumber,
  arithmeticPercent: maybeNumber,
  /** As worked out before the run. */
  weightBytes: maybeNumber,
  kvCacheBytes: maybeNumber,
  optimizerBytes: maybeNumber,
  activationBytes: maybeNumber,
  /** By PyTorch's own count of its tensors on a GPU. */
  peakAllocatedBytes: maybeNumber,
  cudaGraph: maybe(z.boolean()),
  /** The phases in which the GPU waited for the host. */
  hostLimited: maybe(z.array(z.enum(["prefill", "decode", "train"]))),
  /** For the peak of a card that is not in our list. */
  chip: maybe(z.object({ smCount: z.number(), memoryBusBits: z.number() })),
});

/** A failed request ranks as the slowest, and a percentile that falls on one is null. */
const percentilesSchema = z.object({ median: maybeNumber, p99: maybeNumber });

const loadSchema = z.object({
  users: z.number(),
  outputTokensPerSecond: maybeNumber,
  firstTokenSeconds: percentilesSchema,
  /** (A request's time - its first token's) / (its output tokens - 1). */
  tokenSeconds: percentilesSchema,
});

/** From loading a server. Tokens are as it counts them. */
export const servingSchema = loadSchema.extend({
  model: maybeText,
  requestsPerSecond: maybeNumber,
  answeredRequests: z.number(),
  failedRequests: z.number(),
  /** Those that ended before `generate` tokens. */
  shortAnswers: z.number(),
  /** Means over the answered requests. */
  promptTokens: maybeNumber,
  outputTokens: maybeNumber,
  clientLimited: z.boolean().default(false),
  /** For all the cards of a server on this machine. */
  tokensPerJoule: maybeNumber,
  /** How `users=auto` came to its count. The goal is for the 99th percentiles. */
  search: z
    .object({
      goal: z.object({ firstTokenSeconds: z.number(), tokenSeconds: z.number() }),
      tried: z.array(loadSchema.extend({ met: z.boolean() })),
      endedBy: z.enum(["goal", "client", "limit", "time"]),
    })
    .optional(),
});

export type ServingFigures = z.infer<typeof servingSchema>;
export type Memtest = z.infer<typeof memtestSchema>;
export type EccCounts = z.infer<typeof eccCountsSchema>;
export type CollectiveFigures = z.infer<typeof collectiveSchema>;
export type Picture = z.infer<typeof pictureSchema>;
export type ModelReport = z.infer<typeof modelSchema>;
export type BatchSearch = z.infer<typeof batchSearchSchema>;
export type LlmFigures = z.infer<typeof llmSchema>;
