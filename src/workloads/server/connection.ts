// HTTP to one server. It follows no redirect and uses no proxy, so a key goes to this host alone.
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { codeOf, messageOf } from "../../core/errors.ts";
import { printable } from "../../core/strings.ts";
import { MIB } from "../../core/units.ts";
import { parseJson } from "../../system/files.ts";

/** A gateway's list of some hundred models is under 2 MiB. */
const MAX_REPLY_MIB = 8;
const MAX_QUOTED = 300;

/** One request has failed. `status` is the server's, when it refused it. */
export class RequestFailure extends Error {
  readonly status: number | null;

  constructor(message: string, status: number | null = null) {
    super(message);
    this.status = status;
  }
}

const NETWORK_CAUSES: Record<string, string> = {
  ECONNREFUSED: "The connection was refused. Check that the server is up, and the URL's port.",
  ENOTFOUND: "The server's name was not found. Check the URL.",
  EAI_AGAIN: "The server's name could not be looked up. Check the URL.",
  ECONNRESET: "The server cut the connection before the answer was complete. See its log.",
  EPROTO: "The server does not speak TLS. Use http:// in the URL.",
  EMFILE: "This client ran out of open files. Raise `ulimit -Hn`, or use fewer users.",
};

export function failureFrom(error: unknown): RequestFailure {
  if (error instanceof RequestFailure) return error;
  const cause = NETWORK_CAUSES[codeOf(error) ?? ""];
  return new RequestFailure(cause ?? `The request failed (${printable(messageOf(error))}). Check the URL.`);
}

export async function textOf(response: IncomingMessage): Promise<string> {
  let text = "";
  for await (const piece of response.setEncoding("utf8")) {
    text += piece;
    if (text.length > MAX_REPLY_MIB * MIB)
      throw new RequestFailure(`The server's reply is over ${MAX_REPLY_MIB} MiB. Check the URL.`);
  }
  return text;
}

export class Connection {
  private readonly key: string | null;
  private readonly client: typeof http | typeof https;
  private readonly agent: http.Agent;
  private readonly origin: string;

  constructor(origin: string, key: string | null) {
    this.origin = origin;
    this.key = key;
    this.client = origin.startsWith("https:") ? https : http;
    this.agent = new this.client.Agent({ keepAlive: true, maxFreeSockets: Number.POSITIVE_INFINITY });
  }

  /** A server's own words, which may repeat the key, made fit to store and show. */
  quoted(said: unknown): string {
    const { error, message, detail } = (said ?? {}) as Record<string, unknown>;
    const inner = error ?? message ?? detail;
    if (inner !== undefined) return this.quoted(inner);
    const text = typeof said === "string" ? said : (JSON.stringify(said) ?? "");
    return printable(this.key ? text.replaceAll(this.key, "[key]") : text)
      .trim()
      .slice(0, MAX_QUOTED)
      .replace(/\.$/, "");
  }

  /** Resolves to a reply whose status is 200, and throws for any other. */
  async send(path: string, body: object | null, signal: AbortSignal): Promise<IncomingMessage> {
    const response = await this.exchange(path, body && JSON.stringify(body), signal);
    const { statusCode: status = 0 } = response;
    if (status === 200) return response;
    const text = await textOf(response);
    throw new RequestFailure(
      this.refusal(status, /^\s*</.test(text) ? "" : this.quoted(parseJson(text) ?? text)),
      status,
    );
  }

  close(): void {
    this.agent.destroy();
  }

  private exchange(path: string, body: string | null, signal: AbortSignal): Promise<IncomingMessage> {
    const headers = {
      ...(body && { "content-type": "application/json" }),
      ...(this.key && { authorization: `Bearer ${this.key}` }),
    };
    return new Promise((resolve, reject) => {
      let answered = false;
      const options = { method: body ? "POST" : "GET", headers, agent: this.agent, signal };
      const request = this.client.request(this.origin + path, options, (response) => {
        answered = true;
        resolve(response);
      });
      request.on("error", (error) => {
        // A server may close a kept connection just as it is used again, which is no failure of its.
        const stale = !answered && request.reusedSocket && ["ECONNRESET", "EPIPE"].includes(codeOf(error) ?? "");
        if (stale) resolve(this.exchange(path, body, signal));
        else reject(error);
      });
      request.end(body ?? undefined);
    });
  }

  private refusal(status: number, said: string): string {
    // A server may quote a part of a wrong key, so its words are left out.
    if (status === 401 || status === 403)
      return this.key
        ? `The server refused the key (${status}). Check the variable that --api-key-env names.`
        : `The server wants a key (${status}). Put it in a variable, and name that with --api-key-env.`;
    if (status >= 300 && status < 400)
      return `The server redirects (${status}), which is not followed. Give its final URL.`;
    const answer = said ? `${status}: ${said}` : String(status);
    if (
      status === 413 ||
      (status < 500 &&
        status !== 429 &&
        /context (length|size|window)|too long|max.model.len|must (be <=|have less than)/i.test(said))
    )
      return `The prompt and the answer are too long for the model (${answer}). Lower prompt or generate.`;
    if (status === 429) return `The server takes no more requests (${answer}). Use fewer users.`;
    return `The server answered ${answer}. ${status >= 500 ? "See its log." : "Check the URL and the model."}`;
  }
}
