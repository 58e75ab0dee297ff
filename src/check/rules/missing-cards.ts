// Cards that the driver could not start or has lost, and so may not list at all.
import type { Finding } from "../../core/check.ts";
import { type FaultRecord, type LogEvent, resetAfter, sinceReset, slotOf } from "../../core/fault-record.ts";
import { finding, note } from "../../core/finding.ts";
import { grouped } from "../../core/pairing.ts";
import type { CardRule, MachineRule } from "../evidence.ts";

const OFF_THE_BUS = 79;
const POWER_CYCLE =
  "Power the machine off and on. If the card is still missing, check its power and seating, or tell the provider.";

export const isAbsence = ({ kind, code }: LogEvent): boolean =>
  kind === "start-failed" || kind === "unsupported" || (kind === "xid" && code === OFF_THE_BUS);

const wordsOf = ({ line }: LogEvent): string =>
  line.replace(/^.*?(NVRM: (GPU \S+: )?|(?=nvidia[: ]))/, "").replace(/[.!]$/, "");

/** For a card that is listed, or that a saved log names. */
export const startFailures: CardRule = ({ gpu }, { record }) => {
  const log = record?.log ?? [];
  const failures = log.filter(({ kind, address }) => kind === "start-failed" && address === slotOf(gpu.pciAddress));
  const current = failures.find((event) => !resetAfter(event, log));
  const [first] = failures;
  if (!first || !gpu.pciAddress) return [];
  const failed = `The driver could not start it (${wordsOf(current ?? first)})`;
  if (!current) return [note("start", `${failed}, before the driver was last loaded.`)];
  return gpu.status === "ok" && gpu.source !== "kernel-log"
    ? [finding("start", "warn", `${failed}, and has since.`, "If programs fail to find it again, tell the provider.")]
    : [finding("start", "fail", `${failed}.`, POWER_CYCLE)];
};

function fromLog(slot: string, events: readonly LogEvent[], bus: FaultRecord["bus"]): Finding {
  const unsupported = events.find(({ kind }) => kind === "unsupported");
  if (unsupported) {
    const advice = "If it is meant for computing, install a driver that supports it.";
    return finding(
      "kernel-log",
      "warn",
      `The driver does not support the GPU at ${slot}: ${wordsOf(unsupported)}.`,
      advice,
    );
  }
  // A shared machine's log has other people's cards too.
  const ours = bus?.cards.find(({ address }) => slotOf(address) === slot)?.ours ?? (bus !== null && !bus.confined);
  const what = events.some(({ kind }) => kind === "xid")
    ? "fell off the bus"
    : `could not be started (${wordsOf(events[0] as LogEvent)})`;
  const message = `A GPU at ${slot}, which is not listed here, ${what}.`;
  return finding(
    "kernel-log",
    ours ? "fail" : "warn",
    message,
    ours ? POWER_CYCLE : "If it should be yours, restart the machine.",
  );
}

export const missingCards: MachineRule = ({ record, check: { before } }) => {
  if (!record) return [];
  const listed = before.gpus.filter(({ vendor }) => vendor === "nvidia");
  const slots = listed.map(({ pciAddress }) => slotOf(pciAddress));
  const absences = sinceReset(record.log ?? []).filter(isAbsence);
  const logged = grouped(
    absences.filter(({ address }) => address !== null && !slots.includes(address)),
    ({ address }) => `${address}`,
  );
  const findings = [...logged].map(([slot, events]) => fromLog(slot, events, record.bus));
  // Older drivers give no address.
  const [unnamed] = absences.every(({ address }) => address === null) ? absences : [];
  if (unnamed) {
    const message = `The driver could not start a GPU (${wordsOf(unnamed)}).`;
    findings.push(finding("kernel-log", listed.length > 0 ? "warn" : "fail", message, POWER_CYCLE));
  }
  // With none listed, the driver's own notice says why. A report that is cut short lacks cards for that reason.
  const comparable = listed.some(({ source }) => source !== "kernel-log") && !slots.includes(null);
  if (!comparable || before.notices.some(({ code }) => code === "cut-short")) return findings;
  for (const { address, pciId, driver, ours } of record.bus?.cards ?? []) {
    const slot = slotOf(address) as string;
    if (!ours || slots.includes(slot) || logged.has(slot)) continue;
    const card = `A GPU at ${address} is on the PCI bus`;
    const alike = listed.some((gpu) => gpu.pciId === pciId);
    findings.push(
      driver === null || driver === "nvidia"
        ? finding(
            "pci-bus",
            driver || alike ? "fail" : "warn",
            `${card}, and the driver does not list it.`,
            POWER_CYCLE,
          )
        : note("pci-bus", `${card}, and is given to ${driver}.`),
    );
  }
  return findings;
};
