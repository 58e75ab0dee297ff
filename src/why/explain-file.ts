// The answer for a log of a job that ran outside the queue, with the recording if the job ran here.

import { statSync } from "node:fs";
import { eventMs } from "../core/event.ts";
import type { Past } from "../core/past.ts";
import { type ProcessSummary, peakOf, type Summary } from "../core/summary.ts";
import { HOUR_MS } from "../core/units.ts";
import type { Answer } from "../core/why.ts";
import { formatTime } from "../text/facts.ts";
import { explainLog, quoted } from "./explain-log.ts";
import { type CardMemory, fullest } from "./gpu-memory.ts";
import { memoryKills } from "./kernel-records.ts";
import { NO_EVIDENCE, pidsIn, withMachineEvidence, XID_BEFORE_END_MS } from "./machine-evidence.ts";
import { readLogFile } from "./read-log.ts";

/** A launcher takes this long to end the other ranks and print its summary. */
const SLACK_MS = 45_000;
const LOOK_BACK_MS = 6 * HOUR_MS;

/** Those that left their GPUs as the log ended, if they are the log's own. A copied log has the time of its copying. */
function processesOf(
  summaries: readonly Summary[],
  endMs: number,
  namedPids: readonly number[],
  scripts: ReadonlySet<string>,
): ProcessSummary[] {
  const lastSeen = new Map(
    summaries.flatMap(({ processes, toMs }) => processes.map((each) => [each.key, { each, toMs }] as const)),
  );
  const recordedToMs = summaries.at(-1)?.toMs ?? 0;
  const ended = [...lastSeen.values()]
    .filter(({ toMs }) => Math.abs(toMs - endMs) <= SLACK_MS && toMs < recordedToMs)
    .map(({ each }) => each);
  const own =
    ended.find(({ pid }) => namedPids.includes(pid)) ??
    ended.find(({ program }) => scripts.has(/[^\s/]+\.py/.exec(program)?.[0] ?? ""));
  return ended.filter(({ program, user }) => program === own?.program && user === own.user);
}

function cardMemory(summaries: readonly Summary[], own: readonly ProcessSummary[]): CardMemory | undefined {
  const keys = new Set(own.map(({ key }) => key));
  const during = summaries.filter(({ processes }) => processes.some(({ key }) => keys.has(key)));
  const indexes = new Set(own.flatMap(({ gpuIndexes }) => gpuIndexes));
  const on = ({ processes, names }: Summary, index: number, isOwn: boolean): (ProcessSummary & { bytes: number })[] =>
    processes
      .filter((each) => each.gpuIndexes.includes(index) && keys.has(each.key) === isOwn)
      // A process's memory is recorded for all its cards together.
      .map((each) => ({
        ...each,
        bytes: (peakOf(each.figures[names.process.indexOf("memoryBytes")]) ?? 0) / each.gpuIndexes.length,
      }))
      .sort((a, b) => b.bytes - a.bytes);
  const total = (list: readonly { bytes: number }[]): number => list.reduce((sum, { bytes }) => sum + bytes, 0);
  const cards = [...indexes].map((index): CardMemory => {
    const [other] = during.slice(-1).flatMap((summary) => on(summary, index, false));
    return {
      index,
      totalBytes: null,
      points: during.map((each) => ({
        atSeconds: each.toMs / 1000,
        ownBytes: total(on(each, index, true)),
        otherBytes: total(on(each, index, false)),
      })),
      neighbour: other ? quoted(`${other.program} (PID ${other.pid})`) : null,
    };
  });
  return fullest(cards);
}

export async function explainFile(path: string, past: Past, sysroot = "/"): Promise<Answer> {
  const log = await readLogFile(path);
  const alone = explainLog(log);
  const stats = path === "-" ? null : statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || alone.cause === "none" || alone.cause === "nan-loss") return alone;
  const endMs = stats.mtimeMs;
  const namedPids = pidsIn(log.errors.clues.map(({ text }) => text));
  const summaries = await past.summaries({ fromMs: endMs - LOOK_BACK_MS, toMs: endMs + 2 * SLACK_MS }, 0);
  const own = processesOf(summaries, endMs, namedPids, log.errors.scripts);
  const pids = [...namedPids, ...own.map(({ pid }) => pid)];
  const kill =
    memoryKills(sysroot)?.findLast(({ pid, atMs }) => pids.includes(pid) && Math.abs(atMs - endMs) <= SLACK_MS) ?? null;
  const events = own.length > 0 ? await past.events({ fromMs: endMs - XID_BEFORE_END_MS, toMs: endMs + SLACK_MS }) : [];
  const startMs = summaries.find(({ processes }) => processes.some(({ key }) => key === own[0]?.key))?.fromMs ?? 0;
  const xids = events.flatMap((event) => {
    const { kind, gpuIndex, subject } = event;
    const isOwn = gpuIndex !== null && own.some(({ gpuIndexes }) => gpuIndexes.includes(gpuIndex));
    return kind === "xid" && isOwn && eventMs(event) >= startMs
      ? { gpuIndex, code: Number(subject), atMs: eventMs(event) }
      : [];
  });
  const answer = withMachineEvidence(explainLog(log, false, cardMemory(summaries, own)), {
    ...NO_EVIDENCE,
    kill,
    xids,
  });
  if (own[0])
    answer.evidence.push(
      quoted(
        `In the recording, ${own[0].program} (PID ${own[0].pid}) left its GPU as this log ended, at ${formatTime(endMs)}.`,
      ),
    );
  return answer;
}
