// What one of the kernel's messages says. NVIDIA's spellings are from the source of its open kernel modules, 595.45.
import type { LogEvent } from "../../core/fault-record.ts";
import { explainXid } from "../../text/xid.ts";

const MAX_LINE_LENGTH = 400;

const SLOT = String.raw`([\da-f]{4,8}:[\da-f]{2}:[\da-f]{2})`;
const pattern = (source: string): RegExp => new RegExp(source.replaceAll("SLOT", SLOT), "i");

/** With MIG, the instance follows the address. */
const XID = pattern(String.raw`NVRM: Xid \((?:PCI:)?SLOT[^)]*\): (\d+)`);
const SXID = pattern(String.raw`SXid \((?:PCI:)?SLOT[^)]*\): (\d+), (Fatal)?`);
const PCIE = pattern(String.raw`SLOT(\.\d):.*PCIe Bus Error: severity=(\w+)(?: \(([\w-]+)\))?`);
const OFF_THE_BUS = pattern("NVRM: .*?SLOT.*?fallen off the bus");
const ANY_SLOT = pattern(String.raw`SLOT\.\d`);

/** The first that matches wins. */
const KINDS: readonly (readonly [LogEvent["kind"], RegExp])[] = [
  ["driver-loaded", /NVRM: loading NVIDIA/],
  ["boot", /(\]|kernel:) Linux version \d|^-- (Boot \w+|Reboot) --/],
  ["unsupported", /NVRM: (The NVIDIA GPU .*not supported by|ignoring the legacy GPU|Ignoring probe for VF)/],
  [
    "start-failed",
    /NVRM: .*(RmInitAdapter|rm_init_adapter|rm_init_private_state\(\)|request_irq\(\)|Device start) failed/,
  ],
  ["start-failed", /NVRM: .*(Failed to map regs|Cannot use this GPU|necessary power cables|requires auto onlining)/],
  ["start-failed", /NVRM: (This PCI I\/O region .* is invalid|The NVIDIA probe routine failed)/],
  ["start-failed", /nvidia: probe of \S+ failed|probe with driver nvidia failed/],
  ["adapter", /Detected insufficient power on the PCIe slot|Port module event.*High Temperature/],
  ["nccl-crash", /segfault at .* in libnccl/],
];

/** Quick to test, and true of every line that is read. */
export const RELEVANT: RegExp = /NVRM|nvidia|SXid|PCI|Port.module|libnccl|Linux.version|-- (Boot|Reboot)/;

/** The driver probes its cards before it says that it is loading. */
export const AT_PROBE: RegExp =
  /The NVIDIA GPU|PCI I\/O region|probe|legacy GPU|rm_init_private_state|Device start failed/;

/** The later lines of messages that have several. */
export const CONTINUED: RegExp = /NVRM: ((?:\(PCI ID|installed in th|fallen off the bus and|BAR\d is|requires auto).*)/;

const alwaysFatal = (code: number): boolean =>
  [10_003, 12_020, 22_003, 22_011].includes(code) || (code > 23_000 && code <= 23_017);

export const slotIn = (text: string | undefined): string | null =>
  text?.toLowerCase().replace(/^0{4}(?=.{4}:)/, "") ?? null;

export function eventOf(text: string): LogEvent | null {
  const line = text.slice(0, MAX_LINE_LENGTH);
  const event = (kind: LogEvent["kind"], slot?: string, more: Partial<LogEvent> = {}): LogEvent => ({
    ...{ kind, address: slotIn(slot), code: null, severity: null, line, count: 1 },
    ...more,
  });
  const xid = XID.exec(line);
  if (xid) return event("xid", xid[1], { code: Number(xid[2]) });
  const gone = OFF_THE_BUS.exec(line);
  if (gone) return event("xid", gone[1], { code: 79 });
  const sxid = SXID.exec(line);
  if (sxid) {
    const code = Number(sxid[2]);
    return event("sxid", sxid[1], { code, severity: sxid[3] || alwaysFatal(code) ? "fatal" : "non-fatal" });
  }
  const [, slot, part, severity = "", fatal = ""] = PCIE.exec(line) ?? [];
  if (slot)
    return event("pcie", slot + part, {
      severity: /^correct/i.test(severity) ? "corrected" : /^fatal/i.test(fatal) ? "fatal" : "non-fatal",
    });
  const kind = KINDS.find(([, words]) => words.test(line))?.[0];
  return kind ? event(kind, ANY_SLOT.exec(line)?.[1]) : null;
}

/** The Xid that made the driver clean up, which newer drivers name in each Xid 45. */
export const causeIn = (line: string): number | null => Number(/caused by previous Xid (\d+)/.exec(line)?.[1]) || null;

/** Equal for events that say the same, so that repeats of one cannot push out another. */
export function repeatKey({ kind, address, code, severity, line }: LogEvent): string {
  const detail = kind === "xid" ? [explainXid(code ?? 0, line).grade, causeIn(line)] : /\(\d+W\)/.exec(line);
  return `${kind} ${address} ${code} ${severity} ${detail}`;
}
