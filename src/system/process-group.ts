import type { ChildProcess } from "node:child_process";

export const isRunning = (child: ChildProcess): child is ChildProcess & { pid: number } =>
  child.pid !== undefined && child.exitCode === null && child.signalCode === null;

/** Kills a detached child and its children. False when it has been reaped, after which its number may be another's. */
export function killGroup(child: ChildProcess): boolean {
  if (!isRunning(child)) return false;
  try {
    process.kill(-child.pid, "SIGKILL");
  } catch {
    // macOS refuses to signal a group that holds only zombies.
  }
  return true;
}
