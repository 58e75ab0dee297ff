import { type ChildProcess, spawn } from "node:child_process";
import { HOUR_MS } from "../../core/units.ts";
import { type PowerSample, parsePowerSample } from "./powermetrics-plist.ts";

/**
 * Under sudo it is root's process, which we may not be able to signal. It ends at its next write once we are gone;
 * should it not, it ends after this long. It is started again while we last.
 */
const LIFETIME_MS = HOUR_MS;
const MAX_SAMPLE_CHARS = 1024 * 1024;
const END = "</plist>";

export interface Powermetrics {
  /** Null until the first has come, and again when they have stopped coming. */
  latest(): (PowerSample & { totalJoules: number | null }) | null;
  /** Why it has ended, in its own words or sudo's. Null while it runs. */
  failure(): string | null;
  /** Resolves on the first sample or on failure. */
  started: Promise<void>;
  close(): void;
}

export function startPowermetrics(program: string, intervalMs: number, asRoot: boolean): Powermetrics {
  const everyMs = Math.round(intervalMs);
  const count = Math.max(2, Math.ceil(LIFETIME_MS / everyMs));
  const args = ["--samplers", "gpu_power,thermal", "-f", "plist", "-b", "1", "-i", `${everyMs}`, "-n", `${count}`];
  let last: { sample: PowerSample; atMs: number } | undefined;
  let totalJoules: number | null = null;
  let failure: string | null = null;
  let child: ChildProcess;
  let closed = false;
  let announce: () => void;
  const started = new Promise<void>((resolve) => {
    announce = resolve;
  });

  function run(): void {
    let [pending, complaint, samples] = ["", "", 0];
    // In a session of its own, sudo has no terminal to ask on or to change the settings of.
    child = spawn(asRoot ? program : "sudo", asRoot ? args : ["-n", program, ...args], {
      stdio: ["ignore", "pipe", "pipe"],
      detached: !asRoot,
    });
    // A NUL only comes before the next sample, so waiting for one would lag by an interval.
    child.stdout?.setEncoding("utf8").on("data", (text: string) => {
      const parts = (pending + text).split(END);
      pending = (parts.pop() ?? "").slice(-MAX_SAMPLE_CHARS);
      for (const sample of parts.flatMap((part) => parsePowerSample(part + END) ?? [])) {
        samples++;
        if (sample.gpuJoules !== null) totalJoules = (totalJoules ?? 0) + sample.gpuJoules;
        last = { sample, atMs: performance.now() };
        announce();
      }
    });
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      complaint = (complaint + text).slice(0, 300);
    });
    child.on("error", (error) => {
      complaint = error.message;
    });
    child.on("close", (status, signal) => {
      if (closed) return;
      if (status === 0 && samples >= count) return run();
      const said = complaint || (samples === 0 && !pending.includes("<") ? pending.slice(0, 300) : "");
      failure = said.trim().split("\n")[0] || `it ended with ${signal ?? `status ${status}`}`;
      announce();
    });
  }

  function close(): void {
    closed = true;
    process.off("exit", close);
    child.stdout?.destroy();
    child.stderr?.destroy();
    child.kill();
    child.unref();
  }

  run();
  process.once("exit", close);
  return {
    latest: () =>
      last && !failure && performance.now() - last.atMs < 2 * everyMs + 2000 ? { ...last.sample, totalJoules } : null,
    failure: () => failure,
    started,
    close,
  };
}
