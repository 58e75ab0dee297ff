// The latest looks at each server, in a file that all of a user's watchers read, so that only one of them asks.
import { createHash } from "node:crypto";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { listIfThere, makePrivateFolder, parseJson, readIfThere, writeWhole } from "../../system/files.ts";
import type { TimedLook } from "./window.ts";

const KEPT_MS = 3600_000;

export interface SharedLooks {
  /** The process that asks. */
  askerPid: number;
  /** When it last began to. */
  askedAtMs: number;
  looks: TimedLook[];
}

const pathOf = (stateDir: string, url: string): string =>
  join(stateDir, "servers", `${createHash("sha256").update(url).digest("hex").slice(0, 16)}.json`);

/** Where the state directory cannot be used, each watcher asks for itself. */
export function readLooks(stateDir: string, url: string): SharedLooks | null {
  try {
    const shared = parseJson(readIfThere(pathOf(stateDir, url))) as SharedLooks | undefined;
    return shared?.looks.every(({ atMs }) => atMs > 0) && shared.askedAtMs > 0 ? shared : null;
  } catch {
    return null;
  }
}

export function shareLooks(stateDir: string, url: string, shared: SharedLooks): void {
  const folder = join(stateDir, "servers");
  try {
    if (shared.looks.length === 0) {
      makePrivateFolder(folder);
      for (const path of listIfThere(folder).map((name) => join(folder, name)))
        if (Date.now() - statSync(path).mtimeMs > KEPT_MS) rmSync(path, { force: true });
    }
    writeWhole(pathOf(stateDir, url), JSON.stringify(shared), { durable: false });
  } catch {
    // As for reading.
  }
}
