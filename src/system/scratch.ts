// Temporary folders of a job. It may be killed at any moment, so they lie in one that its runner names and removes.
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { makePrivateFolder } from "./files.ts";

export const SCRATCH_VARIABLE = "GPUBENCH_TUI_SCRATCH";

const SCRATCH_NAME = /^gpubench-tui-job-[0-9a-f-]{36}$/;

/** It is made only when it is first needed. */
export function nameScratch(): string {
  return join(tmpdir(), `gpubench-tui-job-${randomUUID()}`);
}

/** A new, empty folder. */
export function scratchFolder(purpose: string): string {
  const parent = process.env[SCRATCH_VARIABLE];
  if (parent) makePrivateFolder(parent);
  return mkdtempSync(join(parent || tmpdir(), `gpubench-tui-${purpose}-`));
}

/** The path may come from a file, so only a folder that `nameScratch` could have named is removed. */
export function removeScratch(path: string | undefined): void {
  try {
    if (path && SCRATCH_NAME.test(basename(path))) rmSync(path, { recursive: true, force: true });
  } catch {
    // The result matters more than a folder that is left.
  }
}
