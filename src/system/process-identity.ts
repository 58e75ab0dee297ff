import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { processStat } from "./process-stat.ts";

function fromProc(pid: number): string | null {
  const stat = processStat(pid);
  if (!stat || stat.zombie) return null;
  try {
    return `proc ${readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()} ${stat.startTicks}`;
  } catch {
    return null;
  }
}

const UNVERIFIED = "pid";

function fromPs(pid: number): string | null {
  const env = { PATH: "/bin:/usr/bin", LC_ALL: "C", TZ: "UTC" };
  const { stdout } = spawnSync("ps", ["-o", "stat=", "-o", "lstart=", "-p", String(pid)], { encoding: "utf8", env });
  const [, state, started] = /^\s*(\S+)\s+(.+)/.exec(stdout ?? "") ?? [];
  return started === undefined || state?.startsWith("Z") ? null : `ps ${started.trim()}`;
}

/** Text that tells this process from any other that has had its PID, in this boot or another. */
export function ownIdentity(): string {
  return identityOf(process.pid);
}

export function identityOf(pid: number): string {
  return fromProc(pid) ?? fromPs(pid) ?? UNVERIFIED;
}

/** Asking `ps` starts a process, so a yes is trusted for a while. No PID is reused that quickly. */
const PS_TRUST_MS = 2000;
let confirmed = { key: "", atMs: 0 };

export function isAlive(pid: number, identity: string): boolean {
  if (identity.startsWith("proc ") && existsSync("/proc/self/stat")) return fromProc(pid) === identity;
  try {
    process.kill(pid, 0);
  } catch {
    return false;
  }
  if (!identity.startsWith("ps ")) return true;
  const key = `${pid} ${identity}`;
  if (confirmed.key === key && performance.now() - confirmed.atMs < PS_TRUST_MS) return true;
  if (fromPs(pid) !== identity) return false;
  confirmed = { key, atMs: performance.now() };
  return true;
}
