// Which device and engine: flags win over the environment, and that over the settings file.

import { findDevices } from "../bench/place/devices.ts";
import { placeJobs } from "../bench/place/jobs.ts";
import type { MachineView } from "../bench/place/place.ts";
import type { Preference } from "../bench/place/preference.ts";
import { messageOf, UserError } from "../core/errors.ts";
import type { Job } from "../core/job.ts";
import { list } from "../core/option-values.ts";
import type { Snapshot } from "../core/reading.ts";
import type { RunRequest } from "../core/request.ts";
import { isUrl } from "../core/server.ts";
import { findEngine } from "../engines/list.ts";
import { PYTHON_SETTING } from "../engines/torch/find-python.ts";
import { readSaved, type SavedSettings, settingsPath } from "./settings-file.ts";

export interface ChoiceFlags {
  device?: string[];
  engine?: string[];
}

export interface Choice {
  /** What a flag or a variable asks for, which is binding. Null when neither does. */
  devices: string[] | null;
  engines: string[] | null;
  /** What the file says about the rest. */
  preferred: Preference;
}

function fromVariable(name: string, env: NodeJS.ProcessEnv, check: (value: string) => unknown): string[] | null {
  const text = env[name]?.trim();
  if (!text) return null;
  const values = list(name)(text);
  try {
    for (const value of values) if (value !== "auto") check(value);
  } catch (error) {
    throw new UserError(`${name}=${text}: ${messageOf(error)}`);
  }
  return values;
}

/** Reads the settings file. Its Python, unless another is chosen, goes into `env`, where probes and jobs find it. */
export function loadSaved(env: NodeJS.ProcessEnv): SavedSettings {
  const saved = readSaved(settingsPath(env));
  if (saved.python) env[PYTHON_SETTING] ||= saved.python;
  return saved;
}

export function choiceFrom(flags: ChoiceFlags, env: NodeJS.ProcessEnv, snapshot: Snapshot): Choice {
  const saved = loadSaved(env);
  const devices = flags.device ?? fromVariable("GPUBENCH_TUI_DEVICE", env, (name) => findDevices(name, snapshot));
  const engines = flags.engine ?? fromVariable("GPUBENCH_TUI_ENGINE", env, findEngine);
  const unlessAuto = (name?: string): string | null => (name && name !== "auto" ? name : null);
  const preferred = {
    device: unlessAuto(saved.device),
    engine: engines ? null : unlessAuto(saved.engine),
    deviceOverridden: devices !== null,
  };
  return { devices, engines, preferred };
}

/** Plans a request, with the user's settings for what it leaves open. */
export function placeChosen(request: RunRequest, view: MachineView): Promise<Job[]> {
  // A default device says nothing of where a server runs.
  if (request.targets.every(isUrl)) return placeJobs(request, view);
  const given = (names: string[]): string[] | undefined => (names.length > 0 ? names : undefined);
  const flags = { device: given(request.devices), engine: given(request.engines) };
  const { devices, engines, preferred } = choiceFrom(flags, view.env, view.snapshot);
  return placeJobs({ ...request, devices: devices ?? ["auto"], engines: engines ?? ["auto"] }, view, preferred);
}
