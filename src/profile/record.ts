// Records the machine while a command runs, or for a while beside one that is running already.
import { EXIT, UserError } from "../core/errors.ts";
import { larger } from "../core/nullable-math.ts";
import type { Snapshot } from "../core/reading.ts";
import { watchSampler } from "../telemetry/feed.ts";
import { hasLiveProc, readText } from "../telemetry/kernel-files.ts";
import { type LaunchOptions, launch } from "./launch.ts";
import { systemTable } from "./process-table.ts";
import { type PythonProfile, startPySpy } from "./py-spy.ts";
import { startWatch, type Watched } from "./watch.ts";

/** Finer than elsewhere, to show the gaps between a GPU's bursts of work. */
const INTERVAL_MS = 250;
/** How long a running program is watched: some dozens of steps of most training. */
export const WATCH_MS = 10_000;
/** A driver that does not answer must not keep the user's command from starting. */
const FIRST_READING_MS = 10_000;

interface RecordOptions {
  intervalMs?: number;
  pySpy: boolean;
}

type CommandOptions = RecordOptions & Pick<LaunchOptions, "outputToStderr" | "env" | "cannotRun">;

export interface Recorded extends Watched {
  command: string[];
  /** Of a program that was running already, and so has no exit status. */
  pid?: number;
  exitCode: number | null;
  signal: string | null;
  /** Which processes the CPU time is sure to include. */
  cpuCovers: "all" | "waited-for" | "sampled";
  leftRunning: number;
  python: PythonProfile | null;
}

function startReadings(intervalMs: number) {
  const readings = { latest: null as Snapshot | null, onSnapshot(_: Snapshot): void {} };
  const first = new Promise<void>((resolve) => {
    setTimeout(resolve, FIRST_READING_MS).unref();
    readings.onSnapshot = () => resolve();
  });
  const { stop } = watchSampler({ intervalMs, sysroot: "/", diskPath: "/" }, (snapshot) => {
    readings.latest = snapshot;
    readings.onSnapshot(snapshot);
  });
  return Object.assign(readings, { first, stop });
}

export async function record(
  command: string[],
  { intervalMs = INTERVAL_MS, pySpy, ...how }: CommandOptions,
): Promise<Recorded> {
  const readings = startReadings(intervalMs);
  let leftOurGroup = (): boolean => false;
  let ticker: NodeJS.Timeout | undefined;
  try {
    const child = await launch(command, { ...how, after: readings.first, leftOurGroup: () => leftOurGroup() });
    leftOurGroup = () => {
      const table = systemTable();
      return table.row(child.pid)?.groupId !== table.row(child.subreaperPid)?.groupId;
    };
    const watch = startWatch({ rootPid: child.subreaperPid, before: readings.latest });
    const spy = pySpy ? startPySpy({ mayPause: true }) : null;
    readings.onSnapshot = watch.add;
    ticker = setInterval(() => {
      const { alive } = watch.tick();
      spy?.consider(alive);
    }, intervalMs);

    const { collectedCpuSeconds: collected, exitCode, signal, wallSeconds } = await child.ended;
    clearInterval(ticker);
    readings.stop();
    const { last, ...watched } = watch.finish(wallSeconds);
    child.release();
    return {
      command,
      exitCode,
      signal,
      ...watched,
      cpuSeconds: larger(collected === null ? null : collected + last.uncollectedCpuSeconds, watched.cpuSeconds),
      cpuCovers: child.adoptsOrphans ? "all" : collected !== null || hasLiveProc("/") ? "waited-for" : "sampled",
      leftRunning: last.alive.length,
      python: (await spy?.finish()) ?? null,
    };
  } finally {
    clearInterval(ticker);
    readings.stop();
  }
}

function commandOf(pid: number): string[] {
  const table = systemTable();
  if (!table.pids.includes(pid) || (table.row(pid)?.state ?? "Z") === "Z") {
    const fix = "Check the PID with `ps`. In a container, nvidia-smi gives the host's PIDs, which mean nothing inside.";
    throw new UserError(`There is no running process ${pid} that this user can see. ${fix}`, EXIT.badInput);
  }
  const words = readText(`/proc/${pid}/cmdline`)?.replace(/\0+$/, "");
  return words ? words.split("\0") : [table.detail(pid).program || `PID ${pid}`];
}

/** It only looks, until the time is up, the program has ended or `stop` is aborted. */
export async function recordRunning(
  pid: number,
  { intervalMs = INTERVAL_MS, pySpy, durationMs, stop }: RecordOptions & { durationMs: number; stop: AbortSignal },
): Promise<Recorded> {
  const command = commandOf(pid);
  const readings = startReadings(intervalMs);
  const timers: NodeJS.Timeout[] = [];
  try {
    await readings.first;
    const watch = startWatch({ rootPid: pid, attached: true, before: readings.latest });
    const spy = pySpy ? startPySpy({ mayPause: false }) : null;
    readings.onSnapshot = watch.add;
    await new Promise<void>((resolve) => {
      const tick = (): void => {
        const { alive } = watch.tick();
        spy?.consider(alive);
        if (alive.length === 0) resolve();
      };
      timers.push(setInterval(tick, intervalMs), setTimeout(resolve, stop.aborted ? 0 : durationMs));
      stop.addEventListener("abort", () => resolve());
    });
    for (const timer of timers) clearTimeout(timer);
    readings.stop();
    const { last: _, ...watched } = watch.finish();
    const cpuCovers = hasLiveProc("/") ? "waited-for" : "sampled";
    const python = (await spy?.finish()) ?? null;
    return { command, pid, exitCode: null, signal: null, ...watched, cpuCovers, leftRunning: 0, python };
  } finally {
    readings.stop();
  }
}
