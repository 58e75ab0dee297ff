import { setTimeout as delay } from "node:timers/promises";
import { HostConnection } from "./connection.ts";

const BACKOFF_MS = { first: 1000, most: 60_000 };

export const backoffMs = (failures: number): number => Math.min(BACKOFF_MS.first * 2 ** failures, BACKOFF_MS.most);

/** Holds a link to the host for as long as this process lives, or until `onDown` returns false. */
export async function stayConnected(
  host: string,
  options: readonly string[],
  onUp: (link: HostConnection) => void,
  onDown: (why: string) => boolean,
): Promise<void> {
  for (let failures = 0; ; failures++) {
    const startedMs = performance.now();
    const link = new HostConnection(host, options);
    await link.ready.then(onUp, () => {});
    if (!onDown(await link.ended)) return;
    if (performance.now() - startedMs > BACKOFF_MS.most) failures = 0;
    await delay(backoffMs(failures));
  }
}
