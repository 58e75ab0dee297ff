// What rounds of requests come to.
import { plural } from "../../core/strings.ts";
import type { ServingFigures } from "../../core/workload-figures.ts";
import type { Round } from "./load.ts";

/** From this share of a core on, tokens wait in the socket for us. */
const CLIENT_LIMIT_SHARE = 0.85;

const sum = <T>(items: readonly T[], of: (item: T) => number): number =>
  items.reduce((total, item) => total + of(item), 0);

export const tokensOf = ({ answers }: Round): number => sum(answers, ({ outputTokens }) => outputTokens);

/** By nearest rank. A failed request ranks as the slowest, and a percentile that falls on one is unknown. */
function percentiles(seconds: number[], failed: number): ServingFigures["tokenSeconds"] {
  const sorted = seconds.sort((a, b) => a - b);
  const at = (share: number): number | null => sorted[Math.ceil(share * (sorted.length + failed)) - 1] ?? null;
  return { median: at(0.5), p99: at(0.99) };
}

export function figuresOf(rounds: readonly Round[], users: number, generate: number): ServingFigures {
  const answers = rounds.flatMap((round) => round.answers);
  const failed = sum(rounds, ({ failures }) => failures.length);
  const seconds = sum(rounds, (round) => round.seconds);
  const mean = (of: "promptTokens" | "outputTokens"): number | null =>
    sum(answers, (answer) => answer[of] ?? Number.NaN) / answers.length || null;
  return {
    users,
    model: null,
    outputTokensPerSecond: sum(rounds, tokensOf) / seconds || null,
    requestsPerSecond: answers.length / seconds || null,
    answeredRequests: answers.length,
    failedRequests: failed,
    shortAnswers: answers.filter(({ outputTokens }) => outputTokens < generate).length,
    promptTokens: mean("promptTokens"),
    outputTokens: mean("outputTokens"),
    firstTokenSeconds: percentiles(
      answers.map((answer) => answer.firstTokenSeconds),
      failed,
    ),
    tokenSeconds: percentiles(
      answers.flatMap((answer) => answer.tokenSeconds ?? []),
      failed,
    ),
    clientLimited: sum(rounds, (round) => round.busyShare * round.seconds) / seconds >= CLIENT_LIMIT_SHARE,
    tokensPerJoule: null,
  };
}

export function warningsOf(figures: ServingFigures, prompt: number, generate: number, failure?: Error): string[] {
  const { answeredRequests: answered, failedRequests: failed, shortAnswers, outputTokens, promptTokens } = figures;
  return [
    failed > 0 &&
      `${failed} of ${plural(answered + failed, "request")} failed. They give no tokens, and rank as the slowest. ${failure?.message}`,
    shortAnswers > 0 &&
      `${shortAnswers} of ${plural(answered, "answer")} ended early: they have ${Math.round(outputTokens ?? 0)} tokens on average, and not ${generate}. This is a lighter load than was asked for.`,
    promptTokens !== null &&
      Math.abs(promptTokens - prompt) > 0.2 * prompt &&
      `By the server's count a prompt has ${Math.round(promptTokens)} tokens, and not ${prompt}${promptTokens < prompt ? ": it may cut them short" : ", with its chat template"}.`,
    figures.clientLimited &&
      "This client was the limit: its one thread was busy nearly all the time, so the server may be faster than this. Use fewer users, or a less busy machine.",
  ].flatMap((warning) => warning || []);
}
