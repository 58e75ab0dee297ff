// The options that every command shares.

import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { UserError } from "../core/errors.ts";
import { readonlyRefusal } from "../core/readonly.ts";
import { namedPython } from "../engines/torch/find-python.ts";
import { hostFolder } from "../system/host-folder.ts";
import { userFolder } from "../system/user-folders.ts";
import type { SamplerOptions } from "../telemetry/source.ts";

export interface GlobalFlags {
  json?: boolean;
  stateDir?: string;
  interval?: number;
  replay?: string;
  host?: string[];
  hostsFile?: string[];
  sysroot?: string;
  python?: string;
  ascii?: boolean;
  color: boolean;
  mouse: boolean;
  readonly?: boolean;
  onEvent?: string;
  server?: string[];
  quiet?: boolean;
  verbose?: boolean;
}

export interface Settings {
  json: boolean;
  stateDir: string;
  sampler: SamplerOptions;
  replay: string | null;
  python: string | null;
  ascii: boolean;
  mouse: boolean;
  color: boolean;
  /** Nothing is started, stopped or signalled. A replay implies it. */
  readonly: boolean;
  /** The command that is run for each event. */
  onEvent: string | null;
  quiet: boolean;
}

export function defaultStateDir(env: NodeJS.ProcessEnv): string {
  return hostFolder(userFolder("STATE", env));
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function sysrootOf(given: string | undefined): string {
  if (given === undefined) return "/";
  if (["proc", "sys"].some((name) => isFolder(join(given, name)))) return resolve(given);
  throw new UserError(
    `--sysroot ${given} holds neither proc/ nor sys/. Name the folder that the host's are mounted under.`,
  );
}

function pythonOf(given: string | undefined, env: NodeJS.ProcessEnv): string | null {
  if (given === undefined) return null;
  const found = namedPython(given, env);
  if (found) return resolve(found);
  throw new UserError(`--python ${given} is no program. Name a Python, or the folder of its environment.`);
}

export function settingsFrom(flags: GlobalFlags, env: NodeJS.ProcessEnv): Settings {
  const stateDir = resolve(flags.stateDir || env.GPUBENCH_TUI_STATE_DIR || defaultStateDir(env));
  return {
    json: flags.json ?? false,
    stateDir,
    sampler: {
      intervalMs: flags.interval ?? 1000,
      sysroot: sysrootOf(flags.sysroot),
      diskPath: stateDir,
      servers: { urls: flags.server ?? [], stateDir },
    },
    replay: flags.replay ?? null,
    python: pythonOf(flags.python, env),
    mouse: flags.mouse && !env.GPUBENCH_TUI_NO_MOUSE,
    ascii: flags.ascii ?? false,
    color: flags.color && !env.NO_COLOR && env.TERM !== "dumb",
    readonly: Boolean(flags.readonly) || flags.replay !== undefined,
    onEvent: flags.onEvent ?? null,
    quiet: flags.quiet ?? false,
  };
}

export function requireThisMachine({ replay }: Settings, command: string): void {
  if (replay !== null)
    throw new UserError(`${command} asks this machine's engines, not a recording. Leave out --replay.`);
}

export function requireWritable({ replay, readonly }: Settings): void {
  if (replay !== null) throw new UserError("A replay never starts or stops a run. Leave out --replay to do that.");
  if (readonly) throw readonlyRefusal();
}
