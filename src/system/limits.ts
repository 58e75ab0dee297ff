// What a process hands down to its children besides variables: niceness, cores and resource limits. Linux only.
import { readFileSync } from "node:fs";
import { getPriority } from "node:os";

export interface Limits {
  nice: number;
  /** The affinity mask, in hex. */
  cpus: string;
  /** In the order of their RLIMIT_ numbers. A limit is digits, or `unlimited`. */
  resources: { name: string; soft: string; hard: string }[];
}

const RLIMIT_NOFILE = 7;
const RLIMIT_NICE = 13;
const CAP_SYS_NICE = 23n;
const CAP_SYS_RESOURCE = 24n;

export const limitValue = (text: string): bigint => (text === "unlimited" ? 2n ** 64n - 1n : BigInt(text));

/** With the capabilities that let it raise them. Null where /proc does not tell. */
export function limitsOf(pid: number): (Limits & { capabilities: bigint }) | null {
  try {
    const status = readFileSync(`/proc/${pid}/status`, "utf8");
    const rows = readFileSync(`/proc/${pid}/limits`, "utf8").matchAll(/^Max (.+?) +(\d+|unlimited) +(\d+|unlimited)/gm);
    return {
      nice: getPriority(pid),
      cpus: /^Cpus_allowed:\s*(\S+)/m.exec(status)?.[1]?.replaceAll(",", "") ?? "0",
      resources: [...rows].map(([, name = "", soft = "", hard = ""]) => ({ name, soft, hard })),
      capabilities: BigInt(`0x${/^CapEff:\s*(\w+)/m.exec(status)?.[1] ?? 0}`),
    };
  } catch {
    return null;
  }
}

/** As this process was given them. Node raises its soft limit of open files as it starts, so that one is the parent's. */
export function ownLimits(): Limits | null {
  const own = limitsOf(process.pid);
  if (!own) return null;
  const { nice, cpus, resources } = own;
  const parents = limitsOf(process.ppid)?.resources[RLIMIT_NOFILE];
  // A hard limit that differs was set on the way here, as by `prlimit`, which sets both.
  const inherited = parents !== undefined && parents.hard === resources[RLIMIT_NOFILE]?.hard;
  return { nice, cpus, resources: inherited ? resources.with(RLIMIT_NOFILE, parents) : resources };
}

/** What a child of this process cannot be given, in words. Cores can always be changed. */
export function beyondReach(wanted: Limits | null, pid: number): string[] {
  const parent = limitsOf(pid);
  if (!wanted || !parent) return [];
  const may = (capability: bigint): boolean => ((parent.capabilities >> capability) & 1n) === 1n;
  const lowestNice = Math.min(parent.nice, 20 - Number(limitValue(parent.resources[RLIMIT_NICE]?.soft ?? "0")));
  const lower = wanted.resources.flatMap(({ name, hard }, at) => {
    const has = parent.resources[at]?.hard ?? hard;
    return limitValue(has) < limitValue(hard) ? `a limit on ${name} of ${has}, not ${hard}` : [];
  });
  return [
    ...(wanted.nice < lowestNice && !may(CAP_SYS_NICE) ? [`niceness ${parent.nice}, not ${wanted.nice}`] : []),
    ...(may(CAP_SYS_RESOURCE) ? [] : lower),
  ];
}
