// The result of loading a server, in words.
import type { Result } from "../core/result.ts";
import { joined, known, plural } from "../core/strings.ts";
import { formatNumber, formatSeconds } from "../core/units.ts";
import type { ServingFigures } from "../core/workload-figures.ts";
import { tokenRate } from "./llm.ts";

export function servingOutcome({ serving }: Result): string | null {
  return known(serving?.outputTokensPerSecond, (rate) =>
    joined([tokenRate(rate), serving?.failedRequests ? `${serving.failedRequests} failed` : null]),
  );
}

const latency = ({ median, p99 }: ServingFigures["tokenSeconds"]): string | null =>
  known(
    median,
    (seconds) => `median ${formatSeconds(seconds)}, p99 ${p99 === null ? "a failed request" : formatSeconds(p99)}`,
  );

function searchWords({ goal, tried }: NonNullable<ServingFigures["search"]>): string {
  const counts = (met: boolean): string =>
    tried
      .flatMap((each) => (each.met === met ? each.users : []))
      .sort((a, b) => a - b)
      .join(", ") || "none";
  return `p99 within ${formatSeconds(goal.firstTokenSeconds)} and ${formatSeconds(goal.tokenSeconds)} a token: met with ${counts(true)}; missed with ${counts(false)}`;
}

export function servingFacts({ serving }: Result): [label: string, value: string | null][] {
  if (!serving) return [];
  const {
    users,
    outputTokensPerSecond,
    requestsPerSecond,
    answeredRequests,
    failedRequests,
    promptTokens,
    outputTokens,
  } = serving;
  return [
    ["Model", serving.model],
    ["Output", known(outputTokensPerSecond, (rate) => `${tokenRate(rate)} for ${plural(users, "user")}`)],
    ["First token", latency(serving.firstTokenSeconds)],
    ["Between tokens", latency(serving.tokenSeconds)],
    [
      "Requests",
      joined([
        `${answeredRequests} answered`,
        `${failedRequests} failed`,
        known(requestsPerSecond, (rate) => `${formatNumber(rate)} a second`),
        known(
          outputTokens,
          (count) =>
            `${known(promptTokens, (tokens) => `${Math.round(tokens)} tokens in and `) ?? ""}${Math.round(count)} out`,
        ),
      ]),
    ],
    ["Goal", known(serving.search, searchWords)],
  ];
}
