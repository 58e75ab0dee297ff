// What a passive check takes from a file: readings, a kernel log, or both.
import { UserError } from "../../core/errors.ts";
import { type FaultRecord, type LogEvent, slotOf } from "../../core/fault-record.ts";
import { dropImpossible } from "../../core/impossible.ts";
import type { Gpu, Snapshot } from "../../core/reading.ts";
import type { Recording } from "../../core/recording.ts";
import { MIB } from "../../core/units.ts";
import { unknownGpu } from "../../core/unknown.ts";
import { LogReader } from "../faults/log-reader.ts";
import { BUG_REPORT, readBugReport } from "./bug-report.ts";
import { HEAD_BYTES, type LogFile, openLogFile } from "./file.ts";
import { scanLines, textOf } from "./lines.ts";
import { snapshotOf, toolError } from "./log.ts";
import { severalMachines, withoutHostPrefix } from "./machines.ts";
import { KERNEL_LINE, readerFor, readerOfLine, recordingOf } from "./open.ts";
import { startsSmiText } from "./text-log.ts";

/** Of text, after decompression. A bug report of eight GPUs is some tens of megabytes. */
const MAX_TEXT_BYTES = 256 * MIB;
/** Of a long log, its end is judged. */
const JUDGED_READINGS = 120;

export interface SavedEvidence {
  /** In order. There is at least one, which may have no GPU. */
  readings: Snapshot[];
  record: FaultRecord | null;
  /** The cards that only the kernel's log names. */
  logged: Gpu[];
}

const isText = (line: string): boolean => BUG_REPORT.test(line) || KERNEL_LINE.test(line) || startsSmiText(line);

/** The first line of data decides, as for any replay. */
function kindOf(file: LogFile): "bug-report" | "text" | "readings" {
  const head = file.text(0, HEAD_BYTES);
  if (BUG_REPORT.test(head)) return "bug-report";
  for (const [line] of head.matchAll(/[^\r\n]+/g)) {
    if (isText(line)) return "text";
    if (readerOfLine(line)) break;
  }
  readerFor(file);
  return "readings";
}

function lastReadings(recording: Recording): Snapshot[] {
  const first = Math.max(0, recording.length - JUDGED_READINGS);
  return Array.from({ length: recording.length - first }, (_, at) => recording.at(first + at));
}

function withLog(readings: Snapshot[], log: LogEvent[], readers: LogReader[], bus: FaultRecord["bus"]): SavedEvidence {
  const listed = readings.flatMap(({ gpus }) => gpus.map(({ pciAddress }) => slotOf(pciAddress)));
  const uuids = new Map(readers.flatMap(({ cards }) => [...cards]));
  const faulty = log.flatMap(({ kind, address }) => (kind === "xid" || kind === "start-failed" ? (address ?? []) : []));
  const unsupported = log.flatMap(({ kind, address }) => (kind === "unsupported" ? address : []));
  const slots = [...new Set([...faulty, ...(listed.length > 0 ? [] : uuids.keys())])].sort();
  const logged = slots
    .filter((slot) => !listed.includes(slot) && !unsupported.includes(slot))
    .map((slot, at): Gpu => {
      const [pciAddress, uuid] = [`${slot}.0`, uuids.get(slot)];
      const gpu = unknownGpu({ id: uuid ?? pciAddress, index: new Set(listed).size + at, vendor: "nvidia" });
      return { ...gpu, pciAddress, source: "kernel-log" };
    });
  const bridges = new Map(readers.flatMap((reader) => [...reader.bridges]));
  const paths = [...new Set([...listed, ...slots])].map((slot) => {
    const upstream = bridges.get(slot?.replace(/:\w+$/, "") ?? "") ?? null;
    return [`${slot}.0`, { corrected: null, nonFatal: null, fatal: null, upstream }];
  });
  const record = { saved: true, log, logProblem: null, pcieErrors: Object.fromEntries(paths), ports: [], bus };
  return { readings, record, logged };
}

/** People paste `nvidia-smi -q` and `dmesg` into one file, so both are looked for. */
function readText(given: LogFile, host: string | null): SavedEvidence {
  const reader = new LogReader();
  let [hasReport, hasLog, error] = [false, false, ""];
  scanLines(given, (raw) => {
    const line = textOf(raw);
    hasLog ||= KERNEL_LINE.test(line);
    hasReport ||= startsSmiText(line);
    if (/^(Unable to determine|Failed to initialize NVML|NVIDIA-SMI has failed|No devices were)/.test(line))
      error ||= line;
    reader.add(line);
  });
  const log = reader.events();
  if (reader.severalHosts) throw severalMachines(given, reader.severalHosts.join(" and "));
  const notice = toolError(error);
  const readings = hasReport
    ? lastReadings(recordingOf(given, host, "text"))
    : [snapshotOf(null, [], notice ? [notice] : [])];
  for (const reading of readings) reading.host.name ??= reader.host ?? host;
  return hasLog ? withLog(readings, log, [reader], null) : { readings, record: null, logged: [] };
}

/** One that cannot be judged is a UserError. */
export async function readEvidence(path: string): Promise<SavedEvidence> {
  let file = await openLogFile(path, kindOf, MAX_TEXT_BYTES);
  try {
    const prefixed = withoutHostPrefix(file, (line) => isText(line) || readerOfLine(line) !== null);
    file = prefixed.file;
    const kind = kindOf(file);
    if (kind === "readings")
      return { readings: lastReadings(recordingOf(file, prefixed.host)), record: null, logged: [] };
    if (file.read(Buffer.alloc(1), 0, MAX_TEXT_BYTES) > 0)
      throw new UserError(
        `${file.name} is over ${MAX_TEXT_BYTES / MIB} MiB, the limit for text to judge. Give its end.`,
      );
    if (kind === "text") return readText(file, prefixed.host);
    const { snapshot, log, readers, bus } = readBugReport(file);
    const evidence = withLog([dropImpossible(snapshot)], log ?? [], readers, bus);
    return { ...evidence, record: evidence.record && { ...evidence.record, log } };
  } finally {
    file.close();
  }
}
