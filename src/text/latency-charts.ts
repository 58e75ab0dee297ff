// What a sweep of a language model trades: more tokens a second for a longer wait.
import type { Params } from "../core/job.ts";
import { grouped, workKey } from "../core/pairing.ts";
import type { Result } from "../core/result.ts";
import { formatSeconds } from "../core/units.ts";
import { tokenRate } from "./llm.ts";
import { jobTitle } from "./result.ts";
import type { SizeChart, SizeLine } from "./size-chart.ts";

interface Trade {
  along: string;
  latency: string;
  throughput: string;
  of(result: Result): [tokensPerSecond: number | null | undefined, seconds: number | null | undefined];
}

const prefill = (along: string): Trade => ({
  along,
  latency: "time to the first token",
  throughput: "prefill tokens a second",
  of: ({ llm }) => [llm?.prefillTokensPerSecond, llm?.firstTokenSeconds],
});

const training = (along: string): Trade => ({
  along,
  latency: "time for a step",
  throughput: "tokens trained a second",
  of: ({ llm, seconds }) => [llm?.trainTokensPerSecond, seconds?.median],
});

const served = (latency: string, of: "tokenSeconds" | "firstTokenSeconds"): Trade => ({
  along: "users",
  latency,
  throughput: "output tokens a second",
  of: ({ serving }) => [serving?.outputTokensPerSecond, serving?.[of].median],
});

const TRADES: Trade[] = [
  {
    along: "batch",
    latency: "time between tokens",
    throughput: "decode tokens a second",
    of: ({ llm }) => [llm?.decodeTokensPerSecond, llm?.tokenSeconds],
  },
  prefill("prompt"),
  training("batch"),
  training("prompt"),
  served("time between tokens", "tokenSeconds"),
  served("time to the first token", "firstTokenSeconds"),
];

function chartsOf(
  trade: Trade,
  results: readonly Result[],
  suffix: string,
  labelOf: (result: Result) => string,
): SizeChart[] {
  const runs = results.flatMap((result) => {
    const [rate, seconds] = trade.of(result);
    const { [trade.along]: value, ...params }: Params = result.params;
    return rate && seconds ? { rest: { ...result, params }, value: Number(value), rate, seconds } : [];
  });
  return [...grouped(runs, ({ rest }) => `${workKey(rest)} ${rest.serving?.model}`).values()].flatMap((sweep) => {
    const lines = [...grouped(sweep, ({ rest }) => (rest.serving ? rest.workload : labelOf(rest)))].map(
      ([label, own]): SizeLine => {
        const latest = [...new Map(own.map((run) => [run.value, run])).values()].sort((a, b) => a.value - b.value);
        const points = latest.map(({ value, rate, seconds }) => ({
          size: Number(rate.toPrecision(3)),
          seconds,
          words: `${trade.along}=${value}: ${tokenRate(rate)}, ${formatSeconds(seconds)}`,
        }));
        const { device, engine } = own[0].rest;
        return { label, device, engine, points, crossover: null, verdict: null };
      },
    );
    if (!lines.some(({ points }) => points.length > 1)) return [];
    const [{ rest }] = sweep;
    const title = `${jobTitle(rest)}${suffix}, by ${trade.along}`;
    return { title, workload: rest.workload, axis: trade.throughput, time: trade.latency, lines };
  });
}

/** Results come oldest first, and the latest of each point counts. */
export function latencyCharts(
  results: readonly Result[],
  suffix: string,
  labelOf: (result: Result) => string,
): SizeChart[] {
  return TRADES.flatMap((trade) => chartsOf(trade, results, suffix, labelOf));
}
