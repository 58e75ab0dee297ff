// The variables that a queued command runs with.
import { execFile } from "node:child_process";
import * as z from "zod";
import { EXIT, UserError } from "../core/errors.ts";
import type { Job } from "../core/job.ts";
import { parseJson } from "../system/files.ts";

const LOGIN_PATIENCE_MS = 20_000;
/** Start-up files may print too. */
const MARK = "@environment ";

const savedSchema = z.object({
  env: z.record(z.string(), z.string()),
  umask: z.number(),
  user: z.object({ uid: z.number(), gid: z.number(), groups: z.array(z.number()) }),
});

export type Environment = z.infer<typeof savedSchema>;

export function parseEnvironment(text: string | null): Environment | undefined {
  return savedSchema.safeParse(parseJson(text)).data;
}

const ownUser = (): object => ({ uid: process.getuid?.(), gid: process.getgid?.(), groups: process.getgroups?.() });

export function ownEnvironment(): Environment {
  return savedSchema.parse({ env: { ...process.env }, umask: process.umask(), user: ownUser() });
}

/** A command that ssh starts has not been through the user's profile. The line suits sh, csh and fish alike. */
export function loginEnvironment(): Promise<Environment> {
  const print = `console.log("\\n${MARK}"+JSON.stringify({env:process.env,umask:process.umask(),user:${JSON.stringify(ownUser())}}))`;
  const shell = process.env.SHELL || "sh";
  return new Promise((resolve, reject) => {
    const child = execFile(shell, ["-l"], { timeout: LOGIN_PATIENCE_MS }, (_, stdout) => {
      const line = stdout.split("\n").find((each) => each.startsWith(MARK));
      const found = parseEnvironment(line?.slice(MARK.length) ?? null);
      const problem = `\`${shell} -l\` did not give its environment, so nothing was queued. Look at its start-up files.`;
      if (found) resolve(found);
      else reject(new UserError(problem, EXIT.failed));
    });
    child.stdin?.on("error", () => {}).end(`exec '${process.execPath.replaceAll("'", "'\\''")}' -e '${print}'\n`);
  });
}

/** Shows it the GPUs that it was given, and no others. */
export function withGpus(env: Environment["env"], { devices, candidates = [] }: Job): Environment["env"] {
  const visible = (vendor: string): string =>
    devices
      .flatMap(
        ({ id }) => candidates.find(({ device }) => device.id === id && device.vendor === vendor)?.visibleAs ?? [],
      )
      .join(",");
  if (candidates.every(({ device }) => device.vendor !== "amd"))
    return { ...env, CUDA_VISIBLE_DEVICES: visible("nvidia") };
  // HIP reads these too, and numbers from 0 what ROCr leaves.
  const { HIP_VISIBLE_DEVICES: _hip, CUDA_VISIBLE_DEVICES: _cuda, ...rest } = env;
  return { ...rest, ROCR_VISIBLE_DEVICES: visible("amd"), ...(devices.length === 0 && { CUDA_VISIBLE_DEVICES: "" }) };
}
