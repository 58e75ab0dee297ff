// Runs the user's command under the subreaper, with our terminal, input and signals.
import { spawn } from "node:child_process";
import { EXIT, UserError } from "../core/errors.ts";
import { programPath } from "../system/programs.ts";
import {
  type CommandExit,
  PASSED_SIGNALS,
  type SubreaperCommand,
  type SubreaperEvent,
  type Surroundings,
} from "./protocol.ts";

const NOT_FOUND = 127;
const NOT_EXECUTABLE = 126;

export interface Launched {
  subreaperPid: number;
  pid: number;
  adoptsOrphans: boolean;
  ended: Promise<CommandExit>;
  /** Lets go of whatever the command left running. */
  release(): void;
}

export interface LaunchOptions {
  /** Keeps our stdout for JSON. */
  outputToStderr: boolean;
  env?: NodeJS.ProcessEnv;
  /** The command starts once this has resolved. */
  after: Promise<unknown>;
  leftOurGroup(): boolean;
  /** In place of ours. `output` is a descriptor for all that it prints, and it has no input. */
  apart?: { surroundings: Surroundings; output: number };
}

export function refusal(program: string, code: string): UserError {
  if (code === "ENOENT" || code === "ENOTDIR") {
    const fix = "Check its name and the PATH, and for a script the interpreter on its first line.";
    return new UserError(`The command "${program}" was not found. ${fix}`, NOT_FOUND);
  }
  const fix = "Check that it is a program for this machine, and that it is executable (chmod +x).";
  return new UserError(`The command "${program}" cannot be run (${code}). ${fix}`, NOT_EXECUTABLE);
}

export function launch(
  command: string[],
  { outputToStderr, env, after, leftOurGroup, apart }: LaunchOptions,
): Promise<Launched> {
  const subreaper = spawn(process.execPath, [programPath("subreaper")], {
    stdio: apart ? ["ignore", apart.output, apart.output, "ipc"] : [0, outputToStderr ? 2 : 1, 2, "ipc"],
    env,
  });
  const tell = (order: SubreaperCommand): void => void subreaper.send(order, () => {});
  const pass = (signal: NodeJS.Signals): void => tell({ type: "signal", signal, elsewhere: leftOurGroup() });
  const release = (): void => {
    if (subreaper.connected) subreaper.disconnect();
  };
  return new Promise((resolveLaunch, rejectLaunch) => {
    const ended = new Promise<CommandExit>((resolveEnd, rejectEnd) => {
      let fail = rejectLaunch;
      subreaper.on("message", async (news: SubreaperEvent) => {
        if (news.type === "ready") {
          await after;
          for (const signal of apart ? [] : PASSED_SIGNALS) process.on(signal, () => pass(signal));
          tell({ type: "start", command, surroundings: apart?.surroundings });
        } else if (news.type === "started") {
          fail = rejectEnd;
          resolveLaunch({
            subreaperPid: subreaper.pid ?? 0,
            pid: news.pid,
            adoptsOrphans: news.adoptsOrphans,
            ended,
            release,
          });
        } else if (news.type === "refused") {
          release();
          fail(refusal(command[0] ?? "", news.code));
        } else resolveEnd(news);
      });
      subreaper.on("error", (error) => fail(error));
      subreaper.once("exit", (status, signal) => {
        const cause = `The process that waits for the command ended early (${signal ?? `exit status ${status}`})`;
        fail(
          new UserError(
            apart ? `${cause}.` : `${cause}, so there is no report. The command may still be running.`,
            EXIT.failed,
          ),
        );
      });
    });
  });
}
