// Ends a command's whole tree, with time to save its work.
import { setTimeout as delay } from "node:timers/promises";
import type { Started } from "../profile/record.ts";

const POLL_MS = 50;
/** A process that is stuck in a driver outlasts SIGKILL. The GPU that it holds then shows as in use. */
const KILL_PATIENCE_MS = 5000;

export function signalQuietly(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended, or is another user's, as under sudo.
  }
}

/** Once for each process, since a second SIGTERM cuts many a checkpoint short. Some, such as torchrun's, leave the group. */
function signalTree({ pid, look }: Started, signal: NodeJS.Signals): void {
  const members = look().alive;
  if (members.some(({ groupId }) => groupId === pid)) signalQuietly(-pid, signal);
  for (const member of members) if (member.groupId !== pid) signalQuietly(member.pid, signal);
}

/** Resolves when none is left, to whether some had to be killed. */
export async function endTree(command: Started, graceSeconds: number): Promise<boolean> {
  signalTree(command, "SIGTERM");
  signalTree(command, "SIGCONT");
  const killAtMs = performance.now() + 1000 * graceSeconds;
  let killed = false;
  while (command.look().alive.length > 0 && performance.now() < killAtMs + KILL_PATIENCE_MS) {
    killed = performance.now() >= killAtMs;
    if (killed) signalTree(command, "SIGKILL");
    await delay(POLL_MS);
  }
  return killed;
}
