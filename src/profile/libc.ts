// The calls about child processes that Node lacks. Only the subreaper loads this.
import koffi from "koffi";

const PR_SET_CHILD_SUBREAPER = 36;
const RUSAGE_CHILDREN = -1;
/** Linux's values. */
const RLIMIT_NOFILE = 7;
const P_ALL = 0;
const WNOHANG = 1;
const WEXITED = 4;
const WNOWAIT = 0x1000000;
const SI_PID_OFFSET = 16;

const libc = koffi.load(null);

/** Node raises its own soft limit as it starts, which a program that uses select() must not inherit. */
export function limitOpenFiles(soft: bigint): void {
  const limits = new BigUint64Array(2);
  if (libc.func("int getrlimit(int, void *)")(RLIMIT_NOFILE, limits) !== 0) return;
  limits[0] = soft;
  libc.func("int setrlimit(int, void *)")(RLIMIT_NOFILE, limits);
}

/** The user and system time of all descendants that have been waited for. */
export function collectedCpuSeconds(): number | null {
  const usage = Buffer.alloc(256);
  if (libc.func("int getrusage(int, void *)")(RUSAGE_CHILDREN, usage) !== 0) return null;
  const seconds = (at: number): number => Number(usage.readBigInt64LE(at)) + usage.readInt32LE(at + 8) / 1e6;
  return seconds(0) + seconds(16);
}

/**
 * Makes this process the parent of its descendants' orphans, so that their time is added to ours and not to init's.
 * Gives a function that collects those that have ended, or null where the system cannot do this.
 */
export function adoptOrphans(): ((commandPid: number) => void) | null {
  if (process.platform !== "linux") return null;
  if (libc.func("int prctl(int, long, long, long, long)")(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) !== 0) return null;
  const waitid = libc.func("int waitid(int, int, void *, int)");
  const waitpid = libc.func("int waitpid(int, void *, int)");
  return (commandPid) => {
    for (;;) {
      // It looks before it collects, because the command's own status is for Node to take.
      const info = Buffer.alloc(128);
      const pid = waitid(P_ALL, 0, info, WEXITED | WNOHANG | WNOWAIT) === 0 ? info.readInt32LE(SI_PID_OFFSET) : 0;
      if (pid === 0 || pid === commandPid || waitpid(pid, null, WNOHANG) !== pid) return;
    }
  };
}
