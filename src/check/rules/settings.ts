// The thresholds and sizes of a check. They are our choices, and a TOML file with the same names overrides them.
import * as z from "zod";
import { USE_LIMITS } from "../../core/in-use.ts";

type Limit = z.ZodDefault<z.ZodNumber>;

const percent = (byDefault: number): Limit => z.number().min(0).max(100).default(byDefault);
const seconds = (byDefault: number): Limit => z.number().min(0.1).max(86_400).default(byDefault);
const mib = (byDefault: number): Limit => z.number().int().min(1).max(4096).default(byDefault);

const limitsSchema = z.strictObject({
  /** Of a measured reference, and of the user's baseline. DCGM's floor is 75. */
  speedWarnPercent: percent(85),
  speedFailPercent: percent(70),
  /** Behind the median of the identical cards. gpu-fryer fails at 10 behind the best. */
  siblingWarnPercent: percent(5),
  siblingFailPercent: percent(10),
  /** Of the negotiated link's raw rate. Healthy cards reach about 82, and 39 where a virtual machine overstates its link. */
  transferWarnPercent: percent(30),
  /** Of the median pair, on a board that links every pair. */
  pairWarnPercent: percent(50),
  /** By default, where each card slows itself down. */
  stopCelsius: z.number().int().min(1).max(120).optional(),
  /** A GPU that lists no process is in use from this load, or from this share of its memory. */
  busyPercent: percent(USE_LIMITS.busyPercent),
  heldMemoryPercent: percent(USE_LIMITS.heldMemoryPercent),
  /** The driver averages its readings over about a second, so the last job's load lingers in them. */
  settleSeconds: seconds(4),
  /** A job that takes this much longer than it should has hung. */
  patienceSeconds: seconds(90),
});

const workSchema = z.strictObject({
  burnSeconds: seconds(30),
  /** By default, what `burn` chooses for the card. */
  matrixSize: z.number().int().min(16).max(32_768).optional(),
  memoryShare: z.number().min(0).max(0.95).optional(),
  copySeconds: seconds(1.5),
  memoryMib: mib(512),
  transferMib: mib(256),
  pairMib: mib(128),
  /** By default, what `all-reduce` chooses for the cards. */
  allReduceMib: z.number().int().min(1).max(4096).optional(),
});

const quickSchema = workSchema.extend({
  burnSeconds: seconds(2),
  memoryShare: z.number().min(0).max(0.95).default(0.05),
  copySeconds: seconds(0.2),
  memoryMib: mib(256),
  transferMib: mib(64),
  pairMib: mib(64),
});

const figure = z.number().positive().optional();
const cardSchema = z.strictObject({
  f64: figure,
  f32: figure,
  tf32: figure,
  f16: figure,
  bf16: figure,
  memory: figure,
});

export const rulesSchema = z.strictObject({
  limits: limitsSchema.prefault({}),
  full: workSchema.prefault({}),
  quick: quickSchema.prefault({}),
  /** Measured figures by a card's name, in TFLOP/s and GB/s. */
  cards: z.record(z.string(), cardSchema).default({}),
});

export type Rules = z.infer<typeof rulesSchema>;
export type Sizes = Rules["full"];
export type Limits = Rules["limits"];

export function namesIn(table: string | undefined): string[] {
  const shapes: Record<string, object> = { limits: limitsSchema.shape, cards: cardSchema.shape };
  return Object.keys(table === undefined ? rulesSchema.shape : (shapes[table] ?? workSchema.shape));
}
