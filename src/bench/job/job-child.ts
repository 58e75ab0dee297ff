import { type ChildProcess, spawn } from "node:child_process";
import { setTimeout as delay } from "node:timers/promises";
import { killGroup } from "../../system/process-group.ts";
import { programPath } from "../../system/programs.ts";
import { nameScratch, removeScratch, SCRATCH_VARIABLE } from "../../system/scratch.ts";
import { HUGE_PAGES, jobEnv } from "./environment.ts";
import type { FromJob, ToJob } from "./protocol.ts";

/** A process stuck in a driver may ignore even SIGKILL. The queue goes on without it. */
const EXIT_TIMEOUT_MS = 2000;
/** After it has ended, its last words may still be in the pipe. */
const LAST_WORDS_MS = 50;
const RECENT_PIDS = 256;

export interface ChildListener {
  hear(message: FromJob): void;
  printed(text: string): void;
  didNotStart(error: Error): void;
  died(status: number | null, signal: NodeJS.Signals | null): void;
}

/** The latest processes that this runner started. A driver goes on listing one while it frees its memory. */
export const ownPids: number[] = [];

/** A process that runs jobs, one at a time. */
export class JobChild {
  readonly pid: number | null;
  readonly scratch: string = nameScratch();
  /** The job that it is running. */
  listener: ChildListener | null = null;
  private readonly child: ChildProcess;
  private readonly exited: Promise<void>;

  constructor(env: Record<string, string>, hugePages = false) {
    const child = spawn(process.execPath, [programPath("job")], {
      detached: true,
      stdio: ["ignore", "pipe", "pipe", "ipc"],
      env: { ...jobEnv(process.env, env), ...(hugePages && HUGE_PAGES), [SCRATCH_VARIABLE]: this.scratch },
    });
    this.child = child;
    this.pid = child.pid ?? null;
    if (child.pid && ownPids.push(child.pid) > RECENT_PIDS) ownPids.shift();
    for (const stream of [child.stdout, child.stderr])
      stream?.setEncoding("utf8").on("data", (text: string) => this.listener?.printed(text));
    child.on("message", (message: FromJob) => this.listener?.hear(message));
    child.on("error", (error) => this.listener?.didNotStart(error));
    child.on("exit", (status, signal) => setTimeout(() => this.listener?.died(status, signal), LAST_WORDS_MS));
    this.exited = new Promise((resolve) => child.once("exit", () => resolve()));
  }

  get alive(): boolean {
    return this.child.connected;
  }

  send(message: ToJob): void {
    // A process that cannot be reached has died, and its exit says why.
    if (this.alive) this.child.send(message, () => {});
  }

  /** Resolves when it is gone. */
  async kill(): Promise<void> {
    if (killGroup(this.child)) await Promise.race([this.exited, delay(EXIT_TIMEOUT_MS, null, { ref: false })]);
    removeScratch(this.scratch);
  }
}
