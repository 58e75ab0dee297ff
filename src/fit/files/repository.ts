// A model's files as Hugging Face's libraries reach them: over HTTP. A folder is given the same face, with no socket.
import { readdirSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { causeOf, UserError } from "../../core/errors.ts";
import { printable } from "../../core/strings.ts";
import { MIB } from "../../core/units.ts";

/** The index of a model with a quarter of a million tensors is about 25 MiB. */
export const MAX_REPLY_BYTES: number = 128 * MIB;

export interface Repository {
  /** For messages. */
  name: string;
  /** What the libraries' functions take. */
  access: { repo: string; revision: string; hubUrl: string; fetch: typeof fetch; xet: false };
  /** The paths of its files. */
  list(): Promise<string[]>;
}

export const refusal = (text: string, exitStatus?: number): UserError => new UserError(printable(text), exitStatus);

export const noSuchFile = (): Response =>
  new Response("", { status: 404, headers: { "X-Error-Code": "EntryNotFound" } });

/** The path in the repository that a library's URL asks for. */
export const pathIn = (url: unknown): string =>
  decodeURIComponent(new URL(String(url)).pathname.replace(/^.*?\/resolve\/[^/]+\//, ""));

async function readRange(path: string, init: RequestInit | undefined): Promise<Response> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return noSuchFile();
  const [, from = 0, to = stats.size] = (/(\d+)-(\d+)/.exec(new Headers(init?.headers).get("range") ?? "") ?? []).map(
    Number,
  );
  const length = Math.max(0, Math.min(to + 1, stats.size) - from);
  if (length > MAX_REPLY_BYTES) throw new Error(`it is over ${MAX_REPLY_BYTES / MIB} MiB`);
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(length), 0, length, from).finally(() => file.close());
  return new Response(buffer, {
    status: 206,
    headers: { etag: "local", "content-range": `bytes ${from}-${to}/${stats.size}` },
  });
}

export function folderRepository(folder: string): Repository {
  const read: typeof fetch = (url, init) => {
    const path = join(folder, pathIn(url));
    return readRange(path, init).catch((error) => {
      throw refusal(`${path} cannot be read (${causeOf(error)}). Check the path.`);
    });
  };
  return {
    name: folder,
    access: { repo: "local/model", revision: "main", hubUrl: "http://folder.invalid", xet: false, fetch: read },
    list: async () => readdirSync(folder),
  };
}
