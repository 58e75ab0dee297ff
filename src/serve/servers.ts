import type { Server, Snapshot } from "../core/reading.ts";
import { type Exposition, ratio, type Value } from "./exposition.ts";

const SERVER: readonly [name: string, help: string, read: (server: Server) => Value][] = [
  ["running_requests", "Requests that an inference server is answering.", (server) => server.runningRequests],
  ["waiting_requests", "Requests in its queue.", (server) => server.waitingRequests],
  ["kv_cache_ratio", "The share of its KV cache in use.", (server) => ratio(server.kvCachePercent)],
  ["output_tokens_per_second", "Tokens that it generates.", (server) => server.outputTokensPerSecond],
  ["first_token_seconds", "The mean time to a first token.", (server) => server.firstTokenSeconds],
  ["token_seconds", "The mean time between tokens.", (server) => server.tokenSeconds],
  ["preemptions_per_second", "Requests set back for want of cache.", (server) => server.preemptionsPerSecond],
];

export function addServers(out: Exposition, snapshot: Snapshot | null): void {
  for (const server of snapshot?.stale === false ? (snapshot.servers ?? []) : []) {
    const { engine, url, model } = server;
    for (const [name, help, read] of SERVER) out.add(`server_${name}`, help, read(server), { engine, url, model });
  }
}
