// A server's readings, from the growth of its counters over the last few looks.
import type { Server } from "../../core/reading.ts";
import { COUNTERS, type Counter, type Look } from "./metrics.ts";

export type TimedLook = Look & { atMs: number };

/** Latencies, and tokens that are counted only as requests end, need a few requests to mean anything. */
const WINDOW_MS = 10_000;
const LIVE_WINDOW_MS = 2500;

/** The looks that are worth keeping, oldest first. A counter that falls means that the server has restarted. */
export function withLook(looks: readonly TimedLook[], look: TimedLook, periodMs: number): TimedLook[] {
  const last = looks.at(-1);
  // llama.cpp's tokens are a product of rounded numbers.
  const fell = COUNTERS.some((name) => (look[name] ?? Number.NaN) < 0.999 * (last?.[name] ?? Number.NaN));
  const recent = ({ atMs }: TimedLook): boolean =>
    atMs < look.atMs && look.atMs - atMs <= Math.max(WINDOW_MS, 2 * periodMs);
  return [...(fell ? [] : looks.filter(recent)), look];
}

const rounded = (value: number | null | undefined): number | null =>
  typeof value === "number" && Number.isFinite(value) ? Number(value.toPrecision(4)) : null;

/** `server` is what is known without asking. */
export function withReadings(server: Server, looks: readonly TimedLook[]): Server {
  const now = looks.at(-1);
  if (!now) return server;
  const earlier = looks.slice(0, -1).filter(({ epoch }) => epoch === now.epoch);
  const growth = (name: Counter, from = earlier.find((look) => look[name] !== undefined)): number =>
    Math.max(0, (now[name] ?? Number.NaN) - (from?.[name] ?? Number.NaN));
  const rate = (name: Counter, from = earlier.find((look) => look[name] !== undefined)): number =>
    (1000 * growth(name, from)) / (now.atMs - (from?.atMs ?? Number.NaN));
  const counted = now.countsAtEnd
    ? rate("tokens")
    : rate("tokens", earlier.find(({ atMs }) => now.atMs - atMs <= LIVE_WINDOW_MS) ?? earlier.at(-1));
  // SGLang's own rate keeps its last value while it is idle.
  const own = now.running ? now.tokensPerSecond : undefined;
  const unseen = now.countsAtEnd && now.running && counted === 0;
  return {
    ...server,
    engine: server.engine ?? now.engine,
    model: now.model || server.model,
    runningRequests: now.running ?? null,
    waitingRequests: now.waiting ?? null,
    kvCachePercent: (now.kvShare ?? 0) > 1 ? null : rounded(100 * (now.kvShare ?? Number.NaN)),
    outputTokensPerSecond: rounded(own ?? (unseen ? null : counted)),
    firstTokenSeconds: rounded(growth("firstTokenSum") / growth("firstTokenCount")),
    tokenSeconds: rounded(growth("tokenSum") / growth("tokenCount")),
    preemptionsPerSecond: rounded(rate("preemptions")),
    problem: now.problem ?? null,
  };
}
