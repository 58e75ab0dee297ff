// One look at a server: what its own pages say now.
import { codeOf, messageOf } from "../../core/errors.ts";
import type { ServerEngine } from "../../core/reading.ts";
import { MIB } from "../../core/units.ts";
import { parseJson } from "../../system/files.ts";
import { type Look, lookAtMetrics, lookAtSlots } from "./metrics.ts";

/** vLLM's metrics are about 50 KiB for each of its engines. */
const MAX_REPLY_MIB = 8;
const TIMEOUT_SECONDS = 5;

const METRICS_OPTION: Partial<Record<ServerEngine, string>> = {
  vllm: "start it without --disable-log-stats",
  sglang: "start it with --enable-metrics",
  "llama.cpp": "start it with --metrics",
};

/** It follows no redirect and uses no proxy, so only this address is contacted. */
async function get(url: string, signal: AbortSignal): Promise<{ status: number; text: string }> {
  const http = await (url.startsWith("https:") ? import("node:https") : import("node:http"));
  const response = await new Promise<import("node:http").IncomingMessage>((resolve, reject) => {
    http.get(url, { agent: false, signal }, resolve).on("error", reject);
  });
  let text = "";
  for await (const piece of response.setEncoding("utf8")) {
    text += piece;
    if (text.length > MAX_REPLY_MIB * MIB) throw new Error(`its reply is over ${MAX_REPLY_MIB} MiB`);
  }
  const { statusCode: status = 0 } = response;
  if (status === 401 || status === 403) throw new Error("it shows its load only with a key");
  if (status === 503) throw new Error("it is not ready yet");
  return { status, text: status === 200 ? text : "" };
}

async function look(url: string, known: ServerEngine | null, signal: AbortSignal): Promise<Look> {
  const json = async (path: string): Promise<unknown> => parseJson((await get(url + path, signal)).text);
  const metrics = known === "ollama" ? null : lookAtMetrics((await get(`${url}/metrics`, signal)).text);
  const engine = metrics?.engine ?? known;
  if (engine === "llama.cpp" || engine === null) {
    const slots = lookAtSlots(await json("/slots"), metrics);
    if (slots) return slots;
  }
  if (metrics) return metrics;
  if (engine === "ollama" || engine === null) {
    const { models } = ((await json("/api/ps")) ?? {}) as { models?: { name?: unknown }[] };
    if (Array.isArray(models))
      return {
        engine: "ollama",
        model: models.map((each) => each?.name).join(", "),
        problem: "Ollama does not tell its load",
      };
  }
  const fix = engine ? METRICS_OPTION[engine] : "check the URL, and that its metrics are on";
  return { engine, problem: `it gives no metrics that we know${fix ? `: ${fix}` : ""}` };
}

/** It never throws: what went wrong is the look's `problem`. */
export async function askServer(url: string, engine: ServerEngine | null, stop?: AbortSignal): Promise<Look> {
  const timeout = AbortSignal.timeout(1000 * TIMEOUT_SECONDS);
  const signal = stop ?? timeout;
  try {
    return await look(url, engine, signal);
  } catch (error) {
    if (signal.aborted) return { engine, problem: "it does not answer in time" };
    return { engine, problem: codeOf(error) === "ECONNREFUSED" ? "it refuses the connection" : messageOf(error) };
  }
}
