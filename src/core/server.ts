// What follows from an inference server's readings alone.
import { UserError } from "./errors.ts";
import type { Gpu, Server, Snapshot } from "./reading.ts";
import { printable } from "./strings.ts";

export const UNKNOWN_SERVER: Readonly<Server> = {
  engine: null,
  url: null,
  pid: null,
  model: null,
  gpuIndexes: [],
  runningRequests: null,
  waitingRequests: null,
  kvCachePercent: null,
  outputTokensPerSecond: null,
  firstTokenSeconds: null,
  tokenSeconds: null,
  preemptionsPerSecond: null,
  problem: null,
};

/** What charts and the recording know it by. It outlasts a restart on the same port. */
export const serverKey = ({ url, pid }: Pick<Server, "url" | "pid">): string => `server ${url ?? pid}`;

export const serversOn = (snapshot: Snapshot | null, { index }: Pick<Gpu, "index">): Server[] =>
  snapshot?.servers?.filter(({ gpuIndexes }) => gpuIndexes.includes(index)) ?? [];

export const isUrl = (text: string): boolean => /^https?:\/\//i.test(text);

/** A URL is stored and shown, so one that may hold a secret is refused, and is not repeated. */
export function serverUrl(text: string): URL {
  const url = isUrl(text) && URL.canParse(text) ? new URL(text) : null;
  if (url ? url.username || url.password || url.search : /[@?]/.test(text))
    throw new UserError(
      "A server's URL is stored, so it may have no user, password or query. `run` takes a key from --api-key-env.",
    );
  if (!url) throw new UserError(printable(`"${text}" is not a server's URL. Write it like http://localhost:8000.`));
  url.hash = "";
  return url;
}

/** Where its own pages are, such as /metrics: without the OpenAI API's path. */
export const serverRoot = (text: string): string => serverUrl(text).href.replace(/(\/v1(\/.*)?|\/metrics|\/)$/, "");
