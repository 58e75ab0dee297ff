import { join } from "node:path";
import { findOnPath, isProgram } from "../../system/find-program.ts";

/** Where --python is kept, so that probes and jobs get it with the rest of their environment. */
export const PYTHON_SETTING = "GPUBENCH_TUI_PYTHON";

/** A program, an environment's folder, or a name on the PATH. Links are not followed: a venv's Python is one. */
export function namedPython(given: string, env: NodeJS.ProcessEnv): string | undefined {
  return (
    (given.includes("/") ? undefined : findOnPath([given], env)) ?? [given, join(given, "bin/python")].find(isProgram)
  );
}

/** The chosen Python, or else the active environment's. */
export function findPython(env: NodeJS.ProcessEnv): string | undefined {
  const chosen = env[PYTHON_SETTING];
  if (chosen) return namedPython(chosen, env);
  const active = [env.VIRTUAL_ENV, env.CONDA_PREFIX].flatMap((prefix) => (prefix ? join(prefix, "bin/python") : []));
  return active.find(isProgram) ?? findOnPath(["python3", "python"], env);
}
