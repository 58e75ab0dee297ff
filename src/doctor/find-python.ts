// The Python that a command line runs, and how to name it in a command for the user.
import { basename, resolve } from "node:path";
import { findOnPath, isProgram } from "../system/find-program.ts";
import { readText } from "../telemetry/kernel-files.ts";

const PYTHON = /^python[\d.]*t?$/;

export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;

/** Also that of a launcher or script, by its first line. Null for anything else, such as a shell script. */
export function pythonOfCommand(argv: readonly string[], env: NodeJS.ProcessEnv, cwd: string): string | null {
  const locate = (words: readonly string[]): string | undefined => {
    const name = words.find((word) => basename(word) !== "env" && !/^\w+=/.test(word));
    return name?.includes("/") ? [resolve(cwd, name)].find(isProgram) : name && findOnPath([name], env);
  };
  // A PATH of the command's own could name another Python.
  const program = argv.some((word) => word.startsWith("PATH=")) ? undefined : locate(argv);
  if (!program) return null;
  const shebang = /^#!\s*(.*)/.exec(readText(program, 512) ?? "")?.[1]?.split(/\s+/) ?? [];
  return [program, locate(shebang)].find((path) => path && PYTHON.test(basename(path))) ?? null;
}
