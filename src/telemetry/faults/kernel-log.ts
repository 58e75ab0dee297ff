// The kernel's messages about GPUs, NVSwitches, PCIe and network adapters.
import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { causeOf, codeOf } from "../../core/errors.ts";
import type { FaultRecord, LogEvent } from "../../core/fault-record.ts";
import { MIB } from "../../core/units.ts";

/** The largest ring buffer that Linux can be built with is 32 MiB. */
const MAX_LOG_BYTES = 64 * MIB;
const MAX_LINE_LENGTH = 400;
/** A failing card can repeat itself thousands of times. */
const MAX_REPEATS = 20;
const JOURNAL_PATIENCE_MS = 1500;

const SLOT = String.raw`([\da-f]{4,8}:[\da-f]{2}:[\da-f]{2})`;
const XID = new RegExp(String.raw`NVRM: Xid \((?:PCI:)?${SLOT}(?:\.\d)?\): (\d+)`, "i");
const OFF_THE_BUS = new RegExp(`NVRM: .*?${SLOT}.*?fallen off the bus`, "is");
const SXID = new RegExp(String.raw`SXid \((?:PCI:)?${SLOT}(?:\.\d)?\): (\d+), (Fatal|Non-?fatal)?`, "i");
const PCIE = new RegExp(String.raw`${SLOT}\.\d:.*PCIe Bus Error: severity=(\w+)(?: \(([\w-]+)\))?`, "i");
const ADAPTER = /Detected insufficient power on the PCIe slot|Port module event.*High Temperature/;
const RELEVANT = /NVRM|SXid|PCIe|Port module|libnccl/;

const alwaysFatal = (code: number): boolean =>
  [10_003, 12_020, 22_003, 22_011].includes(code) || (code > 23_000 && code <= 23_017);

function eventOf(text: string): LogEvent | null {
  const line = text.replace(/\s+/g, " ").slice(0, MAX_LINE_LENGTH);
  const event = (kind: LogEvent["kind"], slot?: string, code?: number, severity?: LogEvent["severity"]): LogEvent => {
    const address = slot?.toLowerCase().replace(/^0{4}(?=.{4}:)/, "") ?? null;
    return { kind, address, code: code ?? null, severity: severity ?? null, line };
  };
  const [xid, gone, sxid, pcie] = [XID, OFF_THE_BUS, SXID, PCIE].map((pattern) => pattern.exec(text));
  if (xid) return event("xid", xid[1], Number(xid[2]));
  if (gone) return event("xid", gone[1], 79);
  if (sxid)
    return event(
      "sxid",
      sxid[1],
      Number(sxid[2]),
      /^fatal/i.test(sxid[3] ?? "") || alwaysFatal(Number(sxid[2])) ? "fatal" : "non-fatal",
    );
  if (pcie)
    return event(
      "pcie",
      pcie[1],
      undefined,
      /^correct/i.test(pcie[2] ?? "") ? "corrected" : /^fatal/i.test(pcie[3] ?? "") ? "fatal" : "non-fatal",
    );
  if (/NVRM: loading NVIDIA/.test(text)) return event("driver-loaded");
  if (ADAPTER.test(text)) return event("adapter");
  return /segfault at .* in libnccl/.test(text) ? event("nccl-crash") : null;
}

/** Takes /dev/kmsg's records, or what `dmesg` and `journalctl -k` print. */
function parseKernelLog(text: string): LogEvent[] {
  const messages = text
    // Both print the later lines of one message apart.
    .replace(/\r?\n +(?=NVRM)/g, " ")
    .split(/\r?\n/)
    .filter((line) => RELEVANT.test(line) && !line.startsWith(" "))
    .map((line) =>
      line.replace(/^\d+,\d+,(\d+),[^;]*;/, (_, micros) => `[${(micros / 1e6).toFixed(6)}] `).replaceAll("\\x0a", " "),
    );
  const counts = new Map<string, number>();
  const latestFirst = messages.toReversed().flatMap((message) => {
    const event = eventOf(message);
    const key = `${event?.kind} ${event?.address} ${event?.code} ${event?.severity}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return event && (counts.get(key) ?? 0) <= MAX_REPEATS ? [event] : [];
  });
  return latestFirst.toReversed();
}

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
      timeout: JOURNAL_PATIENCE_MS,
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
  return text === null
    ? { log: null, logProblem: `${path}: ${problem}` }
    : { log: parseKernelLog(text), logProblem: null };
}
