// Finding and reading the files that `--data` names, whatever their format.
import { opendir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, messageOf, UserError } from "../../core/errors.ts";
import { formatBytes, MIB } from "../../core/units.ts";

/** In one folder. ImageNet's training set has 1.3 million, over a thousand folders. */
const MOST_ENTRIES = 2_000_000;
const MOST_FOLDERS = 5000;
const MOST_FILE_BYTES = 256 * MIB;

export interface Format<Content> {
  help: string;
  /** To finish "FOLDER has no …". */
  what: string;
  /** The names that count in a folder. A file that is named outright may be called anything. */
  names: RegExp;
  /** Throws an error whose message finishes "FILE cannot be read: …". */
  decode(bytes: Buffer): Promise<Content>;
  /** How many of a batch's items it holds. */
  items(content: Content): number;
}

const CAUSES: Record<string, string> = {
  ENOENT: "does not exist. Check the path",
  ENOTDIR: "does not exist. Check the path",
  EACCES: "may not be read by this user. Change its permissions",
  ELOOP: "is a link that leads nowhere. Mend it",
};

export async function orExplain<T>(path: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof UserError) throw error;
    const cause =
      CAUSES[codeOf(error) ?? ""] ?? `cannot be read: ${messageOf(error).replace(/\.$/, "")}. Replace or remove it`;
    throw new UserError(`${path} ${cause}.`);
  }
}

async function entriesOf(folder: string): Promise<{ name: string; isFolder: boolean }[]> {
  const entries = [];
  for await (const entry of await opendir(folder, { bufferSize: 1024 })) {
    // macOS leaves a hidden ._NAME beside each file that it copies.
    if (entry.name.startsWith(".")) continue;
    const target = entry.isSymbolicLink() ? await stat(join(folder, entry.name)).catch(() => entry) : entry;
    if (entries.push({ name: entry.name, isFolder: target.isDirectory() }) > MOST_ENTRIES)
      throw new UserError(
        `${folder} has more than ${MOST_ENTRIES} entries, which is the limit. Give a smaller folder.`,
      );
  }
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** By name, a folder's own files before those of the folders in it. It looks no further than it is asked to. */
export async function* filesUnder(
  { names, what }: Pick<Format<unknown>, "names" | "what">,
  path: string,
): AsyncGenerator<string> {
  if (!(await orExplain(path, stat(path))).isDirectory()) return yield path;
  const folders = [path];
  const seen = new Set<string>();
  let found = false;
  for (let folder = folders.shift(); folder && seen.size < MOST_FOLDERS; folder = folders.shift()) {
    const { dev, ino } = await orExplain(folder, stat(folder, { bigint: true }));
    // Links can lead in a circle.
    if (seen.size === seen.add(`${dev} ${ino}`).size) continue;
    for (const { name, isFolder } of await orExplain(folder, entriesOf(folder))) {
      if (isFolder) folders.push(join(folder, name));
      else if (names.test(name)) {
        found = true;
        yield join(folder, name);
      }
    }
  }
  const where = folders.length > 0 ? ` in its first ${MOST_FOLDERS} folders` : "";
  if (!found) throw new UserError(`${path} has no ${what}${where}. Give --data a folder that has some.`);
}

export async function decodeFile<Content>(format: Pick<Format<Content>, "decode">, file: string): Promise<Content> {
  const stats = await stat(file);
  if (!stats.isFile()) throw new Error("it is not a regular file");
  if (stats.size === 0) throw new Error("it is empty");
  if (stats.size > MOST_FILE_BYTES)
    throw new Error(`it holds ${formatBytes(stats.size)}, and the limit is ${formatBytes(MOST_FILE_BYTES)}`);
  const bytes = await readFile(file);
  if (bytes.toString("latin1", 0, 23) === "version https://git-lfs")
    throw new UserError(`${file} is only a Git LFS pointer. Run \`git lfs pull\`.`);
  return format.decode(bytes);
}

/** The contents of the first files, until they hold this many items. */
export async function* readFiles<Content>(
  format: Format<Content>,
  path: string,
  wanted: number,
): AsyncGenerator<Content> {
  let items = 0;
  for await (const file of filesUnder(format, path)) {
    const content = await orExplain(file, decodeFile(format, file));
    yield content;
    items += format.items(content);
    if (items >= wanted) return;
  }
}

/** The picker places its jobs again on every key, and a sweep has many jobs, so a file that has not changed is decoded once. */
const itemCounts = new Map<string, Promise<number>>();

export async function validateFiles<Content>(
  format: Format<Content>,
  path: string,
  wanted: number,
  onProgress?: (fraction: number) => void,
): Promise<void> {
  let items = 0;
  for await (const file of filesUnder(format, path)) {
    const { size, ctimeMs } = await orExplain(file, stat(file));
    const key = [format.what, file, size, ctimeMs].join("\0");
    const count = itemCounts.get(key) ?? orExplain(file, decodeFile(format, file).then(format.items));
    itemCounts.set(key, count);
    items += await count;
    onProgress?.(Math.min(1, items / wanted));
    if (items >= wanted) return;
  }
}

/** The first few of the different kinds that were seen. */
export function someOf(kinds: ReadonlySet<string>): string {
  return [...[...kinds].slice(0, 3), ...(kinds.size > 3 ? [`${kinds.size - 3} more`] : [])].join("; ");
}
