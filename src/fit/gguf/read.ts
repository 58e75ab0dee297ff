// Opens a user's GGUF model, and refuses one that cannot run. It reads little of it, however large that is.
import { spawnSync } from "node:child_process";
import { createHash, type Hash } from "node:crypto";
import { closeSync, existsSync, openSync, readSync, statSync } from "node:fs";
import { causeOf, codeOf, UserError } from "../../core/errors.ts";
import type { ModelFile } from "../../core/job.ts";
import { printable } from "../../core/strings.ts";
import { formatBytes, KIB, MIB } from "../../core/units.ts";
import { parseJson } from "../../system/files.ts";
import { programPath } from "../../system/programs.ts";
import type { Header } from "./header.ts";

/** Real files have some dozens of settings and a few thousand tensors. Their counts end at this byte. */
const [MAX_ENTRIES, COUNTS_END] = [100_000, 24];
const READING = { encoding: "utf8", timeout: 60_000, maxBuffer: 64 * MIB } as const;
const SAMPLED = { blocks: 64, bytes: 4 * KIB };
const AGAIN = "Copy or download it again.";
const CONVERT = "llama.cpp's convert_hf_to_gguf.py makes one from a Hugging Face model.";
const LOOKALIKES: [RegExp, string][] = [
  [/^$/, `is empty. ${AGAIN}`],
  [/^version https:\/\/git-lfs/, "is a Git LFS pointer and not the model. Run `git lfs pull` in its repository."],
  [/^\s*<(!doctype|html|\?xml)/i, "is a web page and not a GGUF model. Download the raw file."],
  [
    /^(lmgg|fmgg|tjgg)/,
    "is in the old GGML format, which llama.cpp no longer reads. Download a GGUF file of the model.",
  ],
  [/^.{8}\{"/s, `is a safetensors file, not GGUF. ${CONVERT}`],
];

export interface GgufModel extends Omit<Header, "neededBytes"> {
  file: ModelFile;
  /** Of all its parts. */
  paths: string[];
}

function bytesAt(descriptor: number, at: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, at));
}

function reading<T>(path: string, read: (descriptor: number) => T): T {
  const descriptor = openSync(path, "r");
  try {
    return read(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** By its name, or by its content: Ollama's files have no extension. */
export function isGguf(path: string): boolean {
  if (/\.(gguf|onnx)$/i.test(path)) return /\.gguf$/i.test(path);
  try {
    return statSync(path).isFile() && reading(path, (file) => bytesAt(file, 0, 4).toString()) === "GGUF";
  } catch {
    return false;
  }
}

const refusal = (path: string, why: string): UserError => new UserError(printable(`${path} ${why}`));

function parse(path: string, descriptor: number, size: number): Header {
  const start = bytesAt(descriptor, 0, 64);
  const text = start.toString("latin1");
  if (!text.startsWith("GGUF"))
    throw refusal(path, LOOKALIKES.find(([pattern]) => pattern.test(text))?.[1] ?? `is not a GGUF file. ${CONVERT}`);
  const version = size < 8 ? 3 : start.readUInt32LE(4);
  if (version !== 2 && version !== 3)
    throw refusal(path, `has GGUF version ${version}, and we read 2 and 3. Download another file of the model.`);
  const cut = (of: string): UserError =>
    refusal(path, `is cut short: it ends after ${formatBytes(size)}${of}. ${AGAIN}`);
  if (size < COUNTS_END) throw cut("");
  const plausible = [8, 16].every((at) => start.readBigUInt64LE(at) <= MAX_ENTRIES);
  const printed = plausible ? spawnSync(process.execPath, [programPath("gguf-header"), path], READING).stdout : null;
  const header = parseJson(printed) as Header | undefined;
  if (!header) throw refusal(path, `is cut short or damaged, or is not a GGUF file. ${AGAIN}`);
  if (header.neededBytes > size) throw cut(`, and at least ${formatBytes(header.neededBytes - size)} are missing`);
  return header;
}

/** A command looks at its file several times, and each reading starts a process. */
const headers = new Map<string, Header>();

/** Blocks from all over it go into `hash`. Its name plays no part, so a copy has the same fingerprint. */
function readPart(path: string, hash: Hash): Header & { bytes: number } {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw refusal(path, "is not a file. Name a .gguf file.");
    return reading(path, (descriptor) => {
      const version = `${path} ${stats.size} ${stats.ctimeMs}`;
      const header = headers.get(version) ?? parse(path, descriptor, stats.size);
      headers.set(version, header);
      hash.update(`${stats.size} `);
      for (let block = 0; block < SAMPLED.blocks; block++)
        hash.update(bytesAt(descriptor, Math.floor((block * stats.size) / SAMPLED.blocks), SAMPLED.bytes));
      return { ...header, bytes: stats.size };
    });
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
    throw refusal(
      path,
      `${codeOf(error) === "ENOENT" ? "does not exist" : `cannot be read (${causeOf(error)})`}. Check the path.`,
    );
  }
}

function partsOf(path: string, { settings }: Header): string[] {
  const count = Number(settings["split.count"]) || 1;
  if (count === 1) return [path];
  const digits = (number: number): string => String(number).padStart(5, "0");
  const ending = (part: number): string => `-${digits(part)}-of-${digits(count)}.gguf`;
  if (settings["split.no"] !== 0 || !path.endsWith(ending(1)))
    throw refusal(path, `is one of ${count} parts. Name the first, whose name must end in ${ending(1)}.`);
  const paths = [path];
  for (let part = 2; part <= count; part++) {
    const next = path.slice(0, -ending(1).length) + ending(part);
    if (!existsSync(next)) throw refusal(next, `is missing. Download all ${count} parts of the model into one folder.`);
    paths.push(next);
  }
  return paths;
}

/** `path` is absolute. */
export function readGguf(path: string): GgufModel {
  const hash = createHash("sha256");
  const first = readPart(path, hash);
  const paths = partsOf(path, first);
  const parts = [first, ...paths.slice(1).map((each) => readPart(each, hash))];
  const [{ settings }, tensors] = [first, parts.flatMap((part) => part.tensors)];
  const kind = [
    settings["general.architecture"] === "clip" && "an image projector (mmproj)",
    settings["general.type"] === "adapter" && "a LoRA adapter",
    (tensors.length === 0 || !settings["general.architecture"]) && "a GGUF file with no model in it",
  ].find(Boolean);
  if (kind) throw refusal(path, `is ${kind}. Name the language model's own file.`);
  const bytes = parts.reduce((sum, part) => sum + part.bytes, 0);
  return { file: { path, bytes, fingerprint: hash.digest("hex").slice(0, 16) }, paths, settings, tensors };
}
