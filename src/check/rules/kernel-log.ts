// Xid and SXid errors, from the driver's events and the kernel's log.
import type { Finding } from "../../core/check.ts";
import { type LogEvent, slotOf } from "../../core/fault-record.ts";
import { finding, note } from "../../core/finding.ts";
import { plural } from "../../core/strings.ts";
import { explainXid } from "../../text/xid.ts";
import type { CardRule, CheckedGpu, Evidence, MachineRule } from "../evidence.ts";

const RECOVERY_CHANGED = 154;
const ROW_MARKED = 63;
/** The driver raises this when any process with work on the GPU is killed, ours too. */
const CLEAN_UP = 45;
const OFF_THE_BUS = 79;
const KEPT_LINES = 200;

const READABLE =
  "Run this as root, or allow it with `sudo sysctl kernel.dmesg_restrict=0`. A container needs the host's /dev/kmsg.";

/** Loading the driver resets every card and switch. */
function sinceDriverLoaded(log: readonly LogEvent[]): LogEvent[] {
  return log.slice(log.findLastIndex(({ kind }) => kind === "driver-loaded") + 1);
}

function cleared(event: LogEvent, { gpu }: CheckedGpu, log: readonly LogEvent[]): boolean {
  if (gpu.status !== "ok") return false;
  const later = log.slice(log.indexOf(event) + 1);
  const change = later.findLast(({ code, address }) => code === RECOVERY_CHANGED && address === event.address);
  if (later.some(({ kind }) => kind === "driver-loaded") || /to 0x0 \(None\)/.test(change?.line ?? "")) return true;
  if (event.code === ROW_MARKED) return (gpu.remappedRows ?? gpu.retiredPages)?.pending === false;
  return gpu.recoveryAction === "none" && explainXid(event.code ?? 0, event.line).grade === "fail";
}

function graded(code: number, when: string, line?: string): Finding {
  const { words, advice, grade, fromProgram } = explainXid(code, line);
  if (grade !== "note") return finding("xid", grade, `${words}, ${when}; none is expected.`, advice);
  return note("xid", `${words}, ${when}. ${fromProgram ? "A program caused it" : "It is no fault"}.`);
}

export const xids: CardRule = (card, { check, record }) => {
  const { gpu } = card;
  if (gpu.vendor !== "nvidia") return [];
  const log = record?.log ?? [];
  const own = log.filter(
    ({ kind, address, code }) => kind === "xid" && address === slotOf(gpu.pciAddress) && code !== CLEAN_UP,
  );
  const isNew = ({ line }: LogEvent): boolean =>
    !check.passive && check.recordBefore?.log?.every((old) => old.line !== line) === true;
  const found = new Map<number, Finding>();
  const add = (code: number, one: Finding): void => {
    if (one.verdict !== "pass" || (found.get(code)?.verdict ?? "pass") === "pass") found.set(code, one);
  };
  for (const { code, time } of gpu.xids ?? []) {
    const watched = check.passive || Date.parse(time) >= Date.parse(check.startedAt);
    if (watched && code !== CLEAN_UP && !own.some((event) => event.code === code && isNew(event)))
      add(code, graded(code, check.passive ? "while it was watched" : "during the check"));
  }
  for (const event of own) {
    const code = event.code ?? 0;
    const old = graded(code, isNew(event) ? "during the check" : "in the kernel log", event.line);
    const gone = !isNew(event) && old.verdict !== "pass" && cleared(event, card, log);
    add(code, gone ? note("xid", `${explainXid(code).words}, in the kernel log. A reset has since cleared it.`) : old);
  }
  if (found.size > 0) return [...found.values()];
  if (record?.log && gpu.pciAddress) return [finding("xid", "pass", "No Xid error in the kernel log.")];
  if (check.passive) return [];
  return [
    gpu.xids
      ? finding("xid", "pass", "No Xid error during the check.")
      : finding("xid", "not-judged", "Xid errors could not be watched."),
  ];
};

function switches(log: readonly LogEvent[]): Finding[] {
  const errors = log.filter(({ kind }) => kind === "sxid");
  const fatal = sinceDriverLoaded(log).filter(({ kind, severity }) => kind === "sxid" && severity === "fatal");
  const listed = (events: LogEvent[]): string => [...new Set(events.map(({ code }) => `SXid ${code}`))].join(", ");
  const advice =
    "Reset all GPUs and switches together, or restart the machine. If it comes back, the board needs service.";
  if (fatal.length > 0)
    return [finding("sxid", "fail", `An NVSwitch has had a fatal error: ${listed(fatal)}.`, advice)];
  return errors.length > 0
    ? [note("sxid", `An NVSwitch has had errors that were not fatal, or that a reset has cleared: ${listed(errors)}.`)]
    : [];
}

export const kernelLog: MachineRule = ({ record, check, gpus }) => {
  if (!gpus.some(({ gpu }) => gpu.vendor !== "apple")) return [];
  if (!record)
    return [
      finding("kernel-log", "not-judged", "A replayed file has no kernel log, PCIe error counts or network ports."),
    ];
  if (!record.log)
    return [
      finding(
        "kernel-log",
        "not-judged",
        `The kernel log cannot be read (${record.logProblem}), so earlier Xid errors are unknown.`,
        READABLE,
      ),
    ];
  const recent = sinceDriverLoaded(record.log);
  const listed = check.before.gpus.map(({ pciAddress }) => slotOf(pciAddress));
  const gone = [
    ...new Set(
      recent.flatMap(({ kind, code, address }) =>
        kind === "xid" && code === OFF_THE_BUS && !listed.includes(address) ? [address] : [],
      ),
    ),
  ];
  const adapter = record.log.findLast(({ kind }) => kind === "adapter");
  const crashes = record.log.filter(({ kind }) => kind === "nccl-crash").length;
  const findings = [
    ...switches(record.log),
    ...gone.map((address) =>
      finding(
        "kernel-log",
        "warn",
        `A GPU at ${address}, which is not listed here, fell off the bus.`,
        "If it should be yours, restart the machine.",
      ),
    ),
    ...(adapter
      ? [
          finding(
            "kernel-log",
            "warn",
            `A network adapter lacks power or cooling: ${adapter.line}`,
            "Tell the provider.",
          ),
        ]
      : []),
    ...(crashes > 0 ? [note("kernel-log", `NCCL has crashed in ${plural(crashes, "program")}.`)] : []),
  ];
  return findings.length > 0
    ? findings
    : [finding("kernel-log", "pass", "The kernel log shows no fault of a switch or a network adapter.")];
};

/** A shared machine's log has other people's cards too. */
export function relevantLines({ record, gpus }: Evidence): string[] {
  const ours = gpus
    .flatMap(({ gpu: { pciAddress } }) => [pciAddress, record?.pcieErrors[pciAddress ?? ""]?.upstream ?? null])
    .map(slotOf);
  const kept = (record?.log ?? []).filter(
    ({ kind, address, code }) => (kind !== "xid" && kind !== "pcie") || code === OFF_THE_BUS || ours.includes(address),
  );
  return kept.some(({ kind }) => kind !== "driver-loaded") ? kept.slice(-KEPT_LINES).map(({ line }) => line) : [];
}
