// A job is a file, and its runner may have been started from another shell. So a server's key is kept by a small process,
// which hands it to jobs through a socket that only this user can open, and ends when they have.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { EXIT, UserError } from "../../core/errors.ts";
import { parseJson } from "../../system/files.ts";
import { programPath } from "../../system/programs.ts";

/** Jobs carry the variables that start like this. */
export const KEY_SOCKET = "GPUBENCH_TUI_KEY_SOCKET";

export interface HeldKey {
  origin: string;
  key: string;
}

/** Sets KEY_SOCKET in `env`, for the jobs that are then queued. */
export async function holdKey(
  name: string,
  urls: readonly string[],
  stateDir: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const [origin, another] = new Set(urls.map((url) => new URL(url).origin));
  if (!origin) throw new UserError("--api-key-env is for `run URL`. Leave it out.");
  if (another) throw new UserError("--api-key-env gives one server's key. Run each server by itself.");
  const key = env[name]?.trim();
  // It is not repeated, since it may be the key itself.
  if (!key)
    throw new UserError(
      "The variable that --api-key-env names is not set. Export the key, and give the variable's name with no $.",
    );
  if (!/^[!-~ ]{1,8192}$/.test(key))
    throw new UserError(`${name} is no key: it is over 8192 characters, or not one line of ASCII.`);
  // The runner that this command may start has no use for it.
  delete env[name];
  const holder = spawn(process.execPath, [programPath("key-holder"), stateDir], {
    detached: true,
    stdio: ["pipe", "pipe", "ignore"],
    cwd: "/",
  });
  holder.stdin.on("error", () => {}).end(JSON.stringify({ origin, key } satisfies HeldKey));
  const [path] = await Promise.race([once(holder.stdout, "data"), once(holder, "close").then(() => [])]);
  if (!path)
    throw new UserError(
      "The key cannot be passed on. See that the temporary folder (TMPDIR) can be written.",
      EXIT.failed,
    );
  holder.stdout.destroy();
  holder.unref();
  env[KEY_SOCKET] = String(path);
}

/** Null when none was given for this host. */
export async function keyFor(origin: string, env: NodeJS.ProcessEnv): Promise<string | null> {
  const path = env[KEY_SOCKET];
  if (!path) return null;
  const held = parseJson(await text(connect(path)).catch(() => null)) as HeldKey | undefined;
  if (!held) throw new UserError("Its key was kept only in memory, and is gone. Run it again with --api-key-env.");
  return held.origin === origin ? held.key : null;
}
