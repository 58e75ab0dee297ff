import { AUTO, numberParam } from "../../core/params.ts";
import type { Measurement } from "../../core/result.ts";
import type { Counted } from "../../core/step.ts";
import type { ServingFigures } from "../../core/workload-figures.ts";
import type { Context, Prepared } from "../workload.ts";
import type { RequestFailure } from "./connection.ts";
import { type Endpoint, isPassing, openEndpoint } from "./endpoint.ts";
import { figuresOf, tokensOf, warningsOf } from "./figures.ts";
import { keyFor } from "./key.ts";
import { Load, type Round } from "./load.ts";
import { meetsGoal, type Search, searchUsers } from "./search.ts";

/** Of the job's time, what a silent server or a search may take, so that it ends with its own reason. */
const SHARE_OF_TIMEOUT = 0.5;
const TRIAL = { rounds: 2, seconds: 2, quickSeconds: 0.5 };
/** Ends the harness's loop. */
const GAVE_UP: Counted[] = [{ against: "the server", checkedValues: 1, wrongValues: 1 }];

const SEARCH_WARNINGS: Record<Search["endedBy"], string | null> = {
  goal: null,
  client: "The search ended where this client became the limit, so the server may take more users.",
  limit: "The search ended at its largest count, so the server may take more users.",
  time: "The search ran out of time, so the server may take more users. Raise --timeout.",
};

/** The first round, in which all the users start at once, is left out. */
async function trial(
  endpoint: Endpoint,
  users: number,
  stallSeconds: number,
  { params, options }: Context,
): Promise<ServingFigures> {
  const load = new Load(endpoint, users, stallSeconds);
  const rounds: Round[] = [{ ...(await load.round()), answers: [], seconds: 0 }];
  const endMs = performance.now() + 1000 * (options.quick ? TRIAL.quickSeconds : TRIAL.seconds);
  while (!load.fatal && (rounds.length <= TRIAL.rounds || performance.now() < endMs)) rounds.push(await load.round());
  rounds[0]?.failures.push(...load.stop(), ...(load.fatal ? [load.fatal] : []));
  if (load.fatal && (users === 1 || !isPassing(load.fatal))) throw load.fatal;
  return figuresOf(rounds, users, numberParam(params, "generate"));
}

export async function prepareLoad(url: URL, context: Context): Promise<Prepared> {
  const { params, deadlineMs } = context;
  const [prompt, generate] = [numberParam(params, "prompt"), numberParam(params, "generate")];
  const spareMs = SHARE_OF_TIMEOUT * (deadlineMs - Date.now());
  const stallSeconds = Math.min(numberParam(params, "stall"), spareMs / 1000);
  const endpoint = await openEndpoint({
    url,
    key: await keyFor(url.origin, process.env),
    model: params.model === undefined ? null : String(params.model),
    promptTokens: prompt,
    outputTokens: generate,
    stallSeconds,
  });
  const goal = { firstTokenSeconds: Number(params.ttft) / 1000, tokenSeconds: Number(params.tpot) / 1000 };
  const found =
    params.users === AUTO
      ? await searchUsers(goal, Date.now() + spareMs, (users) => trial(endpoint, users, stallSeconds, context))
      : null;
  const users = found ? Math.max(1, found.users) : numberParam(params, "users");
  const rounds: Round[] = [];
  let load: Load | undefined;
  let overdue: RequestFailure[] = [];

  /** Failures count from the start, the warm-up's too. */
  function conclude(measured: number): { serving: ServingFigures; failure: RequestFailure | undefined } {
    const early = rounds.slice(0, rounds.length - measured).flatMap(({ failures }) => failures);
    const all = [
      { seconds: 0, busyShare: 0, answers: [], failures: [...early, ...overdue] },
      ...rounds.slice(rounds.length - measured),
    ];
    const serving = { ...figuresOf(all, users, generate), model: endpoint.model, search: found?.search };
    return { serving, failure: load?.fatal ?? all.flatMap(({ failures }) => failures)[0] };
  }

  const mostFailed = (): boolean => {
    const { serving } = conclude(rounds.length);
    return serving.failedRequests >= serving.answeredRequests || serving.outputTokensPerSecond === null;
  };

  return {
    params: { users },
    work: { itemsPerStep: users * generate },
    async step() {
      load ??= new Load(endpoint, users, stallSeconds);
      const round = await load.round();
      rounds.push(round);
      // As if its answers had their full length, so that `compare` goes by tokens a second.
      const seconds = (Math.max(round.seconds, 1e-6) * users * generate) / Math.max(1, tokensOf(round));
      return { seconds, comparisons: load.fatal ? GAVE_UP : undefined };
    },
    async check() {
      if (!load) return [];
      overdue = load.stop();
      endpoint.close();
      return mostFailed() ? GAVE_UP : [];
    },
    whenWrong(): Partial<Measurement> {
      const { serving, failure } = conclude(rounds.length);
      const none = { median: null, p99: null };
      const noSpeed = {
        outputTokensPerSecond: null,
        requestsPerSecond: null,
        firstTokenSeconds: none,
        tokenSeconds: none,
      };
      return {
        status: "failed",
        reason: failure?.message ?? "The server's answers have no tokens. See its log.",
        correctness: null,
        serving: { ...serving, ...noSpeed },
      };
    },
    findings(_, steps) {
      const { serving, failure } = conclude(steps);
      const missed = found && !meetsGoal(serving, goal);
      return {
        serving,
        itemsPerSecond: serving.outputTokensPerSecond,
        warnings: [
          warningsOf(serving, prompt, generate, failure),
          found?.users === 0 ? "Even one user misses the latency goal. Raise ttft or tpot." : [],
          missed && found.users > 0
            ? "Measured for longer, this many users miss the latency goal. Plan for a few fewer."
            : [],
          (found && SEARCH_WARNINGS[found.search.endedBy]) ?? [],
        ].flat(),
      };
    },
  };
}
