// What the kernel's log says of the machine: its switches, ports and network adapters.
import type { Finding } from "../../core/check.ts";
import { countOf, type LogEvent, sinceBoot, sinceReset, slotOf } from "../../core/fault-record.ts";
import { finding, note } from "../../core/finding.ts";
import { plural } from "../../core/strings.ts";
import { repeatKey } from "../../telemetry/faults/messages.ts";
import { explainXid, SEVERITY } from "../../text/xid.ts";
import type { Evidence, MachineRule } from "../evidence.ts";
import { isAbsence } from "./missing-cards.ts";
import { isOnLink } from "./pcie.ts";

const KEPT_LINES = 200;

const READABLE =
  "Run this as root, or allow it with `sudo sysctl kernel.dmesg_restrict=0`. A container needs the host's /dev/kmsg.";

function switches(log: readonly LogEvent[]): Finding[] {
  const errors = log.filter(({ kind }) => kind === "sxid");
  const fatal = sinceReset(log).filter(({ kind, severity }) => kind === "sxid" && severity === "fatal");
  const listed = (events: LogEvent[]): string => [...new Set(events.map(({ code }) => `SXid ${code}`))].join(", ");
  const advice =
    "Reset all GPUs and switches together, or restart the machine. If it comes back, the board needs service.";
  if (fatal.length > 0)
    return [finding("sxid", "fail", `An NVSwitch has had a fatal error: ${listed(fatal)}.`, advice)];
  return errors.length > 0
    ? [note("sxid", `An NVSwitch has had errors that were not fatal, or that a reset has cleared: ${listed(errors)}.`)]
    : [];
}

/** mlx5 often reports 27 W while the machine starts, and works all the same. */
function adapters(log: readonly LogEvent[]): Finding[] {
  const all = log.filter(({ kind }) => kind === "adapter");
  const lasting = all.findLast(({ line }) => !line.includes("(27W)"));
  if (lasting)
    return [
      finding("kernel-log", "warn", `A network adapter lacks power or cooling: ${lasting.line}`, "Tell the provider."),
    ];
  return all.length > 0
    ? [note("kernel-log", "A network adapter found only 27 W on its slot, which is often transient.")]
    : [];
}

/** A saved log may not say which port is above a GPU. */
function unplacedErrors({ record, gpus }: Evidence, log: readonly LogEvent[]): Finding[] {
  const placed = gpus.length > 0 && gpus.every(({ gpu }) => record?.pcieErrors[gpu.pciAddress ?? ""]?.upstream);
  const errors = log.filter(
    (event) =>
      event.kind === "pcie" && event.severity !== "corrected" && !gpus.some(({ gpu }) => isOnLink(event, gpu, record)),
  );
  if (!record?.saved || placed || errors.length === 0) return [];
  const where = [...new Set(errors.map(({ address }) => address))].join(", ");
  const message = `${plural(countOf(errors), "uncorrectable PCIe error")} at ${where}. The log does not say whether a GPU is behind that.`;
  return [finding("pcie-errors", "not-judged", message, "`lspci -tv` shows what is.")];
}

export const kernelLog: MachineRule = (evidence) => {
  const { record, gpus } = evidence;
  if (!record?.saved && !gpus.some(({ gpu }) => gpu.vendor !== "apple")) return [];
  const notJudged = (message: string, advice?: string): Finding[] => [
    finding("kernel-log", "not-judged", message, advice),
  ];
  if (!record || (record.saved && !record.log))
    return notJudged("This file has no kernel log, PCIe error counts or network ports.");
  if (!record.log)
    return notJudged(
      `The kernel log cannot be read (${record.logProblem}), so earlier Xid errors are unknown.`,
      READABLE,
    );
  const log = sinceBoot(record.log);
  const crashes = countOf(log.filter(({ kind }) => kind === "nccl-crash"));
  const findings = [
    ...switches(record.log),
    ...adapters(log),
    ...unplacedErrors(evidence, log),
    ...(crashes > 0 ? [note("kernel-log", `NCCL has crashed in ${plural(crashes, "program")}.`)] : []),
  ];
  if (record.saved && gpus.length === 0)
    return log.some(({ kind }) => kind === "driver-loaded")
      ? [...findings, note("kernel-log", "NVIDIA's driver loaded, and logged no Xid error.")]
      : [...findings, ...notJudged("This log names no NVIDIA GPU, and does not show its driver loading.")];
  return findings.length > 0
    ? findings
    : [finding("kernel-log", "pass", "The kernel log shows no fault of a switch or a network adapter.")];
};

function severityOf(event: LogEvent): number {
  if (event.kind === "xid") return SEVERITY[explainXid(event.code ?? 0, event.line).grade];
  if (event.severity) return SEVERITY[event.severity === "fatal" ? "fail" : "note"];
  return SEVERITY[isAbsence(event) ? "fail" : "warn"];
}

/** A shared machine's log has other people's cards too. Of too many lines, one of each kind is kept, the most serious first. */
export function relevantLines({ record, gpus }: Evidence): string[] {
  const about = (record?.log ?? []).filter((event) => {
    if (event.kind === "pcie") return record?.saved || gpus.some(({ gpu }) => isOnLink(event, gpu, record));
    return event.kind !== "xid" || isAbsence(event) || gpus.some(({ gpu }) => slotOf(gpu.pciAddress) === event.address);
  });
  if (about.every(({ kind }) => kind === "driver-loaded" || kind === "boot")) return [];
  const latest = new Set(new Map(about.map((event) => [repeatKey(event), event])).values());
  const worth = about.map((event) => ({ event, rank: 10 * Number(latest.has(event)) + severityOf(event) }));
  const kept = new Set(
    worth
      .sort((a, b) => a.rank - b.rank)
      .slice(-KEPT_LINES)
      .map(({ event }) => event),
  );
  const omitted = countOf(about) - kept.size;
  const rest = omitted > 0 ? [`(${plural(omitted, "more line")} left out: repeats, and less serious ones)`] : [];
  return [...about.filter((event) => kept.has(event)).map(({ line }) => line), ...rest];
}
