// Slurm's own commands. None is given to a shell, so names and options stay text.
import { spawnSync } from "node:child_process";
import { codeOf, EXIT, UserError } from "../../core/errors.ts";
import { MIB } from "../../core/units.ts";

const TIMEOUT_MS = 60_000;

/** Inside a job, srun would start a step of that job. And this node's choice of GPUs says nothing of another's. */
export function submitEnv(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const dropped = (name: string): boolean =>
    name.endsWith("_VISIBLE_DEVICES") ||
    (env.SLURM_JOB_ID !== undefined && /^(SLURMD?|SRUN)_(?!CONF|JWT|CLUSTERS)/.test(name));
  return Object.fromEntries(Object.entries(env).filter(([name]) => !dropped(name)));
}

export const lastLine = (text: string): string => text.trim().split("\n").at(-1)?.slice(0, 300) ?? "";

/** The lines that it prints. */
export function runSlurmTool(tool: string, args: readonly string[]): string[] {
  const options = { encoding: "utf8", timeout: TIMEOUT_MS, maxBuffer: 16 * MIB, env: submitEnv(process.env) } as const;
  const { error, status, stdout, stderr } = spawnSync(tool, args, options);
  if (codeOf(error) === "ENOENT")
    throw new UserError(`--slurm needs ${tool}, which is not on the PATH. Run this on the cluster's login node.`);
  if (error || status !== 0) {
    const why = error?.message ?? lastLine(stderr);
    throw new UserError(`${tool} failed (${why}). See whether \`sinfo\` works here.`, EXIT.failed);
  }
  return stdout.split("\n").filter(Boolean);
}
