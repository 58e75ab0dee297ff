// The file descriptors above 2 that this process was started with, as by `3<file`, `<(command)`, flock or make.
import { closeSync, readlinkSync } from "node:fs";
import { listIfThere, readIfThere } from "../system/files.ts";

const O_CLOEXEC = 0o2000000;
/** Node marks those up to here as close-on-exec, like its own. Its event loops and their pipes fill the rest of them. */
const LAST_MARKED = 15;

/** Empty without /proc, and for another user's process. */
function targetsOf(pid: number): Map<number, string> {
  const targets = new Map<number, string>();
  try {
    for (const name of listIfThere(`/proc/${pid}/fd`))
      try {
        targets.set(Number(name), readlinkSync(`/proc/${pid}/fd/${name}`));
      } catch {
        // The listing's own is closed by now.
      }
  } catch {
    // The parent may be root's sudo.
  }
  return targets;
}

export function inheritedDescriptors(): number[] {
  const own = [...targetsOf(process.pid)];
  const parents = new Set(targetsOf(process.ppid).values());
  const flagsOf = (fd: number): number =>
    Number.parseInt(/^flags:\s*(\d+)/m.exec(readIfThere(`/proc/self/fdinfo/${fd}`) ?? "")?.[1] ?? "0", 8);
  const hasBothEnds = (pipe: string): boolean =>
    new Set(own.flatMap(([fd, target]) => (target === pipe ? flagsOf(fd) & 1 : []))).size > 1;
  const isNodes = (target: string): boolean =>
    target.startsWith("anon_inode:") || (target.startsWith("pipe:") && hasBothEnds(target) && !parents.has(target));
  return own.flatMap(([fd, target]) =>
    fd > 2 && (!(flagsOf(fd) & O_CLOEXEC) || (fd <= LAST_MARKED && !isNodes(target))) ? fd : [],
  );
}

/** What follows the three standard ones in `spawn`'s stdio, so that each keeps its number. */
export const atOwnNumbers = (descriptors: readonly number[]): (number | "ignore")[] =>
  Array.from({ length: Math.max(2, ...descriptors) - 2 }, (_, at) =>
    descriptors.includes(at + 3) ? at + 3 : "ignore",
  );

/** Once the command has them. A copy of ours would keep a pipe or a lock open after it has let go. */
export function closeAll(descriptors: readonly number[]): void {
  for (const fd of descriptors) closeSync(fd);
}
