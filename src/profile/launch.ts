// Runs the user's command under the subreaper, with our terminal, input and signals.
import { spawn } from "node:child_process";
import { EXIT, UserError } from "../core/errors.ts";
import { ownLimits } from "../system/limits.ts";
import { programPath } from "../system/programs.ts";
import { atOwnNumbers, closeAll, inheritedDescriptors } from "./descriptors.ts";
import { type CommandExit, PASSED_SIGNALS, type SubreaperCommand, type SubreaperEvent } from "./protocol.ts";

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
  /** Words for why the program could not be started. */
  cannotRun(program: string, code: string): string;
}

export function launch(
  command: string[],
  { outputToStderr, env, after, leftOurGroup, cannotRun }: LaunchOptions,
): Promise<Launched> {
  const descriptors = inheritedDescriptors();
  const openFiles = ownLimits()?.resources.find(({ name }) => name === "open files")?.soft;
  const more: (number | "ignore" | "ipc")[] = atOwnNumbers(descriptors);
  // The first free number, where Node keeps it from the command.
  more[more.includes("ignore") ? more.indexOf("ignore") : more.length] = "ipc";
  const subreaper = spawn(process.execPath, [programPath("subreaper")], {
    stdio: [0, outputToStderr ? 2 : 1, 2, ...more],
    env,
  });
  closeAll(descriptors);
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
          for (const signal of PASSED_SIGNALS) process.on(signal, () => pass(signal));
          tell({ type: "start", command, descriptors, openFiles });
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
          const status = news.code === "ENOENT" || news.code === "ENOTDIR" ? NOT_FOUND : NOT_EXECUTABLE;
          fail(new UserError(cannotRun(command[0] ?? "", news.code), status));
        } else resolveEnd(news);
      });
      subreaper.on("error", (error) => fail(error));
      subreaper.once("exit", (status, signal) => {
        const cause = `The process that waits for the command ended early (${signal ?? `exit status ${status}`})`;
        fail(new UserError(`${cause}, so there is no report. The command may still be running.`, EXIT.failed));
      });
    });
  });
}
