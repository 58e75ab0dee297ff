// `usage` and `events`: what the machine did, and what happened to it.

import { EXIT, UserError } from "../../core/errors.ts";
import { parseMoment } from "../../core/filter.ts";
import { ALL_TIME, type Past, type Period } from "../../core/past.ts";
import { plural } from "../../core/strings.ts";
import { DAY_MS } from "../../core/units.ts";
import { RecordStore } from "../../record/store.ts";
import { SEVERITY_TONE } from "../../text/events.ts";
import { formatTime } from "../../text/facts.ts";
import { coverageWords, NOTHING_RECORDED, usageTables } from "../../text/usage.ts";
import { Output } from "../output.ts";
import type { Settings } from "../settings.ts";

interface PeriodFlags {
  since?: string;
  until?: string;
}

const USUAL_MS = DAY_MS;

/** Ages count back from `nowMs`. */
function periodFrom({ since, until }: PeriodFlags, nowMs: number, usualFromMs?: number): Period {
  const toMs = Math.min(nowMs, until === undefined ? nowMs : parseMoment(until, "until", nowMs));
  const fromMs = since === undefined ? (usualFromMs ?? toMs - USUAL_MS) : parseMoment(since, "since", nowMs);
  if (fromMs > toMs)
    throw new UserError(
      `The period would begin at ${formatTime(fromMs)}, after its end at ${formatTime(toMs)}. Give an earlier --since.`,
    );
  return { fromMs: Math.max(0, fromMs), toMs: Math.max(0, toMs) };
}

interface Opened {
  past: Past;
  /** Null for a file without times. */
  period: Period | null;
  /** What was left out, once the past has been read. */
  warnings(): string[];
}

async function open({ replay, stateDir }: Settings, flags: PeriodFlags): Promise<Opened> {
  if (replay === null) {
    const [past, period] = [new RecordStore(stateDir), periodFrom(flags, Date.now())];
    const warnings = (): string[] =>
      [...past.damaged]
        .slice(0, 1)
        .map(
          (path) =>
            `${plural(past.damaged.size, "file")} of the recording, such as ${path}, could not all be read. The rest is used.`,
        );
    return { past, period, warnings };
  }
  const { openRecording } = await import("../../telemetry/replay/open.ts");
  const { periodOf, replayedPast } = await import("../../record/replayed.ts");
  const recording = await openRecording(replay);
  const own = periodOf(recording);
  if (!own && (flags.since ?? flags.until) !== undefined)
    throw new UserError(`${replay} has no times. Leave out --since and --until.`);
  const warnings = (): string[] =>
    recording
      .at(recording.length - 1)
      .notices.filter(({ kind }) => kind === "info")
      .map(({ message }) => message);
  return { past: replayedPast(recording), period: own && periodFrom(flags, own.toMs, own.fromMs), warnings };
}

export async function usage(settings: Settings, _args: string[], flags: PeriodFlags): Promise<number> {
  const { past, period, warnings } = await open(settings, flags);
  const used = await past.usage(period ?? ALL_TIME);
  const output = new Output(settings);
  for (const warning of warnings()) output.warn(warning);
  if (settings.json) output.json(used);
  else {
    output.line(coverageWords(used));
    if (used.coveredSeconds === 0 && settings.replay === null) output.line(NOTHING_RECORDED);
    else if (used.gpus.length === 0) output.line("No GPU was seen.");
    for (const { headings, rows } of usageTables(used)) {
      output.line();
      output.table(headings, rows);
    }
  }
  return EXIT.done;
}

export async function events(settings: Settings, _args: string[], flags: PeriodFlags): Promise<number> {
  const { past, period, warnings } = await open(settings, flags);
  // A file's first reading may list an Xid error from before it.
  const whole = settings.replay !== null && flags.since === undefined;
  const found = await past.events(period && whole ? { ...period, fromMs: 0 } : (period ?? ALL_TIME));
  const used = period && (await past.usage(period));
  const output = new Output(settings);
  for (const warning of warnings()) output.warn(warning);
  for (const day of period && past instanceof RecordStore ? past.fullDays(period) : [])
    output.warn(`${day} had so many events that its later ones were not all kept.`);
  if (settings.json) {
    const { since = null, until = null, periodSeconds = null, coveredSeconds = null } = used ?? {};
    output.json({ since, until, periodSeconds, coveredSeconds, events: found });
    return EXIT.done;
  }
  if (used) output.line(coverageWords(used));
  if (found.length === 0)
    output.line(used?.coveredSeconds === 0 && settings.replay === null ? NOTHING_RECORDED : "No event.");
  output.facts(
    found.map(({ time, message, severity }) => ({
      label: time === null ? "" : formatTime(time),
      value: message,
      tone: SEVERITY_TONE[severity],
    })),
  );
  return EXIT.done;
}

/** For a screen on another machine, whose charts it fills. */
export async function summaries(settings: Settings, [from, to, step]: string[]): Promise<number> {
  const found = await new RecordStore(settings.stateDir).summaries(
    { fromMs: Number(from), toMs: Number(to) },
    Number(step),
  );
  process.stdout.write(`${JSON.stringify({ schema: 1, summaries: found })}\n`);
  return EXIT.done;
}
