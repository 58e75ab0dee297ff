// All is put together in a side folder, which takes the real name only when it is whole.

import { copyFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { causeOf, codeOf, EXIT, messageOf, UserError } from "../../../core/errors.ts";
import { makePrivateFolder } from "../../../system/files.ts";
import { builtFile } from "../../../system/programs.ts";
import { download, type OnProgress } from "./download.ts";
import { BINARIES, PACKAGE } from "./provider.ts";
import { unpack } from "./unpack.ts";

/** No download takes this long, so such a side folder was left by a process that was killed. */
const ABANDONED_MS = 24 * 3600 * 1000;

const remove = (path: string): void => rmSync(path, { recursive: true, force: true, maxRetries: 3 });

function removeAbandoned(folder: string): void {
  for (const name of readdirSync(dirname(folder)).filter((each) => each.startsWith(`${basename(folder)}.part-`))) {
    const path = join(dirname(folder), name);
    if (Date.now() - statSync(path).mtimeMs > ABANDONED_MS) remove(path);
  }
}

function copyRuntime(to: string): void {
  const binaries = readdirSync(builtFile(`onnxruntime/${BINARIES}`)).map((name) => join(BINARIES, name));
  for (const file of ["lib/index.cjs", ...binaries]) {
    mkdirSync(dirname(join(to, file)), { recursive: true });
    copyFileSync(builtFile(`onnxruntime/${file}`), join(to, file));
  }
}

async function assemble(side: string, from: string | null, onProgress: OnProgress): Promise<void> {
  const archive = from ?? join(side, PACKAGE.file);
  if (from === null) await download(archive, process.env, onProgress);
  try {
    await unpack(archive, join(side, "whole", BINARIES));
  } catch (error) {
    if (/^E(NOSPC|DQUOT)$/.test(codeOf(error) ?? "")) throw error;
    throw new UserError(
      `${from ?? "The download"} cannot be used: ${causeOf(error)}. Nothing was installed. The file to get is ${PACKAGE.file}.`,
      from === null ? EXIT.failed : EXIT.badInput,
    );
  }
  copyRuntime(join(side, "whole"));
}

/** From the package at `from`, or from the feed when that is null. What was there stays until the new one is whole. */
export async function installProvider(folder: string, from: string | null, onProgress: OnProgress): Promise<void> {
  const side = `${folder}.part-${crypto.randomUUID()}`;
  const cleanUp = (): void => {
    if (existsSync(side)) remove(side);
  };
  process.on("exit", cleanUp);
  try {
    makePrivateFolder(dirname(folder));
    mkdirSync(join(side, "whole", BINARIES), { recursive: true });
    removeAbandoned(folder);
    await assemble(side, from, onProgress);
    if (existsSync(folder)) renameSync(folder, join(side, "former"));
    renameSync(join(side, "whole"), folder);
  } catch (error) {
    if (!codeOf(error)) throw error;
    const fix = "Set XDG_DATA_HOME to a folder that you can write, with 1 GiB free.";
    throw new UserError(`Cannot install in ${dirname(folder)} (${messageOf(error)}). ${fix}`, EXIT.failed);
  } finally {
    cleanUp();
    process.off("exit", cleanUp);
  }
}
