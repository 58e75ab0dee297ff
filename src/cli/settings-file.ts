// What `setup` saves. People edit it too, so saving changes only its own lines.
import { existsSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { messageOf, UserError } from "../core/errors.ts";
import { expandHome } from "../core/home.ts";
import { suggest } from "../core/strings.ts";
import { ENGINES } from "../engines/list.ts";
import { whyNoRecordSetting } from "../record/settings.ts";
import { makePrivateFolder, writeWhole } from "../system/files.ts";
import { readTomlFile } from "../system/toml.ts";
import { userFolder } from "../system/user-folders.ts";

const NAMES = ["device", "engine", "python"] as const;
const HEADING = "# Defaults for gpubench-tui. Flags and GPUBENCH_TUI_* variables win over these.\n";

export type SavedSettings = Partial<Record<(typeof NAMES)[number], string>>;

export const settingsPath = (env: NodeJS.ProcessEnv): string => join(userFolder("CONFIG", env), "settings.toml");

const lineOf = (lines: string[], name: string): number =>
  lines.findIndex((line) => /^[\s["']*([^\]"'=.]*)/.exec(line)?.[1]?.trim() === name);

function whyInvalid(name: string, value: unknown): string | null {
  const ofRecording = whyNoRecordSetting(name, value);
  if (ofRecording !== undefined) return ofRecording;
  if (!NAMES.some((known) => known === name))
    return `there is no setting "${name}". ${suggest(name, [...NAMES, "record", "on-event"])}`;
  const isIndex = name === "device" && Number.isInteger(value) && Number(value) >= 0;
  if (!isIndex && (typeof value !== "string" || value.trim() === ""))
    return `${name} must be one text in quotes. Correct the line or remove it.`;
  if (name === "device" && /^all$|,/i.test(String(value))) return "device names one device. Use --device for several.";
  const engines = ["auto", ...ENGINES.map((engine) => engine.name)];
  if (name !== "engine" || engines.includes(String(value).trim())) return null;
  return `there is no engine "${value}". ${suggest(String(value), engines)}`;
}

function read(path: string): { text: string; saved: SavedSettings } {
  if (!existsSync(path)) return { text: HEADING, saved: {} };
  let file: ReturnType<typeof readTomlFile>;
  try {
    file = readTomlFile(path);
  } catch (error) {
    throw new UserError(`${messageOf(error)}. Correct it (a line is like device = "cpu"), or delete the file.`);
  }
  const entries = Object.entries(file.table).map(([name, value]) => {
    const problem = whyInvalid(name, value);
    if (problem === null) return [name, String(value).trim()];
    const line = lineOf(file.text.split("\n"), name) + 1;
    throw new UserError(`${path}${line > 0 ? `, line ${line}` : ""}: ${problem}`);
  });
  return {
    text: file.text,
    saved: Object.fromEntries(entries.filter(([name]) => NAMES.some((known) => known === name))),
  };
}

/** No file is the same as an empty one. A broken one is a UserError. */
export function readSaved(path: string): SavedSettings {
  const { saved } = read(path);
  if (!saved.python?.includes("/")) return saved;
  return { ...saved, python: resolve(dirname(path), expandHome(saved.python)) };
}

export function save(path: string, changes: SavedSettings): void {
  const { text } = read(path);
  const lines = text.trimEnd().split(/\r?\n/);
  for (const [name, value] of Object.entries(changes)) {
    const at = lineOf(lines, name);
    const comment = /^[^=]*=\s*(?:"(?:[^"\\]|\\.)*"|'[^']*'|\d+)(\s*#.*)?$/.exec(lines[at] ?? "");
    if (at >= 0 && !comment) throw new UserError(`${path}, line ${at + 1}: put ${name} on one line, in plain quotes.`);
    lines[at < 0 ? lines.length : at] = `${name} = ${JSON.stringify(value)}${comment?.[1] ?? ""}`;
  }
  try {
    makePrivateFolder(dirname(path));
    // It may be a link into a repository of dotfiles.
    const target = existsSync(path) ? realpathSync(path) : path;
    writeWhole(target, [...lines, ""].join(text.includes("\r\n") ? "\r\n" : "\n"));
  } catch (error) {
    throw new UserError(
      `Cannot save ${path} (${messageOf(error)}). Set XDG_CONFIG_HOME to a folder that you can write.`,
    );
  }
}
