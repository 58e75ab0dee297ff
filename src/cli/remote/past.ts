// Another machine's recording, as its own commands give it.
import * as z from "zod";
import { EXIT, UserError } from "../../core/errors.ts";
import { isEvent, type MachineEvent } from "../../core/event.ts";
import type { Past, Period } from "../../core/past.ts";
import { isSummary, type Summary } from "../../core/summary.ts";
import { validated } from "../../remote/ssh/connection.ts";
import type { Answer } from "../../remote/ssh/protocol.ts";

const amount = z.number().nullable();
const text = z.string().nullable();
const usageSchema = z.object({
  since: z.string(),
  until: z.string(),
  periodSeconds: z.number(),
  coveredSeconds: z.number(),
  gpus: z.array(
    z.object({
      id: z.string(),
      index: z.number(),
      name: text,
      coveredSeconds: z.number(),
      meanUtilizationPercent: amount,
      peakMemoryBytes: amount,
      peakTemperatureCelsius: amount,
      energyJoules: amount,
      throttledSeconds: amount,
      powerCappedSeconds: amount,
      heldIdleSeconds: amount,
    }),
  ),
  users: z.array(z.object({ user: text, gpuSeconds: z.number(), heldIdleSeconds: z.number() })),
  programs: z.array(
    z.object({
      user: text,
      program: z.string(),
      gpuIndexes: z.array(z.number()),
      gpuSeconds: z.number(),
      firstSeen: z.string(),
      lastSeen: z.string(),
      roundedSeconds: z.number().default(0),
    }),
  ),
});
const eventsSchema = z.object({ events: z.array(z.custom<MachineEvent>(isEvent)) });
const summariesSchema = z.object({ summaries: z.array(z.custom<Summary>(isSummary)) });

export function remotePast(run: (words: string[]) => Promise<Answer<"command">>): Past {
  async function ask<T>(schema: z.ZodType<T>, ...words: string[]): Promise<T> {
    const { status, stdout, stderr } = await run([...words, "--json"]);
    if (status !== EXIT.done)
      throw new UserError(stderr.trim().split("\n").at(-1) || "Its recording could not be read.");
    return validated(schema, stdout);
  }
  const flags = ({ fromMs, toMs }: Period): string[] => [
    `--since=${new Date(fromMs).toISOString()}`,
    `--until=${new Date(toMs).toISOString()}`,
  ];
  return {
    summaries: async ({ fromMs, toMs }, stepMs) =>
      (await ask(summariesSchema, "summaries", ...[fromMs, toMs, stepMs].map(String))).summaries,
    events: async (period) => (await ask(eventsSchema, "events", ...flags(period))).events,
    usage: (period) => ask(usageSchema, "usage", ...flags(period)),
  };
}
