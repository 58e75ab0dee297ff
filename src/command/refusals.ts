// Why a command cannot start. These are told now, and not after a night of waiting for a GPU.
import { statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { UserError } from "../core/errors.ts";
import { redact } from "../core/secrets.ts";
import { isProgram } from "../system/find-program.ts";

const raw = (bytes: string): Buffer => Buffer.from(bytes, "latin1");

function statOf(path: string | Buffer): ReturnType<typeof statSync> {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

export const noFolder = (cwd: string | null): string =>
  `There is no folder ${cwd} to run it in. Make it, or give another with --cwd.`;

export function requireFolder(bytes: string): void {
  if (!statOf(raw(bytes))?.isDirectory()) throw new UserError(noFolder(raw(bytes).toString()));
}

/** A first word that only a shell understands. It is not repeated, as it may hold a secret. */
function whyNeedsShell(program: string): string | null {
  if (/^[A-Za-z_]\w*=/.test(program))
    return `It starts by setting ${program.split("=", 1)[0]}, which only a shell does. Put \`env\` before it, or the whole command in \`sh -c '…'\`.`;
  return /\s/.test(program)
    ? "No program has that name: the command is in one string, and no shell reads it. Leave out the quotes, or put `sh -c` before it."
    : null;
}

export function cannotRun(program: string, code: string): string {
  if (code === "ENOENT" || code === "ENOTDIR")
    return (
      whyNeedsShell(program) ??
      `The command "${redact(program)}" was not found. Check its name and the PATH, and for a script the interpreter on its first line.`
    );
  return `The command "${redact(program)}" cannot be run (${code}). Check that it is a program for this machine, and that it is executable (chmod +x).`;
}

/** `mayAppear`: a job before it may be what makes the program. */
export function requireProgram(program: string, cwd: string, env: NodeJS.ProcessEnv, mayAppear: boolean): void {
  // Node cannot look up a name that is not UTF-8.
  if (`${program}${cwd}`.includes("\uFFFD")) return;
  const folders = program.includes("/") ? [""] : (env.PATH ?? "/usr/bin:/bin").split(delimiter);
  const files = folders.map((folder) => resolve(cwd, folder, program)).filter((path) => statOf(path)?.isFile());
  if (files.some(isProgram) || (mayAppear && !whyNeedsShell(program))) return;
  throw new UserError(cannotRun(program, files.length > 0 ? "EACCES" : "ENOENT"));
}
