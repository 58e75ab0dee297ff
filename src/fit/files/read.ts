// Reads a model's config and its weights' headers from a repository.
import { gguf } from "@huggingface/gguf";
import { downloadFile, parseSafetensorsMetadata } from "@huggingface/hub";
import { messageOf, UserError } from "../../core/errors.ts";
import { MIB } from "../../core/units.ts";
import { decodeText } from "../../system/text-file.ts";
import { type Config, parseConfig, section } from "../config/fields.ts";
import { modelFromConfig, type Tensors } from "../config/model.ts";
import { quantizationOf } from "../config/quantization.ts";
import { headerOf } from "../gguf/header.ts";
import { modelFromGguf } from "../gguf/model.ts";
import type { ModelSize } from "../model.ts";
import { MAX_REPLY_BYTES, pathIn, type Repository, refusal } from "./repository.ts";

/** A mixed-precision checkpoint lists each of its experts, in some MiB. */
const MAX_CONFIG_BYTES = 16 * MIB;
const INDEX = "model.safetensors.index.json";
const SINGLE = "model.safetensors";
const MOST_NAMED = 8;

/** The weights are not all there. */
export class MissingShards extends UserError {}

const fileIn = ({ access }: Repository, path: string): Promise<Blob | null> => downloadFile({ ...access, path });

const some = (names: readonly string[]): string =>
  names.slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "");

export async function readJson(
  repository: Repository,
  path: string,
  maxBytes: number = MAX_CONFIG_BYTES,
): Promise<Config | null> {
  const file = await fileIn(repository, path);
  if (!file) return null;
  const where = `${repository.name}/${path}`;
  if (file.size > maxBytes)
    throw refusal(`${where} is over ${maxBytes / MIB} MiB, which no model's is. Check the path.`);
  const config = parseConfig(decodeText(new Uint8Array(await file.arrayBuffer())));
  if (!config) throw refusal(`${where} is not a JSON object. Name a model's folder, config.json, GGUF file or Hub id.`);
  return config;
}

function missingShards({ name }: Repository, missing: readonly string[], count: number): MissingShards {
  return new MissingShards(
    refusal(
      `${name} lacks ${missing.length} of its ${count} shards: ${some(missing)}. Download them, or name its config.json alone.`,
    ).message,
  );
}

/** Says why a shard cannot be read, where that is a common cause. */
async function whyUnreadable(repository: Repository, shards: readonly string[], error: unknown): Promise<UserError> {
  if (error instanceof UserError) return error;
  const files: (Blob | null)[] = [];
  for (const shard of shards) files.push(await fileIn(repository, shard));
  const missing = shards.filter((_, at) => !files[at]);
  if (missing.length > 0) return missingShards(repository, missing, shards.length);
  const small = files.find((file) => file && file.size < 1024);
  if ((await small?.text())?.startsWith("version https://git-lfs"))
    return refusal(
      `${repository.name} has Git LFS pointers in place of its weights. Run \`git lfs pull\`, or name its config.json alone.`,
    );
  return refusal(
    `${repository.name} has a safetensors file that is damaged or cut short (${messageOf(error).slice(0, 300).replace(/\.$/, "")}). Download it again.`,
  );
}

/** `path` is one file or an index. The library counts packed weights by the config, which it is given as we have read it. */
async function readTensors(repository: Repository, path: string, config: Config): Promise<Tensors> {
  const { access } = repository;
  const configText = Buffer.from(JSON.stringify(config));
  const headers = { etag: "read", "content-range": `bytes */${configText.length}` };
  const fetch: typeof access.fetch = async (url, init) =>
    pathIn(url) === "config.json" ? new Response(configText, { headers }) : access.fetch(url, init);
  const parsed = await parseSafetensorsMetadata({
    ...access,
    fetch,
    path,
    computeParametersCount: true,
    useSafetensorsMetadataEndpoint: false,
  }).catch(async (error) => {
    const index = path.endsWith(".json") ? await readJson(repository, path, MAX_REPLY_BYTES) : null;
    const shards = index ? [...new Set(Object.values(section(index.weight_map)).map(String))] : [path];
    throw await whyUnreadable(repository, shards.filter((shard) => !/\.\.|^\//.test(shard)).sort(), error);
  });
  const bytesByType = new Map<string, number>();
  for (const header of parsed.sharded ? Object.values(parsed.headers) : [parsed.header])
    for (const [name, { dtype, data_offsets }] of Object.entries(header) as [string, (typeof header)[string]][])
      if (name !== "__metadata__")
        bytesByType.set(dtype, (bytesByType.get(dtype) ?? 0) + data_offsets[1] - data_offsets[0]);
  if (bytesByType.size === 0) throw refusal(`${repository.name}/${path} has no tensors. Download it again.`);
  return { bytesByType, parameterCount: Object.values(parsed.parameterCount).reduce((sum, count) => sum + count, 0) };
}

/** `weights` is a safetensors file or an index; null takes the config alone. */
export async function readWithConfig(
  repository: Repository,
  config: Config,
  weights: string | null,
): Promise<ModelSize> {
  const quantFile = await readJson(repository, "hf_quant_config.json");
  const packing = { ...config, quantization_config: quantizationOf(config, quantFile) };
  return modelFromConfig(config, quantFile, weights === null ? null : await readTensors(repository, weights, packing));
}

/** The first part of the one GGUF model that `part` names. */
function chooseGguf({ name }: Repository, paths: readonly string[], part: string | null): string {
  const models = paths.filter((path) => !/mmproj|imatrix|-(?!00001)\d{5}-of-\d{5}\.gguf$/i.test(path));
  const tagged = (path: string): boolean =>
    path
      .toLowerCase()
      .replace(/(-\d{5}-of-\d{5})?\.gguf$/, "")
      .split(/[-./]/)
      .join("-")
      .endsWith(`-${part?.toLowerCase()}`);
  const [only, another] = models.filter((path) => part === null || path === part || tagged(path));
  if (only && !another) return only;
  const how = name.startsWith("/") ? "Name one" : `Name one, as in ${name}:Q4_K_M or ${name}/FILE.gguf`;
  throw refusal(
    `${name} has ${part === null || another ? "several GGUF models" : `no GGUF model "${part}"`}. ${how}: ${some(models.length > 0 ? models : paths)}.`,
  );
}

async function readGgufParts(repository: Repository, first: string): Promise<ModelSize> {
  const { hubUrl, repo, revision, fetch } = repository.access;
  const count = Number(/-00001-of-(\d{5})\.gguf$/.exec(first)?.[1] ?? 1);
  const paths = Array.from({ length: count }, (_, at) =>
    first.replace(/-00001(?=-of-\d{5}\.gguf$)/, `-${String(at + 1).padStart(5, "0")}`),
  );
  const parts = [];
  for (const path of paths) {
    const file = await fileIn(repository, path);
    if (!file)
      throw count > 1
        ? missingShards(repository, [path], count)
        : refusal(`${repository.name} has no file ${path}. Check its name.`);
    const url = `${hubUrl}/${repo}/resolve/${encodeURIComponent(revision)}/${path.split("/").map(encodeURIComponent).join("/")}`;
    const header = await gguf(url, { fetch }).then(
      (parsed) => headerOf(parsed, file.size),
      (error) => {
        if (error instanceof UserError) throw error;
      },
    );
    if (!header || header.neededBytes > file.size)
      throw refusal(`${repository.name}/${path} is damaged or cut short. Use another file of the model.`);
    parts.push(header);
  }
  return modelFromGguf({ settings: parts[0]?.settings ?? {}, tensors: parts.flatMap(({ tensors }) => tensors) });
}

export async function readRepository(repository: Repository, part: string | null): Promise<ModelSize> {
  if (part?.endsWith(".gguf")) return readGgufParts(repository, part);
  const config = await readJson(repository, "config.json");
  for (const weights of part === null ? [SINGLE, INDEX] : [])
    if (await fileIn(repository, weights)) return readWithConfig(repository, config ?? {}, weights);
  // A mirror may have no list of files.
  const paths = await repository.list().catch((error): string[] => {
    if (config && part === null) return [];
    throw error;
  });
  const ggufs = paths.filter((path) => /\.gguf$/i.test(path));
  if (ggufs.length > 0) return readGgufParts(repository, chooseGguf(repository, ggufs, part));
  if (part !== null) throw refusal(`${repository.name} has no GGUF files. Leave out :${part}.`);
  if (paths.includes("adapter_config.json"))
    throw refusal(`${repository.name} is a LoRA adapter. Name the model that it adapts.`);
  const [index, otherIndex] = paths.filter((path) => /^[^/]*\.safetensors\.index\.json$/.test(path));
  const [file, otherFile] = paths.filter((path) => /^[^/]*\.safetensors$/.test(path));
  const weights = (!otherIndex && index) || (!otherFile && !/-of-(?!0*1\.)\d+\./.test(file ?? "") && file) || null;
  if (!config && !weights)
    throw refusal(
      `${repository.name} has no config.json, safetensors or GGUF file at its top. Name a model's own folder.`,
    );
  const model = await readWithConfig(repository, config ?? {}, weights);
  if (file && !weights) model.notes.push(`Its safetensors files are not read, because it has no ${INDEX}.`);
  return model;
}
