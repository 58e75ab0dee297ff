import { openSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { ReadStream } from "node:tty";
import { terminalHasUnicode } from "../../core/ascii.ts";
import { plural } from "../../core/strings.ts";
import { tuneForIdling } from "../../system/v8-flags.ts";
import type { Opened } from "../../ui/open.ts";
import type { Live, Replay } from "../../ui/services.ts";
import { type EarlyReadings, startReadings } from "../early-readings.ts";
import type { Settings } from "../settings.ts";

/** Ink keeps the thread for longer than a healthy driver takes to answer, so it is loaded after the first reading. */
const FIRST_READING_MS = 150;

/** Standard input may be a pipe that holds the replay, with the keys still on the terminal. */
export function findKeyboard({ json }: Settings): ReadStream | null {
  if (!process.stdout.isTTY || json || process.env.TERM === "dumb") return null;
  if (process.stdin.isTTY) return process.stdin;
  try {
    return new ReadStream(openSync("/dev/tty", "r"));
  } catch {
    return null;
  }
}

async function replayOf(path: string): Promise<Replay> {
  const { openRecording } = await import("../../telemetry/replay/open.ts");
  const { replayedPast } = await import("../../record/replayed.ts");
  const recording = await openRecording(path);
  return { kind: "replay", name: basename(path), recording, past: replayedPast(recording) };
}

export async function openFor(keyboard: ReadStream, settings: Settings): Promise<Opened> {
  const { openScreen } = await import("../../ui/open.ts");
  const { ascii, color, mouse, readonly, sampler } = settings;
  return openScreen(keyboard, {
    unicode: !ascii && terminalHasUnicode(process.env),
    color,
    mouse,
    readonly,
    intervalMs: sampler.intervalMs,
  });
}

async function liveAfterFirstReading(settings: Settings, readings: EarlyReadings, opened: Opened): Promise<Live> {
  const first = await Promise.race([readings.first, delay(FIRST_READING_MS)]);
  if (first) opened.preview(first);
  return (await import("../live-services.ts")).liveServices(settings, readings);
}

export async function tui(settings: Settings): Promise<number> {
  const keyboard = findKeyboard(settings);
  if (!keyboard) return (await import("./snapshot.ts")).snapshot(settings);
  const { replay } = settings;
  // A file that cannot be replayed is refused before the screen opens.
  const source = replay === null ? startReadings(settings) : await replayOf(replay);
  const opened = await openFor(keyboard, settings);
  tuneForIdling();
  const services = "first" in source ? await liveAfterFirstReading(settings, source, opened) : source;
  const { startScreen } = await import("../../ui/start.ts");
  const { status, unfinishedJobs } = await startScreen(services, opened);
  if (unfinishedJobs > 0 && !settings.readonly && !settings.quiet) {
    console.error(
      `${plural(unfinishedJobs, "job is", "jobs are")} still queued or running. \`gpubench-tui queue stop all\` stops that.`,
    );
  }
  process.exit(status);
}
