// nvidia-bug-report.log: `nvidia-smi -q`, the kernel's messages of up to three boots, and lspci, among much else.
import type { FaultRecord, LogEvent } from "../../core/fault-record.ts";
import type { Snapshot } from "../../core/reading.ts";
import { joined } from "../../core/strings.ts";
import { LogReader } from "../faults/log-reader.ts";
import { TEXT_HEADER } from "../nvidia/smi-text.ts";
import { type LogFile, MAX_RECORD_BYTES, tooLarge } from "./file.ts";
import { scanLines, textOf } from "./lines.ts";
import { snapshotOf } from "./log.ts";
import { snapshotOfText } from "./text-log.ts";

export const BUG_REPORT: RegExp = /Start of NVIDIA bug report log file/;
const RULE = /^_{40,}$/;
const BOOT: LogEvent = { kind: "boot", address: null, code: null, severity: null, line: "-- Reboot --", count: 1 };

export interface BugReport {
  snapshot: Snapshot;
  log: LogEvent[] | null;
  /** For the cards and ports that they name. */
  readers: LogReader[];
  bus: FaultRecord["bus"];
}

/** A card's own lines of `lspci -nnDvvv`, and the buses behind each bridge. */
class Lspci {
  readonly cards: NonNullable<FaultRecord["bus"]>["cards"] = [];
  readonly reader = new LogReader();
  #address = "";

  add(line: string): void {
    this.#address = /^([\da-f]{4,8}:[\da-f]{2}:[\da-f]{2}\.\d) /.exec(line)?.[1] ?? this.#address;
    const address = this.#address;
    // A card's other functions are its sound, or slices of it for guests.
    const pciId = /^\S+\.0 .*\[03\d\d\]: .*\[(10de:[\da-f]{4})\]/.exec(line)?.[1];
    if (pciId && line.startsWith(address)) this.cards.push({ address, pciId, driver: null, ours: true });
    const [card, driver] = [this.cards.at(-1), /Kernel driver in use: (\S+)/.exec(line)?.[1]];
    if (driver && card?.address === address) card.driver = driver;
    const bus = /Bus: primary=\w+, secondary=(\w+)/.exec(line)?.[1];
    if (bus) this.reader.bridges.set(`${address.split(":")[0]}:${bus}`, address);
  }
}

/** dmesg has all kinds of message, but may have lost its start. The journal has only NVIDIA's, and all of them. */
function thisBoot(dmesg: LogReader | undefined, journal: LogReader | undefined): LogEvent[] {
  const recent = dmesg?.events() ?? [];
  if (!journal || dmesg?.hasBoot) return recent;
  const kept = journal.events();
  const words = ({ line }: LogEvent): string => line.replace(/^.*?(?=NVRM|SXid|$)/, "");
  const known = new Set(kept.map(words).filter(Boolean));
  return [...kept, ...recent.filter((event) => !known.has(words(event)))];
}

export function readBugReport(file: LogFile): BugReport {
  const logs = new Map<string, LogReader>();
  const lspci = new Lspci();
  let [smi, host, ended, afterRule] = ["", null as string | null, false, false];
  let take: ((line: string) => void) | null = null;
  const logNamed = (name: string): ((line: string) => void) => {
    const reader = logs.get(name) ?? new LogReader();
    logs.set(name, reader);
    return (line) => reader.add(line);
  };
  const takeSmi = (line: string): void => {
    smi += `${line}\n`;
    if (smi.length > MAX_RECORD_BYTES) throw tooLarge(file.name);
  };
  let scanning = false;
  scanLines(file, (raw) => {
    const line = textOf(raw);
    const title = line.replace(/\s+/g, " ").trim();
    // A last line with no end may have lost digits.
    if (title === "" || (!raw.ended && take === takeSmi)) return;
    ended ||= title.startsWith("End of NVIDIA bug report");
    host ??= /^uname: \S+ (\S+)/.exec(title)?.[1] ?? null;
    const source = scanning ? /^(journalctl -b -\d|\/\S+):$/.exec(title)?.[1] : undefined;
    if (RULE.test(title)) [take, scanning] = [null, false];
    else if (source) take = logNamed(source);
    else if (/^\S*nvidia-smi\b/.test(title) && (afterRule || take === takeSmi || !take))
      take = smi === "" && /^\S+ (-q|--query)$/.test(title) ? takeSmi : null;
    else if (take) take(line);
    else if (title.startsWith("Scanning kernel log files")) scanning = true;
    else if (afterRule && title === "dmesg:") take = logNamed("dmesg");
    else if (afterRule && /^\S*lspci -\w*D\w*v/.test(title)) take = (each) => lspci.add(each);
    else if (smi === "" && TEXT_HEADER.test(title)) take = takeSmi;
    afterRule = RULE.test(title);
  });

  const journal = (boot: number): LogReader | undefined => logs.get(`journalctl -b -${boot}`);
  const files = [...logs].find(([name, reader]) => name.startsWith("/") && reader.events().length > 0)?.[1];
  const dmesg = logs.get("dmesg");
  // A file of syslog's spans several boots, and is not told apart by them. Its loads of the driver are.
  const earlier = [journal(2), journal(1), !journal(0) && dmesg?.hasBoot ? files : undefined].flatMap((reader) =>
    reader ? [...reader.events(), BOOT] : [],
  );
  const current = thisBoot(dmesg, journal(0) ?? files);
  const hasLog = earlier.length + current.length > 0 || dmesg?.hasBoot;

  const snapshot = smi ? snapshotOfText(smi) : snapshotOf(null, [], []);
  snapshot.host.name = host;
  const lacks = joined([!smi && "nvidia-smi's report", !hasLog && "the kernel's log"], " and ");
  if (lacks || !ended)
    snapshot.notices.push({
      kind: "info",
      code: ended || !lacks ? "incomplete" : "cut-short",
      message: `The bug report ${joined([!ended && "is cut short", lacks && `lacks ${lacks}`], ", and ")}.`,
      fix: "`sudo nvidia-bug-report.sh` makes another, if the machine is still there.",
    });
  return {
    snapshot,
    log: hasLog ? [...earlier, ...current] : null,
    readers: [lspci.reader, ...[journal(0) ?? files, dmesg].flatMap((reader) => reader ?? [])],
    bus: lspci.cards.length > 0 ? { confined: false, cards: lspci.cards } : null,
  };
}
