// An inference server's readings, and what limits it, in words.
import type { Server } from "../core/reading.ts";
import { joined, known, plural } from "../core/strings.ts";
import { formatSeconds, formatWhole } from "../core/units.ts";
import { indexRanges } from "./program.ts";

/** A scheduler keeps a few blocks spare, so a cache that turns requests away reads a little under 100%. */
const FULL_CACHE_PERCENT = 90;

const speed = ({ outputTokensPerSecond }: Server): string | null =>
  known(outputTokensPerSecond, (rate) => `${Math.round(rate).toLocaleString("en-US")} tok/s`);
const cache = ({ kvCachePercent }: Server): string | null =>
  known(kvCachePercent, (use) => `KV ${formatWhole(use, "%")}`);

/** For the State column. */
export const servingWords = (server: Server): string =>
  joined(["serving", joined([speed(server), cache(server)])], " ");

export function serverName({ engine, model, url }: Server): string {
  return joined([engine, model?.slice(model.lastIndexOf("/") + 1) || url], " ");
}

export function serverReadings(server: Server): string {
  const { runningRequests, waitingRequests, firstTokenSeconds, tokenSeconds, preemptionsPerSecond, problem } = server;
  const readings = joined([
    speed(server),
    known(runningRequests, (count) => `${count} running`),
    known(waitingRequests, (count) => `${count} waiting`),
    cache(server),
    Boolean(preemptionsPerSecond) && "pre-empting",
    known(firstTokenSeconds, (seconds) => `first token ${formatSeconds(seconds)}`),
    known(tokenSeconds, (seconds) => `${formatSeconds(seconds)} a token`),
  ]);
  return joined([readings, problem], "; ") || "not read yet";
}

export function serverLine(server: Server): string {
  const cards = server.gpuIndexes.length > 0 ? ` on GPU ${indexRanges(server.gpuIndexes)}` : "";
  return `${serverName(server)}${cards}: ${serverReadings(server)}`;
}

export interface ServerLimit {
  limit: "kv-cache" | "queue" | "load" | "unknown";
  message: string;
  evidence: string[];
  advice: string | null;
}

const MORE_CACHE: Partial<Record<NonNullable<Server["engine"]>, string>> = {
  vllm: "--kv-cache-dtype fp8",
  sglang: "--kv-cache-dtype fp8_e5m2",
  "llama.cpp": "a larger --ctx-size",
};
const BATCH_LIMIT: typeof MORE_CACHE = {
  vllm: "--max-num-seqs",
  sglang: "--max-running-requests",
  tgi: "--max-batch-total-tokens",
  "llama.cpp": "--parallel",
};

/** What keeps a server from giving more tokens a second. */
export function serverLimit(server: Server): ServerLimit {
  const { engine, runningRequests: running, waitingRequests: waiting, kvCachePercent, preemptionsPerSecond } = server;
  const answer = (limit: ServerLimit["limit"], message: string, advice: string | null): ServerLimit => ({
    limit,
    message: `It is a ${engine ?? "model"} server, and ${message}`,
    evidence: [serverLine(server)],
    advice,
  });
  const waits = `${plural(waiting ?? 0, "request waits", "requests wait")}`;
  if (preemptionsPerSecond || (waiting && (kvCachePercent ?? 0) >= FULL_CACHE_PERCENT))
    return answer(
      "kv-cache",
      `its KV cache is full: ${preemptionsPerSecond ? "it pre-empts requests, and computes them again" : `${waits} for room`}.`,
      `Make room with ${joined([engine && MORE_CACHE[engine], "quantised weights"])} or more cards, or take fewer users. \`gpubench-tui fit\` sizes each.`,
    );
  if (waiting) {
    const option = engine && BATCH_LIMIT[engine];
    return answer(
      "queue",
      `requests queue: ${waits} while ${running ?? "others"} run${running === 1 ? "s" : ""}.`,
      `${option ? `If the running ones are at its ${option}, raise that. Otherwise a` : "A"}dd a replica, or take fewer users.`,
    );
  }
  if (running === 0 && !server.outputTokensPerSecond) return answer("load", "it is idle: it has no requests.", null);
  if (waiting === 0)
    return answer(
      "load",
      "no request waits, so it has too little load to show its limit.",
      `\`gpubench-tui run ${server.url} --set users=auto\` finds how many users it can take.`,
    );
  return answer("unknown", `what limits it is unknown: ${server.problem ?? "it does not tell its queue"}.`, null);
}
