import { UserError } from "../../core/errors.ts";
import { dropImpossible } from "../../core/impossible.ts";
import type { Recording } from "../../core/recording.ts";
import { CSV_COMMAND, openCsvLog } from "./csv-log.ts";
import { parseHeader } from "./csv-table.ts";
import { HEAD_BYTES, type LogFile, openLogFile } from "./file.ts";
import { openJsonLog } from "./json-log.ts";
import { type Log, snapshotOf, toolError } from "./log.ts";
import { HOST_PREFIX, requireOneMachine, withoutHostPrefix } from "./machines.ts";
import { openTextLog, startsSmiText } from "./text-log.ts";
import { inTimeOrder, probesOf } from "./time-order.ts";
import { openXmlLog, POWERMETRICS, SMI_XML } from "./xml-log.ts";

const FORMATS =
  "Replay reads the output of `gpubench-tui stream`, `nvidia-smi -q` with or without `-x`, `nvidia-smi --query-gpu=... --format=csv`, `nvidia-smi dmon` and `powermetrics -f plist`. `check --passive` also reads a kernel log and nvidia-bug-report.log.gz.";

/** A line of /dev/kmsg, `dmesg` with any kind of time, or the kernel's in syslog and the journal. */
export const KERNEL_LINE: RegExp =
  /^\s*(\d+,\d+,\d+,[-c+]\S*;|(<\d+>|kern +:\w+ *: )?\S{0,8}\[\s*\+?\d+\.\d{6}[\] ]|\d{4}-\d\d-\d\dT[\d:]{8},\d{6}[+-][\d:]{4,5}\s\D|\[\w{3}\s\w{3}\s+\d+\s[\d:]{8}\s\d{4}\]|Linux version \d)|\skernel:\s|NVRM:\s|SXid\s\(/;

/** What people try that cannot be replayed. The first that matches wins. */
const NEAR_MISSES: readonly (readonly [RegExp, string])[] = [
  [/^\s*$/, `is empty. ${FORMATS}`],
  [/^bplist/, "is a binary plist. Convert it with `plutil -convert xml1`."],
  [/\| NVIDIA-SMI \d|^GPU \d+: .*\(UUID/m, "is nvidia-smi's short text for people. Save `nvidia-smi -q` instead."],
  [/^\*+ (Sampled system activity|GPU usage)/m, "is powermetrics' text for people. Add `-f plist` to the command."],
  [/^\s*<\?xml/, `is XML, but cut short or another program's. ${FORMATS}`],
  [
    /^"?(\d[^,;\n]{0,40}|NVIDIA[^,;\n]{0,60}|Tesla[^,;\n]{0,60}|GPU-[^,;\n]{0,60})[,;\t].*\d/m,
    `has no header of nvidia-smi's, so its columns are unknown. Put the --query-gpu names on its first line, or record with \`${CSV_COMMAND}\`.`,
  ],
];

type Reader = (file: LogFile) => Log;

/** The reader of the format that this line starts. */
export function readerOfLine(line: string): Reader | "processes" | null {
  if (/^\s*\{\s*("|$)/.test(line)) return openJsonLog;
  if (line.includes(`<${SMI_XML.root}`)) return (file) => openXmlLog(file, SMI_XML);
  if (line.includes(`<${POWERMETRICS.root}`)) return (file) => openXmlLog(file, POWERMETRICS);
  if (startsSmiText(line)) return openTextLog;
  const names = parseHeader(line)?.names;
  return names ? (names.includes("pid") ? "processes" : openCsvLog) : null;
}

/** The first line of data decides, so that a prompt or a title may come above it. */
export function readerFor(file: LogFile): Reader {
  const head = file.text(0, HEAD_BYTES);
  let listsProcesses = false;
  for (const [line] of head.matchAll(/[^\r\n]+/g)) {
    const reader = readerOfLine(line) ?? readerOfLine(line.replace(HOST_PREFIX, ""));
    if (reader === "processes") listsProcesses = true;
    else if (reader) return reader;
  }
  if (listsProcesses) {
    throw new UserError(
      `${file.name} lists processes (--query-compute-apps or pmon), not GPU readings. Record with \`${CSV_COMMAND}\`.`,
    );
  }
  if (head.split(/[\r\n]+/).some((line) => KERNEL_LINE.test(line) || line.includes("NVIDIA bug report")))
    throw new UserError(`${file.name} is a kernel log or a bug report. \`check --passive --replay\` judges those.`);
  const error = toolError(head);
  if (error) return () => ({ length: 1, at: () => snapshotOf(null, [], [error]), timeAt: () => null, notices: [] });
  const cause =
    NEAR_MISSES.find(([pattern]) => pattern.test(head))?.[1] ??
    `is not a log of GPU readings. If it is compressed, unpack it; if it is a spreadsheet, save it as CSV. ${FORMATS}`;
  throw new UserError(`${file.name} ${cause}`);
}

/** `file` has no host's name before its lines. `format` is for a file in which other text may come first. */
export function recordingOf(file: LogFile, host: string | null, format?: "text"): Recording {
  const reader = format ? openTextLog : readerFor(file);
  const log = reader(file);
  requireOneMachine(file, log, probesOf(log));
  const { length, at, timeAt, notices } = reader === openCsvLog ? log : inTimeOrder(log);
  const checked = (position: number): number => {
    if (Number.isInteger(position) && position >= 0 && position < length) return position;
    throw new RangeError(`There is no reading ${position} among ${length}.`);
  };
  return {
    length,
    at(position) {
      const snapshot = dropImpossible(at(checked(position)));
      snapshot.host.name ??= log.host ?? host;
      if (position === length - 1) snapshot.notices.push(...notices);
      return snapshot;
    },
    timeAt: (position) => timeAt(checked(position)),
    close: file.close,
  };
}

/** Opens a file or pipe of readings. One that cannot be replayed is a UserError. */
export async function openRecording(path: string): Promise<Recording> {
  let file = await openLogFile(path, readerFor);
  try {
    const prefixed = withoutHostPrefix(file, (line) => readerOfLine(line) !== null);
    file = prefixed.file;
    return recordingOf(file, prefixed.host);
  } catch (error) {
    file.close();
    throw error;
  }
}
