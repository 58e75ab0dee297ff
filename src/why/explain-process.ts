// The answer for a program that is running now.
import { UserError } from "../core/errors.ts";
import type { Gpu } from "../core/reading.ts";
import { type Answer, answerOf } from "../core/why.ts";
import { systemTable } from "../profile/process-table.ts";
import { followTree } from "../profile/tree.ts";
import { watchSampler } from "../telemetry/feed.ts";
import { serverOfProcess } from "../telemetry/servers/find.ts";
import { readServers } from "../telemetry/servers/watch.ts";
import type { SamplerOptions } from "../telemetry/source.ts";
import { serverLimit } from "../text/server.ts";
import { judge } from "./judge.ts";
import { type Observation, observe } from "./observe.ts";
import { launcherOf } from "./processes.ts";

export const WATCH_SECONDS = 5;

/** The cards that these processes compute on. `granted` are those that the queue gave them. */
function ownCards(gpus: readonly Gpu[], pids: readonly number[], granted: readonly string[] = []): Gpu[] {
  return gpus.filter(({ id, processes, status }) => {
    const computing = (processes ?? []).filter(({ kind }) => kind !== "graphics");
    const isOwn = computing.some(({ pid, foreign }) => !foreign && pids.includes(pid));
    // In a container, the driver's PIDs are not ours.
    return status === "ok" && (isOwn || (granted.includes(id) && computing.every(({ foreign }) => foreign)));
  });
}

async function watchProcess(
  pid: number,
  sampler: SamplerOptions,
  seconds: number,
  granted?: readonly string[],
): Promise<Observation> {
  const row = systemTable().row(pid);
  if (!row || row.state === "Z")
    throw new UserError(`There is no process ${pid}. If it has ended, give its log: gpubench-tui why FILE`);
  let gpus: readonly Gpu[] = [];
  const feed = watchSampler({ ...sampler, intervalMs: 500 }, (snapshot) => {
    gpus = snapshot.stale ? [] : snapshot.gpus;
  });
  const seen = await observe(followTree(launcherOf(pid), systemTable, true), {
    seconds,
    cardsOf: (pids) => ownCards(gpus, pids, granted),
  }).finally(feed.stop);
  if (seen.processes.length === 0)
    throw new UserError(`Process ${pid} ended while it was watched. Give its log: gpubench-tui why FILE`);
  return seen;
}

export async function explainProcess(
  pid: number,
  sampler: SamplerOptions,
  seconds: number,
  { granted, ...known }: { granted?: readonly string[] } & Parameters<typeof judge>[1] = {},
): Promise<Answer> {
  const found = serverOfProcess(pid);
  const [seen, [server]] = await Promise.all([
    watchProcess(pid, sampler, seconds, granted),
    found && sampler.servers ? readServers([found], sampler.servers, seconds * 1000) : [],
  ]);
  const answer = judge(seen, known);
  if (!server) return answer;
  // A server that has requests, makes no tokens and does no work is stuck like any other program.
  if (answer.cause === "stuck" && server.runningRequests !== 0 && !server.outputTokensPerSecond) return answer;
  const { limit, ...said } = serverLimit(server);
  return answerOf({ cause: "none", kind: `serving-${limit}`, ...said });
}
