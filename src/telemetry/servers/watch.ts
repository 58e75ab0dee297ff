// Keeps servers' readings current. Asking goes on in the background, so a slow server holds up no reading.
import { hostname, networkInterfaces } from "node:os";
import { setTimeout as delay } from "node:timers/promises";
import type { Server } from "../../core/reading.ts";
import { UNKNOWN_SERVER } from "../../core/server.ts";
import { cached } from "../rates.ts";
import type { WatchedServers } from "../source.ts";
import { askServer } from "./ask.ts";
import { everyServer, type FoundServer, serverOfProcess } from "./find.ts";
import { readLooks, type SharedLooks, shareLooks } from "./shared-looks.ts";
import { withLook, withReadings } from "./window.ts";

/** Servers log each request. Ollama has only its models' names to give. */
const PERIOD_MS = { usual: 2000, ollama: 30_000 };
/** Another watcher takes over from one that is this late, which is longer than a look may take. */
const TAKEOVER_MS = 6000;
const SLEEPERS_MS = 30_000;
const SLEEPS = "it is not asked, as that would keep it from its --sleep-idle-seconds";
const ONCE = { gapMs: 1000, timeoutMs: 2500 };

/** Whether a URL that a user gave is that of a server that was found on this machine. */
export function isServerAt(given: string, { url }: Pick<Server, "url">): boolean {
  if (url === null) return false;
  const [theirs, ours] = [new URL(given), new URL(url)];
  if ((theirs.port || "80") !== (ours.port || "80")) return false;
  if (theirs.hostname === ours.hostname) return true;
  const own = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses.map(({ address }) => address));
  const isHere = (each: URL): boolean => ["localhost", "0.0.0.0", "[::1]", hostname(), ...own].includes(each.hostname);
  return isHere(theirs) && isHere(ours);
}

const sleepers = cached(SLEEPERS_MS, () =>
  everyServer("/").flatMap(({ pid, command }) => (command.sleeps && serverOfProcess(pid)) || []),
);

function withNamed(found: readonly FoundServer[], urls: readonly string[]): FoundServer[] {
  const named = urls
    .filter((url) => !found.some((server) => isServerAt(url, server)))
    .map((url) => sleepers(performance.now()).find((each) => isServerAt(url, each)) ?? { ...UNKNOWN_SERVER, url });
  return [...found, ...named];
}

const periodOf = (engine: Server["engine"] | undefined, intervalMs: number): number =>
  Math.max(intervalMs, PERIOD_MS[engine === "ollama" ? "ollama" : "usual"]);

/** Gives a function to call with the servers that each reading finds. It never waits. */
export function watchServers(
  { urls, stateDir }: WatchedServers,
  intervalMs: number,
): (found: readonly FoundServer[]) => Server[] {
  const own = new Map<string, SharedLooks>();
  const asking = new Set<string>();

  function current({ sleeps, ...server }: FoundServer): Server {
    const { url } = server;
    if (url === null) return server;
    if (sleeps) return { ...server, problem: SLEEPS };
    const latest = [readLooks(stateDir, url), own.get(url)].reduce((a, b) =>
      (a?.askedAtMs ?? 0) > (b?.askedAtMs ?? 0) ? a : b,
    );
    const [looks, nowMs] = [latest?.looks ?? [], Date.now()];
    const engine = server.engine ?? looks.at(-1)?.engine ?? null;
    const periodMs = periodOf(engine, intervalMs);
    const waitMs = periodMs + (latest?.askerPid === process.pid ? -Math.min(intervalMs, 1000) / 2 : TAKEOVER_MS);
    const isOld = (atMs = 0, limitMs: number): boolean => Math.abs(nowMs - atMs) >= limitMs;
    const fresh = isOld(looks.at(-1)?.atMs, periodMs + 2 * TAKEOVER_MS) ? [] : looks;
    if (!asking.has(url) && isOld(latest?.askedAtMs, waitMs)) {
      const publish = (kept: SharedLooks["looks"]): void => {
        const shared = { askerPid: process.pid, askedAtMs: nowMs, looks: kept };
        own.set(url, shared);
        shareLooks(stateDir, url, shared);
      };
      asking.add(url);
      publish(fresh);
      void askServer(url, server.engine).then((look) => {
        asking.delete(url);
        // Two that began at once: the later claim stands.
        const claimant = readLooks(stateDir, url);
        if (claimant && claimant.askerPid !== process.pid && claimant.askedAtMs >= nowMs) own.delete(url);
        else publish(withLook(fresh, { ...look, atMs: Date.now() }, periodMs));
      });
    }
    return withReadings(server, fresh);
  }

  return (found) => {
    const servers = withNamed(found, urls);
    for (const url of own.keys()) if (!servers.some((server) => server.url === url)) own.delete(url);
    return servers.map(current);
  };
}

async function readOnce({ sleeps, ...server }: FoundServer, stateDir: string, gapMs: number): Promise<Server> {
  const { url, engine } = server;
  if (url === null) return server;
  if (sleeps) return { ...server, problem: SLEEPS };
  const shared = readLooks(stateDir, url)?.looks ?? [];
  const ageMs = Math.abs(Date.now() - (shared.at(-1)?.atMs ?? 0));
  if (shared.length > 1 && ageMs < PERIOD_MS.usual + ONCE.gapMs) return withReadings(server, shared);
  const look = async (): Promise<SharedLooks["looks"][number]> => ({
    ...(await askServer(url, engine, AbortSignal.timeout(ONCE.timeoutMs))),
    atMs: Date.now(),
  });
  const first = await look();
  if (first.tokens === undefined) return withReadings(server, [first]);
  await delay(gapMs);
  return withReadings(server, withLook([first], await look(), gapMs));
}

/** One reading of each: a watcher's if there is one, and else from two looks that are `gapMs` apart. */
export function readServers(
  found: readonly Server[],
  { urls, stateDir }: WatchedServers,
  gapMs: number = ONCE.gapMs,
): Promise<Server[]> {
  const whole = found.map((server) => ({
    ...server,
    sleeps: server.pid !== null && serverOfProcess(server.pid)?.sleeps,
  }));
  return Promise.all(withNamed(whole, urls).map((server) => readOnce(server, stateDir, gapMs)));
}
