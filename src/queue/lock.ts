// One runner for each queue. The lock is the highest-numbered folder under lock/. Taking it means creating
// the next number, which only one process can do, so even the lock of a dead runner is never removed to be taken.
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { codeOf } from "../core/errors.ts";
import { listIfThere, makePrivateFolder, parseJson, readIfThere, writeWhole } from "../system/files.ts";
import { isAlive, ownIdentity } from "../system/process-identity.ts";
import { SUBMISSION_FORMAT } from "./submission.ts";

const ownerSchema = z.object({ pid: z.number().int().positive(), identity: z.string(), takes: z.number().optional() });

/** `abandoned`: its holder ended without releasing it. */
export type LockState = "free" | "held" | "abandoned";

export interface Lock {
  /** The holder before us crashed, or the machine did. */
  afterCrash: boolean;
  release(): void;
  /** Says that this runner starts no more jobs, so that whoever looks at the queue starts a successor. */
  retire(): void;
}

function numbers(folder: string): number[] {
  return listIfThere(folder)
    .filter((name) => /^\d+$/.test(name))
    .map(Number);
}

const highest = (folder: string): number => Math.max(0, ...numbers(folder));

function stateOf(folder: string, number: number): LockState {
  const read = (): string | null => readIfThere(join(folder, String(number), "owner"));
  const text = read();
  if (text === null) return "free";
  const owner = ownerSchema.safeParse(parseJson(text)).data;
  if (owner && isAlive(owner.pid, owner.identity)) return "held";
  // It may have released the lock and ended since we read.
  return read() === null ? "free" : "abandoned";
}

export function lockState(home: string): LockState {
  const folder = join(home, "lock");
  return stateOf(folder, highest(folder));
}

/** The runner, and whether it would take a job that this version queues. */
export function lockHolder(home: string): { pid: number; takesOurJobs: boolean } | null {
  const folder = join(home, "lock");
  const owner = ownerSchema.safeParse(parseJson(readIfThere(join(folder, String(highest(folder)), "owner")))).data;
  if (!owner || !isAlive(owner.pid, owner.identity)) return null;
  return { pid: owner.pid, takesOurJobs: (owner.takes ?? 0) >= SUBMISSION_FORMAT };
}

/** A runner that waits to take over holds a lock of its own here. */
export const successorHome = (home: string): string => join(home, "successor");

const ownerText = (takes: number): string => JSON.stringify({ pid: process.pid, identity: ownIdentity(), takes });

/** Null when another process holds it. */
export function takeLock(home: string): Lock | null {
  const folder = join(home, "lock");
  const last = highest(folder);
  const before = stateOf(folder, last);
  if (before === "held") return null;
  const ours = join(folder, String(last + 1));
  const side = join(folder, `${process.pid}.part`);
  try {
    makePrivateFolder(side);
    writeWhole(join(side, "owner"), ownerText(SUBMISSION_FORMAT));
    // Renaming onto a folder fails unless that is empty, and a lock's folder never is.
    renameSync(side, ours);
  } catch (error) {
    rmSync(side, { recursive: true, force: true });
    if (codeOf(error) === "ENOTEMPTY" || codeOf(error) === "EEXIST") return null;
    throw error;
  }
  // While we were slow, others may have taken this number and later ones, and cleared this one away.
  if (highest(folder) > last + 1) {
    rmSync(ours, { recursive: true, force: true });
    return null;
  }
  for (const old of numbers(folder).filter((number) => number <= last)) {
    rmSync(join(folder, String(old)), { recursive: true, force: true });
  }
  return {
    afterCrash: before === "abandoned",
    release: () => renameSync(join(ours, "owner"), join(ours, "released")),
    retire: () => writeWhole(join(ours, "owner"), ownerText(0)),
  };
}
