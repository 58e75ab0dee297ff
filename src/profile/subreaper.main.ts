// The command's parent. It starts nothing else, so the time of its children is the command's alone.
import { type ChildProcess, spawn } from "node:child_process";
import { constants } from "node:os";
import { codeOf } from "../core/errors.ts";
import { limitValue } from "../system/limits.ts";
import { atOwnNumbers, closeAll } from "./descriptors.ts";
import { PASSED_SIGNALS, type Start, type SubreaperCommand, type SubreaperEvent } from "./protocol.ts";

/** How long our own copy of a signal may take to arrive. */
const ECHO_MS = 50;

/** Null where koffi has no binary. */
let libc: typeof import("./libc.ts") | null = null;
let collectOrphans: ((commandPid: number) => void) | null = null;
const tell = (news: SubreaperEvent): void => void process.send?.(news, () => {});
let command: ChildProcess | undefined;

function start({ command: [program = "", ...args], descriptors, openFiles }: Start): void {
  const startedMs = performance.now();
  const refuse = (error: unknown): void => tell({ type: "refused", code: codeOf(error) ?? "EINVAL" });
  try {
    if (openFiles) libc?.limitOpenFiles(limitValue(openFiles));
    command = spawn(program, args, { stdio: [0, 1, 2, ...atOwnNumbers(descriptors)] });
    command.on("error", (error) => pid === undefined && refuse(error));
  } catch (error) {
    refuse(error);
  }
  closeAll(descriptors);
  const pid = command?.pid;
  if (pid === undefined) return;
  tell({ type: "started", pid, adoptsOrphans: collectOrphans !== null });
  process.on("SIGCHLD", () => collectOrphans?.(pid));
  command?.once("exit", (status, signal) => {
    const wallSeconds = (performance.now() - startedMs) / 1000;
    collectOrphans?.(pid);
    // From here on, what is left is counted from the process table, so none of it may move to our total.
    process.removeAllListeners("SIGCHLD");
    const exitCode = signal ? 128 + constants.signals[signal] : (status ?? 0);
    tell({ type: "ended", exitCode, signal, wallSeconds, collectedCpuSeconds: libc?.collectedCpuSeconds() ?? null });
  });
}

// A terminal's Ctrl-C goes to the whole process group, and a second copy would cut short the command's clean-up.
// We are in that group, so a signal that we got too has reached the command, and one that we did not get has not.
const heardAtMs = new Map<NodeJS.Signals, number>();
for (const signal of PASSED_SIGNALS) process.on(signal, () => heardAtMs.set(signal, performance.now()));

function pass(signal: NodeJS.Signals, elsewhere: boolean): void {
  setTimeout(() => {
    const heard = performance.now() - (heardAtMs.get(signal) ?? Number.NEGATIVE_INFINITY) < 40 * ECHO_MS;
    heardAtMs.delete(signal);
    if (elsewhere || !heard) command?.kill(signal);
  }, ECHO_MS);
}

process.on("message", (order: SubreaperCommand) =>
  order.type === "start" ? start(order) : pass(order.signal, order.elsewhere),
);
// If `profile` is killed, the user's job is worth more than its report, and goes on.
process.on("disconnect", () => process.exit());

async function main(): Promise<void> {
  libc = await import("./libc.ts").catch(() => null);
  collectOrphans = libc?.adoptOrphans() ?? null;
  tell({ type: "ready" });
}

void main();
