import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../core/errors.ts";
import { readTomlFile } from "../system/toml.ts";
import { userFolder } from "../system/user-folders.ts";

export interface RecordSettings {
  record: boolean;
  onEvent: string | null;
  /** Why the settings cannot be used. */
  problem: string | null;
}

/** Why this is no value for that setting, or null. Undefined for a setting that is not about recording. */
export function whyNoRecordSetting(name: string, value: unknown): string | null | undefined {
  if (name === "record") return typeof value === "boolean" ? null : "record must be true or false, with no quotes.";
  if (name !== "on-event") return undefined;
  return typeof value === "string" && value.trim() !== "" ? null : "on-event must be a command in quotes.";
}

const settingsPath = (env: NodeJS.ProcessEnv): string => join(userFolder("CONFIG", env), "settings.toml");

/** Changes when the settings do. */
export const settingsStamp = (env: NodeJS.ProcessEnv): number | undefined =>
  existsSync(settingsPath(env)) ? statSync(settingsPath(env), { throwIfNoEntry: false })?.mtimeMs : undefined;

/** A file that cannot be read may be the one that turns recording off, so then it is off. */
export function recordSettings(env: NodeJS.ProcessEnv): RecordSettings {
  const path = settingsPath(env);
  try {
    const table = existsSync(path) ? readTomlFile(path).table : {};
    for (const [name, value] of Object.entries(table)) {
      const problem = whyNoRecordSetting(name, value);
      if (problem) throw new Error(`${path}: ${problem}`);
    }
    const record = table.record !== false && !env.GPUBENCH_TUI_NO_RECORD;
    return { record, onEvent: (table["on-event"] as string | undefined) ?? null, problem: null };
  } catch (error) {
    return { record: false, onEvent: null, problem: messageOf(error) };
  }
}
