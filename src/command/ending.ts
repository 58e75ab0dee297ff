// Ends a command's processes, with time to save their work.
import { setTimeout as delay } from "node:timers/promises";
import type { TreeProcess } from "../profile/tree.ts";

const POLL_MS = 50;
/** A process that is stuck in a driver outlasts SIGKILL. The GPU that it holds then shows as in use. */
const KILL_TIMEOUT_MS = 5000;

function signalAll(processes: readonly TreeProcess[], signal: NodeJS.Signals): void {
  for (const { pid } of processes) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended, or is another user's, as under sudo.
    }
  }
}

/** Once for each, since a second SIGTERM cuts many a checkpoint short. One that is suspended must be able to act on it. */
export function terminate(processes: readonly TreeProcess[]): void {
  signalAll(processes, "SIGTERM");
  signalAll(processes, "SIGCONT");
}

/** Resolves when `left` gives none, to whether some had to be killed. */
export async function killAfterGrace(left: () => TreeProcess[], graceMs: number): Promise<boolean> {
  const killAtMs = performance.now() + Math.max(0, graceMs);
  let killed = false;
  for (let all = left(); all.length > 0 && performance.now() < killAtMs + KILL_TIMEOUT_MS; all = left()) {
    killed = performance.now() >= killAtMs;
    if (killed) signalAll(all, "SIGKILL");
    await delay(POLL_MS);
  }
  return killed;
}
