// Our own readings: a line each, as `stream` writes them, or indented, as `snapshot --json` and jq do.
import * as z from "zod";
import { UserError } from "../../core/errors.ts";
import { type Snapshot, snapshotSchema } from "../../core/reading.ts";
import { printable } from "../../core/strings.ts";
import type { LogFile } from "./file.ts";
import { endOf, scanLines } from "./lines.ts";
import { damagedSnapshot, type Log, lossNotices, parseTimeMs } from "./log.ts";
import { Spans } from "./spans.ts";

const [OPEN, CLOSE, SPACE, COMMA] = [0x7b, 0x7d, 0x20, 0x2c];
const BOM = [0xef, 0xbb, 0xbf];
const LEADING_TIME = /^\{\s*"schema": ?1,\s*"time": ?"([^"]+)"/;
/** How many records at each end may be unreadable before the file counts as something else. */
const MAX_PROBES = 20;
/** Twice as quick, which counts when a long log is walked. */
const compiledSchema = z.compile(snapshotSchema);

interface Refusal {
  cause: string;
  fix: string;
  /** Set when the record is sound, and we are too old for it. */
  newer?: true;
}

const RECORD_AGAIN = "Record with `gpubench-tui stream > FILE`.";

/** Appending to a recording that was cut short puts a whole record on the end of the broken one. */
const lastStart = (text: string): number => Math.max(0, text.lastIndexOf('{"schema":'));

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return lastStart(text) > 0 ? parseJson(text.slice(lastStart(text))) : undefined;
  }
}

function parseRecord(text: string): Snapshot | Refusal {
  const json = parseJson(text);
  if (typeof json !== "object" || json === null) return { cause: "it is not valid JSON", fix: RECORD_AGAIN };
  const result = compiledSchema.safeParse(json);
  if (result.success) return result.data;
  if ("schema" in json && typeof json.schema === "number" && json.schema > 1) {
    const cause = `it has schema ${json.schema}, from a newer gpubench-tui, and this one reads schema 1`;
    return { cause, fix: "Update gpubench-tui.", newer: true };
  }
  if ("results" in json)
    return { cause: "it holds benchmark results, not readings", fix: "Give it to `gpubench-tui compare`." };
  if (!("schema" in json && "gpus" in json))
    return { cause: "it is JSON, but not a reading of gpubench-tui's", fix: RECORD_AGAIN };
  const [issue] = result.error.issues;
  return { cause: printable(`${issue?.path.join(".")} is wrong (${issue?.message})`), fix: RECORD_AGAIN };
}

function indexRecords(file: LogFile): { spans: Spans; cutShort: boolean; damaged: number } {
  const spans = new Spans(file);
  let open: { start: number; indent: number } | undefined;
  let damaged = 0;
  scanLines(file, (line) => {
    const { bytes } = line;
    let [first, last] = [line.from, line.to - 1];
    if (BOM.every((byte, at) => bytes[first + at] === byte)) first += BOM.length;
    const margin = first;
    while (first < last && (bytes[first] ?? 0) <= SPACE) first++;
    while (last > first && (bytes[last] ?? 0) <= SPACE) last--;
    // `jq -s` makes an array of the records.
    if (last > first && bytes[last] === COMMA && bytes[last - 1] === CLOSE) last--;
    const indent = first - margin;
    if (open && indent > open.indent) return;
    if (bytes[first] === OPEN) {
      if (open) damaged++;
      open = { start: line.offset + first - line.from, indent };
    }
    if (open && bytes[last] === CLOSE && (bytes[first] === OPEN || first === last)) {
      spans.add(open.start, endOf(line) - (line.to - 1 - last));
      open = undefined;
    }
  });
  return { spans, cutShort: open !== undefined, damaged };
}

export function openJsonLog(file: LogFile): Log {
  const index = indexRecords(file);
  const { spans } = index;
  const refuse = ({ cause, fix }: Refusal): UserError =>
    new UserError(`${file.name} cannot be replayed: ${cause}. ${fix}`);
  const refusalAt = (position: number): Refusal | null => {
    const record = parseRecord(spans.text(position));
    if ("cause" in record && record.newer) throw refuse(record);
    return "cause" in record ? record : null;
  };
  if (spans.length === 0) throw refuse({ cause: "it ends before its first reading does", fix: RECORD_AGAIN });

  // The ends are checked now, so that a replay neither starts nor finishes on a record that cannot be read.
  let [first, end] = [0, spans.length];
  const firstRefusal = refusalAt(0);
  while (firstRefusal && refusalAt(first)) if (++first === Math.min(end, MAX_PROBES)) throw refuse(firstRefusal);
  while (spans.length - end < MAX_PROBES && refusalAt(end - 1)) end--;
  const cutAtBrace = !index.cutShort && end < spans.length && parseJson(spans.text(spans.length - 1)) === undefined;

  function at(position: number): Snapshot {
    const record = parseRecord(spans.text(first + position));
    return "cause" in record ? damagedSnapshot(position, record.cause) : record;
  }

  return {
    length: end - first,
    at,
    viaAt: (position) => /"via": ?"([^"]*)"\s*\}$/.exec(spans.text(first + position))?.[1],
    timeAt(position) {
      const text = spans.text(first + position);
      return parseTimeMs(LEADING_TIME.exec(text.slice(lastStart(text)))?.[1] ?? at(position).time);
    },
    notices: lossNotices(index.cutShort || cutAtBrace, index.damaged + first + spans.length - end - Number(cutAtBrace)),
  };
}
