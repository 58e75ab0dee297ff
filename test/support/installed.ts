import { spawn, spawnSync } from "node:child_process";
import { chmodSync, chownSync, cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "vitest";
import { type Ended, scratch } from "./cli.ts";
import { ROOT } from "./paths.ts";

/** A user id that nobody has. */
export const USER = 61_234;

/** A copy of the program that a test may change, and that any user may read. */
export function installed() {
  const folder = scratch();
  chmodSync(folder, 0o755);
  for (const part of ["bin", "package.json", "dist/js", "node_modules/koffi", "node_modules/@koromix"])
    cpSync(join(ROOT, part), join(folder, part), { recursive: true, dereference: true });
  symlinkSync(join(ROOT, "dist/onnxruntime"), join(folder, "dist/onnxruntime"));
  const bin = join(folder, "bin/gpubench-tui.js");
  const how = (env: NodeJS.ProcessEnv, uid?: number) => ({ env: { ...process.env, ...env }, uid, gid: uid, cwd: "/" });
  const run = (args: string[], env: NodeJS.ProcessEnv, uid?: number) =>
    spawnSync(process.execPath, [bin, ...args], { ...how(env, uid), encoding: "utf8" });
  const runAsync = (args: string[], env: NodeJS.ProcessEnv, uid?: number) =>
    new Promise<Ended>((resolve, reject) => {
      const child = spawn(process.execPath, [bin, ...args], how(env, uid)).on("error", reject);
      const output = { stdout: "", stderr: "" };
      for (const name of ["stdout", "stderr"] as const)
        child[name].on("data", (text) => {
          output[name] += text;
        });
      child.on("close", (status, signal) => resolve({ status, signal, ...output }));
    });
  return { folder, bin, run, runAsync };
}

export function needRoot(context: TestContext) {
  if (process.geteuid?.() !== 0) context.skip("only root can act as two users");
}

export function homeOf(uid: number): string {
  const home = scratch();
  chownSync(home, uid, uid);
  return home;
}

/** The stand-in GPUs of this environment, and their leases, opened to every user. */
export function sharedStandins(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const folder = join(env.NVML_STANDIN_CONTROL!, "..");
  cpSync(env.LD_LIBRARY_PATH!.split(":")[0]!, join(folder, "lib"), { recursive: true });
  chmodSync(folder, 0o1777);
  chmodSync(env.NVML_STANDIN_LOG!, 0o666);
  return { ...env, LD_LIBRARY_PATH: join(folder, "lib") };
}
