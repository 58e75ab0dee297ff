// Opens a user's ONNX file, and refuses one that cannot run. It reads little of the file, however large that is.
import { createHash } from "node:crypto";
import { closeSync, openSync, statSync } from "node:fs";
import { codeOf, UserError } from "../../core/errors.ts";
import type { ModelFile } from "../../core/job.ts";
import { printable } from "../../core/strings.ts";
import { formatBytes, GIB } from "../../core/units.ts";
import { BadModel } from "./bad-model.ts";
import { type Input, inputsOf } from "./inputs.ts";
import { readStructure, type Structure } from "./structure.ts";
import { findWeightFiles } from "./weight-files.ts";
import { CutShort, Malformed, WireFile } from "./wire.ts";

/** What the ONNX Runtime that ships with us takes. A test holds these to it. */
export const LIMITS = { irVersion: 13, opset: 26, oldestOpset: 7 } as const;
/** Protocol Buffers' own limit. */
const MAX_FILE_BYTES = 2 * GIB;
const SAMPLED_BLOCKS = 64;

const EXPORT = "Export the model to ONNX, as torch.onnx.export and optimum-cli do.";
const AGAIN = "Copy or download it again.";
/** How the files begin that people take for a model. */
const LOOKALIKES: [RegExp, string][] = [
  [/^$/, `is empty. ${AGAIN}`],
  [/^version https:\/\/git-lfs/, "is a Git LFS pointer and not the model. Run `git lfs pull` in its repository."],
  [/^\s*<(!doctype|html|\?xml)/i, "is a web page and not an ONNX model. Download the raw file."],
  [/^PK.{2}/s, `is a zip archive or a PyTorch checkpoint, not ONNX. Unpack it if it is an archive. ${EXPORT}`],
  [/^.\x8b/s, "is compressed with gzip. Unpack it first."],
  [/^GGUF/, "is a GGUF file, not ONNX. Rename it to end in .gguf."],
  [/^.{8}\{"/s, `is a safetensors file, not ONNX. ${EXPORT}`],
];

export interface Model {
  file: ModelFile;
  loadPath: string;
  structure: Structure;
  inputs: Input[];
}

function reading<T>(path: string, bytes: number, read: (file: WireFile) => T): T {
  const descriptor = openSync(path, "r");
  try {
    return read(new WireFile(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}

function parse(file: WireFile): Structure {
  const start = file.head(file.whole, 64).toString("latin1");
  // Every exporter writes the IR version first.
  if (!start.startsWith("\b"))
    throw new BadModel(LOOKALIKES.find(([pattern]) => pattern.test(start))?.[1] ?? `is not an ONNX model. ${EXPORT}`);
  const cutShort = new BadModel(`is cut short: it ends after ${formatBytes(file.whole.end)}. ${AGAIN}`);
  try {
    const structure = readStructure(file);
    // The opsets come after the graph.
    if (structure.opsets.size === 0) throw cutShort;
    if (!structure.hasOutputs) throw new Malformed();
    return structure;
  } catch (error) {
    if (error instanceof CutShort) throw cutShort;
    throw error instanceof Malformed ? new BadModel(`is damaged, or is not an ONNX model. ${AGAIN}`) : error;
  }
}

function requireVersions({ irVersion, opsets }: Structure): void {
  const opset = opsets.get("ai.onnx") ?? LIMITS.opset;
  if (opset > LIMITS.opset || opset < LIMITS.oldestOpset) {
    const range = `${LIMITS.oldestOpset} to ${LIMITS.opset}`;
    throw new BadModel(`needs opset ${opset}, and this ONNX Runtime runs ${range}. Export it with one of those.`);
  }
  if ((irVersion ?? 0) > LIMITS.irVersion) {
    const fix = `Save it again with ir_version set to ${LIMITS.irVersion}.`;
    throw new BadModel(`has IR version ${irVersion}, and this ONNX Runtime reads up to ${LIMITS.irVersion}. ${fix}`);
  }
}

/** The graph, and blocks from all over each file. Names and dates play no part, so a copy has the same one. */
function fingerprint({ digest }: Structure, files: readonly { path: string; bytes: number }[]): string {
  const hash = createHash("sha256").update(digest);
  // A model may keep each weight in a file of its own.
  const blocks = Math.ceil(SAMPLED_BLOCKS / Math.max(1, files.length - 1));
  for (const { path, bytes } of files) {
    hash.update(`${bytes} `);
    reading(path, bytes, (file) => {
      for (let block = 0; block < blocks; block++)
        hash.update(file.head({ start: Math.floor((block * bytes) / blocks), end: bytes }));
    });
  }
  return hash.digest("hex").slice(0, 16);
}

function read(path: string): Model {
  const stats = statSync(path);
  if (!stats.isFile()) throw new BadModel(`is ${stats.isDirectory() ? "a folder" : "not a file"}. Name an .onnx file.`);
  const structure = reading(path, stats.size, parse);
  if (stats.size >= MAX_FILE_BYTES)
    throw new BadModel("is over 2 GiB, which ONNX does not allow in one file. Save it with external weights.");
  requireVersions(structure);
  const weights = findWeightFiles(path, structure.external);
  const files = [{ path, bytes: stats.size }, ...weights.files];
  const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
  const file = { path, bytes, fingerprint: fingerprint(structure, files) };
  return { file, loadPath: weights.loadPath, structure, inputs: inputsOf(structure) };
}

/** `path` is absolute. */
export function readModel(path: string): Model {
  try {
    return read(path);
  } catch (error) {
    const code = codeOf(error);
    if (error instanceof BadModel) throw new UserError(printable(`${path} ${error.message}`));
    if (code === undefined) throw error;
    const why = ["ENOENT", "ENOTDIR"].includes(code)
      ? "does not exist. Check the path."
      : `cannot be read (${code}). Check the permissions of the file and its weights.`;
    throw new UserError(printable(`${path} ${why}`));
  }
}
