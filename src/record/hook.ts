// Runs the user's command for each event. Nothing waits for it.

import { type ChildProcess, spawn } from "node:child_process";
import { hostname } from "node:os";
import { messageOf } from "../core/errors.ts";
import type { MachineEvent } from "../core/event.ts";
import { joined, toJson } from "../core/strings.ts";
import { MINUTE_MS } from "../core/units.ts";
import { killGroup } from "../system/process-group.ts";

const TIME_LIMIT_MS = 10_000;
/** Serious events have this many of their own, so a flood of others never crowds one out. */
const RUNS_A_MINUTE = 20;

export class Hook {
  readonly command: string;
  private readonly onFailure: (event: MachineEvent) => void;
  private readonly running = new Map<ChildProcess, Promise<void>>();
  private readonly startedMs = { serious: [] as number[], others: [] as number[] };
  private readonly reportedMs = { failure: Number.NEGATIVE_INFINITY, flood: Number.NEGATIVE_INFINITY };

  constructor(command: string, onFailure: (event: MachineEvent) => void) {
    this.command = command;
    this.onFailure = onFailure;
  }

  run(event: MachineEvent): void {
    if (event.kind === "hook-failed") return;
    const nowMs = performance.now();
    const started = this.startedMs[event.severity === "serious" ? "serious" : "others"];
    while (nowMs - (started[0] ?? nowMs) > MINUTE_MS) started.shift();
    if (started.length >= RUNS_A_MINUTE) {
      this.report("flood", `was not run for some events: there were over ${RUNS_A_MINUTE} in a minute`);
      return;
    }
    started.push(nowMs);
    try {
      this.start(event);
    } catch (error) {
      this.report("failure", `could not be started: ${messageOf(error)}`);
    }
  }

  /** Resolves when those that are running have ended, which the time limit sees to. */
  async settled(): Promise<void> {
    await Promise.all(this.running.values());
  }

  /** For when this process ends, and the time limit with it. */
  abandon(): void {
    for (const child of this.running.keys()) killGroup(child);
  }

  private start(event: MachineEvent): void {
    // In a session of its own: it cannot write over the screen, and is killed with all that it has started.
    const child = spawn("/bin/sh", ["-c", this.command], { detached: true, stdio: ["pipe", "ignore", "pipe"] });
    let [complaint, late] = ["", false];
    const timer = setTimeout(() => {
      late = killGroup(child);
    }, TIME_LIMIT_MS);
    const ended = new Promise<void>((resolve) => {
      const end = (failure: string | null): void => {
        clearTimeout(timer);
        child.stderr?.destroy();
        if (this.running.delete(child) && failure)
          this.report("failure", joined([failure, complaint.trim().split("\n").at(-1)], ": "));
        resolve();
      };
      child.once("error", (error) => end(`could not be started: ${error.message}`));
      // Not "close", for which a program that it left in the background would keep us waiting. Its last words take a turn.
      child.once("exit", (status, signal) => {
        const failure = late
          ? `was killed after ${TIME_LIMIT_MS / 1000} s`
          : `failed with ${signal ?? `exit status ${status}`}`;
        setImmediate(end, status === 0 ? null : failure);
      });
    });
    this.running.set(child, ended);
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      complaint = (complaint + text).slice(-200);
    });
    child.stdin?.on("error", () => {}).end(`${toJson({ schema: 1, ...event, host: hostname() })}\n`);
  }

  private report(what: "failure" | "flood", words: string): void {
    if (performance.now() - this.reportedMs[what] < MINUTE_MS) return;
    this.reportedMs[what] = performance.now();
    const message = `The --on-event command ${words}`;
    this.onFailure({
      time: new Date().toISOString(),
      kind: "hook-failed",
      severity: "warning",
      gpuIndex: null,
      subject: what,
      message,
    });
  }
}
