import { spawn } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { EXIT, UserError } from "../../core/errors.ts";
import { readonlyRefusal } from "../../core/readonly.ts";
import { known } from "../../core/strings.ts";
import { formatBytes } from "../../core/units.ts";
import { type Candidate, candidates } from "../../record/recorders.ts";
import { recordSettings } from "../../record/settings.ts";
import { RecordStore } from "../../record/store.ts";
import { listIfThere, makePrivateFolder } from "../../system/files.ts";
import { whyLogoutEndsJobs } from "../../system/logind.ts";
import { isRunning } from "../../system/process-group.ts";
import { isAlive } from "../../system/process-identity.ts";
import { programPath } from "../../system/programs.ts";
import { usingStateDir } from "../../system/state-dir.ts";
import { facts, formatTime } from "../../text/facts.ts";
import { Output } from "../output.ts";
import type { Settings } from "../settings.ts";

const START_TIMEOUT_MS = 20_000;
const STOP_TIMEOUT_MS = 5000;
const POLL_MS = 20;
const ROLE_WORDS = {
  screen: "a screen",
  runner: "the runner",
  serve: "`serve`",
  background: "the background recorder",
};

function recorders({ stateDir }: Settings): (Candidate & { awake: boolean })[] {
  return usingStateDir(stateDir, () => candidates(new RecordStore(stateDir).folder));
}

const inBackground = (settings: Settings): Candidate[] =>
  recorders(settings).filter(({ role }) => role === "background");

function requireLive({ replay, readonly }: Settings, doing: string | null): void {
  if (replay !== null) throw new UserError("`record` is about this machine, not a file. Leave out --replay.");
  if (readonly && doing) throw readonlyRefusal(doing);
}

async function end({ pid, identity }: Candidate): Promise<void> {
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    if (isAlive(pid, identity)) process.kill(pid, signal);
    const deadlineMs = performance.now() + STOP_TIMEOUT_MS;
    while (isAlive(pid, identity) && performance.now() < deadlineMs) await delay(POLL_MS);
  }
}

function report(settings: Settings, headline?: string): number {
  const store = new RecordStore(settings.stateDir);
  const all = recorders(settings);
  const writer = all.find(({ awake }) => awake);
  const background = all.find(({ role }) => role === "background");
  const { record, problem } = recordSettings(process.env);
  const sizeOf = (name: string): number => statSync(join(store.folder, name), { throwIfNoEntry: false })?.size ?? 0;
  const bytes = listIfThere(store.folder).reduce((sum, name) => sum + (name.endsWith(".jsonl") ? sizeOf(name) : 0), 0);
  const hookFailure = store
    .eventsIn({ fromMs: Date.parse(background?.startedAt ?? ""), toMs: Date.now() })
    .findLast(({ kind }) => kind === "hook-failed");
  const trouble = writer?.trouble ?? problem;
  const recording = writer !== undefined && !writer.trouble;
  const output = new Output(settings);
  if (settings.json) {
    const listed = all.map(({ pid, role, startedAt, onEvent }) => ({
      pid,
      role,
      startedAt,
      onEvent,
      writing: pid === writer?.pid,
    }));
    output.json({
      recording,
      background: background !== undefined,
      pid: background?.pid ?? null,
      enabled: record,
      problem: trouble,
      path: store.folder,
      bytes,
      recorders: listed,
    });
    return EXIT.done;
  }
  const off = record ? "Nothing is recording. `gpubench-tui record start` begins." : "Recording is turned off.";
  output.line(headline ?? (writer ? (recording ? "Recording." : "Recording fails.") : off));
  output.facts(
    facts([
      ["Written by", known(writer, ({ role, pid }) => `${ROLE_WORDS[role]}, PID ${pid}`)],
      [
        "Background",
        known(background, ({ pid, startedAt }) => `PID ${pid}, since ${formatTime(startedAt)}`) ??
          (writer && "no, so it ends when that does"),
      ],
      ["On an event", [...new Set(all.flatMap(({ onEvent }) => onEvent ?? []))].join("; ")],
      ["Hook", known(hookFailure, ({ time, message }) => `${formatTime(time ?? "")}: ${message}`), "warn"],
      ["Problem", trouble, "bad"],
      ["Files", `${formatBytes(bytes)} in ${store.folder}`],
    ]),
    "  ",
  );
  return EXIT.done;
}

export function status(settings: Settings): number {
  requireLive(settings, null);
  return report(settings);
}

export async function start(settings: Settings): Promise<number> {
  requireLive(settings, "recording");
  const { stateDir, sampler, onEvent } = settings;
  const { record, problem } = recordSettings(process.env);
  if (problem) throw new UserError(`${problem.replace(/\.$/, "")}. Correct that first.`);
  if (!record)
    throw new UserError(
      "Recording is turned off, by `record = false` in the settings or by GPUBENCH_TUI_NO_RECORD. Take that out first.",
    );
  const earlier = inBackground(settings);
  if (earlier[0] && !sampler.servers?.urls.length && (onEvent === null || onEvent === earlier[0].onEvent))
    return report(settings, "It is already recording in the background.");
  usingStateDir(stateDir, () => makePrivateFolder(join(new RecordStore(stateDir).folder, "recorders")));
  const order = { stateDir, sampler, onEvent: onEvent ?? earlier[0]?.onEvent ?? null };
  // In a session of its own, so that a hang-up does not reach it. A hook's relative paths are from this folder.
  const child = spawn(process.execPath, [programPath("recorder"), JSON.stringify(order)], {
    detached: true,
    stdio: "ignore",
  });
  child.on("error", () => {}).unref();
  const deadlineMs = performance.now() + START_TIMEOUT_MS;
  while (!inBackground(settings).some(({ pid }) => pid === child.pid)) {
    if (!isRunning(child) || performance.now() > deadlineMs) {
      child.kill("SIGKILL");
      throw new UserError(
        `The recorder did not start. See that ${stateDir} can be written and its disk has room.`,
        EXIT.failed,
      );
    }
    await delay(POLL_MS);
  }
  // It replaces one with another hook. Of two that were started at once, the first in line stays.
  for (const old of earlier) await end(old);
  for (const extra of inBackground(settings).slice(1)) await end(extra);
  const endsAtLogout = whyLogoutEndsJobs();
  if (endsAtLogout) new Output(settings).warn(endsAtLogout);
  return report(settings, "Recording in the background, until `gpubench-tui record stop` or a restart of the machine.");
}

export async function stop(settings: Settings): Promise<number> {
  requireLive(settings, "stopping the recorder");
  const running = inBackground(settings);
  for (const each of running) await end(each);
  return report(
    settings,
    running.length > 0 ? "The background recorder has stopped." : "No background recorder was running.",
  );
}
