// From what a user names to a model's size. Only a Hub id touches the network.
import { existsSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { expandHome } from "../core/home.ts";
import { cachedFolder, type HubId, hubRepository, isOffline, parseHubId, Unreachable } from "./files/hub.ts";
import { MissingShards, readJson, readRepository, readWithConfig } from "./files/read.ts";
import { folderRepository, refusal } from "./files/repository.ts";
import { modelFromGguf } from "./gguf/model.ts";
import { isGguf, readGguf } from "./gguf/read.ts";
import type { ModelSize } from "./model.ts";

const WHAT_TO_NAME = "Name a model's folder, config.json or GGUF file, or a Hub id such as Qwen/Qwen3-8B.";

async function readPath(path: string): Promise<ModelSize> {
  const stats = statSync(path);
  if (stats.isDirectory()) return readRepository(folderRepository(path), null);
  if (!stats.isFile()) throw refusal(`${path} is not a plain file. ${WHAT_TO_NAME}`);
  if (isGguf(path)) return modelFromGguf(readGguf(path));
  const [folder, name] = [folderRepository(dirname(path)), basename(path)];
  if (/-of-\d+\.safetensors$/.test(name)) return readRepository(folder, null);
  const weights = /\.safetensors(\.index\.json)?$/.test(name) ? name : null;
  const config = await readJson(folder, weights ? "config.json" : name);
  if (!weights && !config?.model_type && !config?.architectures)
    throw refusal(`${path} has no model_type, and so is no model's config. ${WHAT_TO_NAME}`);
  return readWithConfig(folder, config ?? {}, weights);
}

/** The cache serves when it has the weights. With less, it serves when the Hub cannot. */
async function readHubModel(id: HubId, env: NodeJS.ProcessEnv): Promise<ModelSize> {
  const folder = cachedFolder(id);
  const cached = folder && readRepository(folderRepository(folder), id.part);
  if (isOffline(env)) {
    if (cached) return cached;
    throw refusal(
      `${id.repo} is not in the Hugging Face cache, and offline mode is on. Unset HF_HUB_OFFLINE, or name a folder.`,
    );
  }
  const copy = cached ? await cached.catch((error: Error) => error) : null;
  if (copy && !(copy instanceof Error) && copy.source !== "config") return copy;
  return readRepository(hubRepository(id, env), id.part).catch((error) => {
    if (!(error instanceof Unreachable) || !copy) throw error;
    if (copy instanceof Error) throw copy instanceof MissingShards ? copy : error;
    return { ...copy, notes: [...copy.notes, "The Hub cannot be reached, so this is from the config in the cache."] };
  });
}

/** Throws a UserError. */
export async function findModel(given: string, env: NodeJS.ProcessEnv): Promise<ModelSize> {
  const path = resolve(expandHome(given));
  if (given !== "" && existsSync(path)) return readPath(path);
  const id = parseHubId(given);
  if (!id) throw refusal(`"${given}" does not exist, and is no Hub id. ${WHAT_TO_NAME}`);
  return readHubModel(id, env);
}
