import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { killGroup } from "./process-group.ts";

// A process that is stuck in a driver cannot notice that we died. So a shell beside it waits on a pipe that only we
// hold, and kills the whole process group when that closes, however we ended.
const WATCHDOG = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" 3<&- </dev/null';

export interface Tethered {
  child: ChildProcessWithoutNullStreams;
  /** Kills it and its children, and does not wait: a process inside a driver call may never end. */
  kill(): void;
}

/** Starts a Node program in a session of its own, which cannot outlive this process. `pipeAt` is above 3. */
export function spawnTethered(nodeArgs: readonly string[], pipeAt?: number): Tethered {
  const stdio = Array.from({ length: (pipeAt ?? 2) + 1 }, (_, fd) => (fd < 3 || fd === pipeAt ? "pipe" : "ignore"));
  const args = ["-c", WATCHDOG, "sh", process.execPath, ...nodeArgs];
  const child = spawn("/bin/sh", args, { detached: true, stdio }) as ChildProcessWithoutNullStreams;
  return {
    child,
    kill() {
      killGroup(child);
      // Once the child is reaped, closing its input reaches what is left of the group.
      for (const stream of child.stdio) stream?.destroy();
      child.unref();
    },
  };
}
