// A model on the Hugging Face Hub, or in its cache, by the variables that Hugging Face's own tools follow.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { getHFHubCachePath, getRepoFolderName, listFiles } from "@huggingface/hub";
import { Agent, EnvHttpProxyAgent, fetch as fetchThrough } from "undici";
import { codeOf, EXIT, messageOf, UserError } from "../../core/errors.ts";
import { expandHome } from "../../core/home.ts";
import { MIB } from "../../core/units.ts";
import { readIfThere } from "../../system/files.ts";
import { MAX_REPLY_BYTES, noSuchFile, type Repository, refusal } from "./repository.ts";

const TIMEOUT_SECONDS = 30;
const MAX_FILES = 10_000;

export interface HubId {
  repo: string;
  revision: string;
  /** A file in it, or a GGUF quantisation such as Q4_K_M. */
  part: string | null;
}

/** The Hub did not answer, which a copy in the cache can make up for. */
export class Unreachable extends UserError {}

/** `owner/name`, then maybe `@revision`, and `:QUANT` or `/file.gguf`. */
export function parseHubId(text: string): HubId | null {
  const id = text.replace(/^(https:\/\/)?(huggingface|hf)\.co\//, "");
  const [, repo, revision = "main", quantization, file] =
    /^(\w[\w.-]*\/\w[\w.-]*)(?:@(\w[\w.-]*))?(?::([\w.-]+)|\/(.+\.gguf))?$/.exec(id) ?? [];
  return repo && !/\.(json|gguf|safetensors)$/i.test(repo)
    ? { repo, revision, part: quantization ?? file ?? null }
    : null;
}

export const isOffline = (env: NodeJS.ProcessEnv): boolean =>
  [env.HF_HUB_OFFLINE, env.TRANSFORMERS_OFFLINE].some((value) => /^(1|on|yes|true)$/i.test(value ?? ""));

/** Its snapshot's folder, if any of it has been downloaded. */
export function cachedFolder({ repo, revision }: HubId): string | null {
  const root = join(expandHome(getHFHubCachePath()), getRepoFolderName({ name: repo, type: "model" }));
  const folder = join(root, "snapshots", readIfThere(join(root, "refs", revision))?.trim() || revision);
  return existsSync(folder) ? folder : null;
}

function tokenOf(env: NodeJS.ProcessEnv): string | null {
  const home = env.HF_HOME ?? join(env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "huggingface");
  const saved = (): string | null => readIfThere(expandHome(env.HF_TOKEN_PATH ?? join(home, "token")));
  const token = (env.HF_TOKEN || env.HUGGING_FACE_HUB_TOKEN || saved())?.trim();
  if (token && !/^[!-~]+$/.test(token))
    throw new UserError("The Hugging Face token is not one word of ASCII. Set HF_TOKEN again.");
  return token || null;
}

function whyRefused(status: number, code: string | null, { repo, revision }: HubId, hasToken: boolean): UserError {
  const token = hasToken ? "see that HF_TOKEN is of an account that may read it" : "set HF_TOKEN";
  if (code === "GatedRepo") return refusal(`${repo} is gated. Accept its terms on its page on the Hub, and ${token}.`);
  if (code === "RevisionNotFound")
    return refusal(`${repo} has no revision "${revision}". Leave it out, or name a branch, tag or commit.`);
  if ([401, 403, 404].includes(status))
    return refusal(
      `${repo} is no folder here, and the Hub has no such model that you may read (${status}). Check its name; if it is private or gated, ${token}.`,
    );
  return new Unreachable(
    `The Hub answered ${status}. Try again later${status === 429 && !hasToken ? ", or set HF_TOKEN" : ""}.`,
    EXIT.failed,
  );
}

export function hubRepository(id: HubId, env: NodeJS.ProcessEnv): Repository {
  const hubUrl = (env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  if (!/^https?:/.test(hubUrl) || !URL.canParse(hubUrl))
    throw new UserError("HF_ENDPOINT is no URL. Write it like https://huggingface.co.");
  const { origin, host } = new URL(hubUrl);
  const token = tokenOf(env);
  const proxied = Object.entries(env).some(([name, value]) => /^https?_proxy$/i.test(name) && value);
  const dispatcher = proxied ? new EnvHttpProxyAgent() : new Agent();

  /** The token goes to the Hub alone: `fetch` drops it when it is redirected to another host. */
  async function ask(url: string, init: RequestInit | undefined): Promise<Response> {
    const headers = Object.fromEntries(new Headers(init?.headers));
    // With this the Hub would describe a file in place of sending it.
    if (headers.accept?.includes("xet")) delete headers.accept;
    if (token && new URL(url).origin === origin) headers.authorization = `Bearer ${token}`;
    const reply = await fetchThrough(url, {
      method: init?.method,
      headers,
      dispatcher,
      signal: AbortSignal.timeout(1000 * TIMEOUT_SECONDS),
    });
    const code = reply.headers.get("x-error-code");
    if (!reply.ok) {
      await reply.body?.cancel();
      if (reply.status === 416) return new Response("", { status: 206 });
      if (reply.status === 404 && url.includes("/resolve/") && [null, "EntryNotFound"].includes(code))
        return noSuchFile();
      throw whyRefused(reply.status, code, id, token !== null);
    }
    // A mirror that ignores ranges sends the whole file, of which only the range is kept.
    const [, from = 0, to = Number.POSITIVE_INFINITY] = (
      /(\d+)-(\d+)/.exec(reply.status === 200 ? (headers.range ?? "") : "") ?? []
    ).map(Number);
    const pieces: Uint8Array[] = [];
    let bytes = 0;
    for await (const piece of reply.body ?? []) {
      bytes += piece.length;
      if (bytes > MAX_REPLY_BYTES)
        throw refusal(
          `A reply from ${host} is over ${MAX_REPLY_BYTES / MIB} MiB, which no model's header is. Check HF_ENDPOINT.`,
        );
      pieces.push(piece);
      if (bytes > to && reply.headers.has("content-length") && !reply.headers.has("content-encoding")) break;
    }
    const whole = reply.headers.has("content-encoding") ? bytes : (reply.headers.get("content-length") ?? bytes);
    const known = { etag: "none", "content-range": `bytes */${whole}`, ...Object.fromEntries(reply.headers) };
    return new Response(Buffer.concat(pieces).subarray(from, to + 1), { status: reply.status, headers: known });
  }

  const limited: typeof fetch = (url, init) =>
    ask(String(url), init).catch((error) => {
      if (error instanceof UserError) throw error;
      const cause =
        error.name === "TimeoutError"
          ? `no answer in ${TIMEOUT_SECONDS} s`
          : (codeOf(error.cause) ?? messageOf(error.cause ?? error));
      throw new Unreachable(
        `The Hub at ${host} cannot be reached (${cause}). Check the network and HF_ENDPOINT, or name a folder or a config.json.`,
        EXIT.failed,
      );
    });
  const access = { repo: id.repo, revision: id.revision, hubUrl, fetch: limited, xet: false } as const;
  return {
    name: id.repo,
    access,
    async list() {
      const paths: string[] = [];
      for await (const { path } of listFiles({ ...access, recursive: true })) if (paths.push(path) >= MAX_FILES) break;
      return paths;
    },
  };
}
