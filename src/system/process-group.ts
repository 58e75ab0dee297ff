import type { ChildProcess } from "node:child_process";

/** Kills a detached child and its children. False when it has been reaped, after which its number may be another's. */
export function killGroup({ pid, exitCode, signalCode }: ChildProcess): boolean {
  if (pid === undefined || exitCode !== null || signalCode !== null) return false;
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // macOS refuses to signal a group that holds only zombies.
  }
  return true;
}
