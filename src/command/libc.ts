// The calls that Node lacks for turning this process into another. Only the launcher loads this.
import { constants } from "node:os";
import koffi from "koffi";
import { listIfThere } from "../system/files.ts";
import { type Limits, limitValue } from "../system/limits.ts";

const PR_SET_CHILD_SUBREAPER = 36;
const F_SETFD = 2;
const FD_CLOEXEC = 1;
const LAST_SIGNAL = 31;

const libc = koffi.load(null);
const call = (signature: string, ...args: unknown[]): number => libc.func(signature)(...args);

/** Strings here hold one byte in each character, so that text which is not UTF-8 passes unchanged. */
const cString = (bytes: string): Buffer => Buffer.from(`${bytes}\0`, "latin1");
const lastError = (): string => Object.entries(constants.errno).find(([, code]) => code === koffi.errno())?.[0] ?? "";

export function adoptOrphans(): void {
  if (process.platform === "linux") call("int prctl(int, long, long, long, long)", PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
}

export const startSession = (): void => void call("int setsid()");
export const changeFolder = (path: string): boolean => call("int chdir(void *)", cString(path)) === 0;

/** Leaves these descriptors open at an exec, and none that came down from the runner's own parent. No signal stays ignored. */
export function undoNodeSetUp(descriptors: readonly number[]): void {
  for (const name of process.platform === "linux" ? listIfThere("/proc/self/fd") : [])
    call("int fcntl(int, int, int)", Number(name), F_SETFD, FD_CLOEXEC);
  for (const descriptor of descriptors) {
    const copy = call("int dup(int)", descriptor);
    call("int dup2(int, int)", copy, descriptor);
    call("int close(int)", copy);
  }
  for (let signal = 1; signal <= LAST_SIGNAL; signal++) call("long signal(int, long)", signal, 0);
}

/** The kernel leaves out those that our cgroup lacks. */
export function setCpus({ cpus }: Limits): void {
  const mask = Buffer.from(cpus.padStart(16 * Math.ceil(cpus.length / 16), "0"), "hex").reverse();
  call("int sched_setaffinity(int, size_t, void *)", 0, mask.length, mask);
}

/**
 * Gives a function that becomes the program at a path, or returns why it cannot. The resource limits are set only then,
 * since Node may not be able to work within them.
 */
export function prepareExec(variables: readonly string[], resources: Limits["resources"] = []) {
  const execve = libc.func("int execve(void *, void **, void **)");
  const [getrlimit, setrlimit] = ["get", "set"].map((verb) => libc.func(`int ${verb}rlimit(int, void *)`));
  const list = (strings: readonly string[]): (Buffer | null)[] => [...strings.map(cString), null];
  const envp = list(variables);
  const limits = resources.map(({ soft, hard }) => BigUint64Array.of(limitValue(soft), limitValue(hard)));
  return (path: string, argv: readonly string[]): string => {
    const [file, args] = [cString(path), list(argv)];
    for (const [resource, wanted] of limits.entries()) {
      if (setrlimit?.(resource, wanted) === 0) continue;
      const now = new BigUint64Array(2);
      getrlimit?.(resource, now);
      const [soft = 0n, hard = 0n] = [wanted[0], now[1]];
      // The hard limit is as high as it can be, and the soft one too if that cannot be as wanted.
      if (setrlimit?.(resource, BigUint64Array.of(soft, hard)) !== 0)
        setrlimit?.(resource, BigUint64Array.of(hard, hard));
    }
    execve(file, args, envp);
    return lastError();
  };
}
