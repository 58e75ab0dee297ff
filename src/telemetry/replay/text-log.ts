// A run of `nvidia-smi -q` reports as text.
import type { Snapshot } from "../../core/reading.ts";
import { lostCard } from "../nvidia/smi-errors.ts";
import { CARD_HEADING, parseSmiText, TEXT_HEADER } from "../nvidia/smi-text.ts";
import type { LogFile } from "./file.ts";
import { endOf, scanLines, textOf } from "./lines.ts";
import { type Log, parseTimeMs, snapshotOf } from "./log.ts";
import { Spans } from "./spans.ts";

/** A card takes 10 KiB, or 100 with its supported clocks. What follows by more than this is something else. */
const MAX_CARD_BYTES = 512 * 1024;

export const startsSmiText = (line: string): boolean => TEXT_HEADER.test(line) || CARD_HEADING.test(line);

export function snapshotOfText(text: string): Snapshot {
  const { time, gpus, notices } = parseSmiText(text);
  if (gpus.length === 0 && !notices.some(({ kind }) => kind !== "info"))
    notices.push({ kind: "no-gpu", message: "The report lists no GPU.", fix: null });
  return snapshotOf(parseTimeMs(time), gpus, notices);
}

export function openTextLog(file: LogFile): Log {
  const spans = new Spans(file);
  let cards = new Set<string>();
  let cardStart = 0;
  /** nvidia-smi lists lost cards above the report that leaves them out. */
  let lostStart: number | null = null;
  scanLines(file, (line) => {
    const text = textOf(line);
    const card = CARD_HEADING.exec(text)?.[1];
    if (lostCard(text)) lostStart ??= line.offset;
    const starts = TEXT_HEADER.test(text) || (card !== undefined && (spans.length === 0 || cards.has(card)));
    if (starts) {
      spans.add(spans.length === 0 && card ? Math.max(0, line.offset - 1024) : (lostStart ?? line.offset), endOf(line));
      [cards, lostStart] = [new Set(), null];
    }
    if (card) cards.add(card);
    if (card || starts) cardStart = line.offset;
    if (spans.length > 0 && line.offset - cardStart < MAX_CARD_BYTES)
      spans.extendLast(endOf(line) + Number(line.ended));
  });
  const at = (position: number): Snapshot => snapshotOfText(spans.text(position));
  // A loop that was stopped leaves part of a report, which would show the other cards as gone.
  const fewer = spans.length > 1 && at(spans.length - 1).gpus.length < at(spans.length - 2).gpus.length;
  const cutShort = fewer && !at(spans.length - 1).notices.some(({ kind }) => kind === "fault");
  const message = "The last report is cut short, and was left out.";
  return {
    length: spans.length - Number(cutShort),
    at,
    timeAt: (position) => parseTimeMs(parseSmiText(spans.text(position, 1024)).time),
    notices: cutShort ? [{ kind: "info", message, fix: null }] : [],
  };
}
