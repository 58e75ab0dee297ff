import { CommanderError } from "commander";
import { codeOf, EXIT, messageOf, UserError } from "../core/errors.ts";
import { printable } from "../core/strings.ts";
import { buildProgram } from "./program.ts";

const program = buildProgram();

function explain(error: unknown): { line: string; status: number } {
  if (error instanceof UserError) return { line: error.message, status: error.exitStatus };
  if (error instanceof CommanderError) {
    return { line: `${error.message.replace(/^error: |\.$/g, "")}. See --help.`, status: EXIT.badInput };
  }
  const cause = codeOf(error) ? messageOf(error) : `${messageOf(error)}. This is a bug; -v prints the trace to report.`;
  return { line: cause, status: EXIT.failed };
}

function fail(error: unknown): never {
  if (error instanceof CommanderError && error.exitCode === 0) process.exit(EXIT.done);
  const { line, status } = explain(error);
  // At exit, so that it is printed after the TUI has given the terminal back.
  process.on("exit", () => {
    process.stderr.write(`gpubench-tui: ${printable(line)}\n`);
    if (program.opts().verbose) console.error(error);
  });
  process.exit(status);
}

process.on("uncaughtException", fail);
// A reader that has seen enough, such as `head`, or a terminal that has hung up, is no error of ours.
process.stdout.on("error", (error) => (/^(EPIPE|EIO)$/.test(codeOf(error) ?? "") ? process.exit() : fail(error)));
process.stderr.on("error", () => {});

export const parseAndRun = (): Promise<unknown> => program.parseAsync().catch(fail);
