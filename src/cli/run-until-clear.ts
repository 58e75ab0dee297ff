import { type Rounds, untilClear } from "../bench/until-clear.ts";
import { EXIT } from "../core/errors.ts";
import type { Job } from "../core/job.ts";
import { plural } from "../core/strings.ts";
import { QueueClient } from "../queue/client.ts";
import { ResultStore } from "../results/store.ts";
import { comparisonDocument } from "../text/comparison.ts";
import { exitStatusOf, runAndFollow } from "./follow.ts";
import { Output } from "./output.ts";
import { printCompared, printResult } from "./print-run.ts";
import { beginSummary, summaryLine } from "./run-summary.ts";
import type { Settings } from "./settings.ts";

const ENDINGS: Record<Rounds["endedBy"], string> = {
  clear: "the answer was clear",
  budget: "the time was spent",
  limit: "it had made as many jobs as one run may",
  failure: "a run failed, or nothing could be compared",
  stopped: "it was stopped",
};

export async function runUntilClear(settings: Settings, jobs: readonly Job[], budgetMs: number): Promise<number> {
  const output = new Output(settings);
  const summarize = beginSummary(settings.stateDir);
  const parts = { client: new QueueClient(settings.stateDir), store: new ResultStore(settings.stateDir), output };
  const { results, compared, rounds, endedBy } = await untilClear(jobs, budgetMs, (some) =>
    runAndFollow(some, parts, (result) => result.status === "ok" || settings.json || printResult(output, result)),
  );
  const summary = summarize(results);
  if (settings.json) output.json({ results, sweeps: [], summary, ...comparisonDocument(compared), rounds, endedBy });
  else {
    printCompared(output, compared);
    output.line(`It ended after ${plural(rounds, "round")}, since ${ENDINGS[endedBy]}. ${summaryLine(summary)}`);
  }
  if (endedBy === "stopped") return EXIT.interrupted;
  const status = exitStatusOf(results);
  return status !== EXIT.done || endedBy !== "failure"
    ? status
    : compared.pairs.length > 0
      ? EXIT.failed
      : EXIT.nothingRan;
}
