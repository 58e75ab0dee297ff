// The running kernel's log.
import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { causeOf, codeOf } from "../../core/errors.ts";
import type { FaultRecord } from "../../core/fault-record.ts";
import { MIB } from "../../core/units.ts";
import { LogReader } from "./log-reader.ts";

/** The largest ring buffer that Linux can be built with is 32 MiB. */
const MAX_LOG_BYTES = 64 * MIB;
const JOURNAL_TIMEOUT_MS = 1500;

/** Each read gives one record, and EAGAIN after the last. */
export function readKmsg(path: string): string {
  const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const buffer = Buffer.alloc(16_384);
  let text = "";
  try {
    for (let size = 1; size > 0 && text.length < MAX_LOG_BYTES; ) {
      try {
        size = readSync(file, buffer);
        text += buffer.toString("latin1", 0, size);
      } catch (error) {
        if (codeOf(error) === "EAGAIN") break;
        // A record was overwritten while we read, and the next read goes on with the oldest that is left.
        if (codeOf(error) !== "EPIPE") throw error;
      }
    }
    return text;
  } finally {
    closeSync(file);
  }
}

/** Members of `adm` may read the journal where they may not read the log itself. Others get nothing, and no error. */
export function readJournal(): string | null {
  try {
    const options = {
      timeout: JOURNAL_TIMEOUT_MS,
      maxBuffer: MAX_LOG_BYTES,
      encoding: "utf8",
      stdio: "pipe",
    } as const;
    return (
      execFileSync("journalctl", ["--dmesg", "--boot", "--quiet", "--output=short-monotonic"], options).trim() || null
    );
  } catch {
    return null;
  }
}

export function readKernelLog(sysroot: string): Pick<FaultRecord, "log" | "logProblem"> {
  const path = join(sysroot, "dev/kmsg");
  let problem = "it is empty";
  let text: string | null = null;
  try {
    text = readKmsg(path) || null;
  } catch (error) {
    problem = causeOf(error);
  }
  if (sysroot === "/") text ??= readJournal();
  if (text === null) return { log: null, logProblem: `${path}: ${problem}` };
  const reader = new LogReader();
  for (const line of text.split(/[\r\n]+/)) reader.add(line);
  return { log: reader.events(), logProblem: null };
}
