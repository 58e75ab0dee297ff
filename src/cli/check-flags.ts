import type { CheckRequest } from "../core/check.ts";
import { UserError } from "../core/errors.ts";

export interface CheckFlags {
  quick?: boolean;
  device?: string[];
  expectGpus?: number;
  force?: boolean;
  saveBaseline?: boolean;
  rules?: string;
  last?: boolean;
}

/** Null for --last, which starts no check. */
export function checkRequestFrom({ last, ...flags }: CheckFlags): CheckRequest | null {
  const { device: devices, rules: rulesPath, ...rest } = flags;
  if (!last) return { ...rest, devices, rulesPath };
  if (Object.keys(flags).length === 0) return null;
  throw new UserError("--last prints the latest check and starts none. Give it alone.");
}
