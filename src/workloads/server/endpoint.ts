// A model on an OpenAI-compatible server, and the form of request that this server takes.
import { printable, suggest } from "../../core/strings.ts";
import { parseJson } from "../../system/files.ts";
import { type Answer, readAnswer } from "./answer.ts";
import { Connection, failureFrom, RequestFailure, textOf } from "./connection.ts";
import { randomPrompt } from "./prompts.ts";

const LIST_TIMEOUT_SECONDS = 15;
/** So many words make two prompts differ. Two trial prompts then show the tokens of a word, and of the chat template. */
const WORDS = { least: 6, second: 38 };

export interface EndpointSetup {
  url: URL;
  key: string | null;
  model: string | null;
  promptTokens: number;
  outputTokens: number;
  /** A server that is silent for this long hangs. */
  stallSeconds: number;
}

export interface Endpoint {
  model: string;
  /** Whether it can be told to generate to the full length. */
  ignoresEos: boolean;
  ask(signal: AbortSignal, onToken: (atMs: number) => void): Promise<Answer>;
  close(): void;
}

export const hangs = (seconds: number): RequestFailure =>
  new RequestFailure(
    `The server hangs: it sent no token for ${Math.round(seconds)} s. See its log, or raise stall if it is only slow.`,
  );

async function within<T>(seconds: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const signal = AbortSignal.timeout(Math.ceil(1000 * seconds));
  return work(signal).catch((error) => {
    throw signal.aborted ? hangs(seconds) : failureFrom(error);
  });
}

/** Some servers answer to any name, so the name is held against their list. */
async function modelOf(connection: Connection, path: string, { model, stallSeconds }: EndpointSetup): Promise<string> {
  const list = await within(Math.min(stallSeconds, LIST_TIMEOUT_SECONDS), async (signal) =>
    textOf(await connection.send(path, null, signal)),
  ).catch((failure: RequestFailure) => {
    if (![404, 405].includes(failure.status ?? 0)) throw failure;
    return null;
  });
  const { data } = (parseJson(list) ?? {}) as { data?: { id?: unknown; aliases?: unknown }[] };
  const listed = (Array.isArray(data) ? data : []).filter((each) => typeof each?.id === "string");
  const names = listed.map(({ id }) => String(id));
  const refuse = (text: string): RequestFailure => new RequestFailure(printable(text).slice(0, 1000));
  if (model === null) {
    if (names[0] !== undefined && names.length === 1) return names[0];
    if (names.length === 0)
      throw refuse(`The server lists no model at ${path}. Check the URL, or name one with --set model=NAME.`);
    throw refuse(
      `The server has ${names.length} models, such as ${names.slice(0, 5).join(", ")}. Name one with --set model=NAME.`,
    );
  }
  const known = [...names, ...listed.flatMap(({ aliases }) => aliases)];
  if (names.length === 0 || known.includes(model) || known.includes(`${model}:latest`)) return model;
  throw refuse(`The server has no model "${model}". ${suggest(model, names)}`);
}

/** Throws a RequestFailure for a server that cannot be loaded. */
export async function openEndpoint(setup: EndpointSetup): Promise<Endpoint> {
  const { url, promptTokens, outputTokens, stallSeconds } = setup;
  const base = url.pathname.replace(/(\/chat)?\/completions\/?$|\/models\/?$|\/$/, "") || "/v1";
  const connection = new Connection(url.origin, setup.key);
  const model = await modelOf(connection, `${base}/models`, setup);
  const form = { chat: !/(?<!\/chat)\/completions\/?$/.test(url.pathname), ignoresEos: true, limit: "max_tokens" };

  async function ask(
    words: number,
    maxTokens: number,
    signal: AbortSignal,
    onToken = (_: number): void => {},
  ): Promise<Answer> {
    const prompt = randomPrompt(words);
    const body = {
      model,
      ...(form.chat ? { messages: [{ role: "user", content: prompt }] } : { prompt }),
      [form.limit]: maxTokens,
      ...(form.ignoresEos && { ignore_eos: true }),
      stream: true,
      stream_options: { include_usage: true },
    };
    const sentAtMs = performance.now();
    const response = await connection.send(`${base}${form.chat ? "/chat" : ""}/completions`, body, signal);
    return readAnswer(response, { sentAtMs, maxTokens, onToken, quoted: (said) => connection.quoted(said) });
  }

  /** Hosted APIs refuse fields that they do not know, and a base model has no chat template. */
  async function trial(words: number, triesLeft = 2): Promise<number | null> {
    try {
      return (await within(stallSeconds, (signal) => ask(words, Math.min(2, outputTokens), signal))).promptTokens;
    } catch (error) {
      const { message, status } = error as RequestFailure;
      if (form.ignoresEos && message.includes("ignore_eos")) form.ignoresEos = false;
      else if (
        form.limit === "max_tokens" &&
        message.includes("max_completion_tokens") &&
        !message.includes("too long")
      )
        form.limit = "max_completion_tokens";
      else if (form.chat && (/chat.template/i.test(message) || (status === 404 && !/model\b.*\bnot/i.test(message))))
        form.chat = false;
      else if (triesLeft > 0 && isPassing(error as RequestFailure) && !message.includes("hangs"))
        return trial(words, triesLeft - 1);
      else throw error;
      return trial(words, triesLeft);
    }
  }

  const [few, more] = [await trial(WORDS.least), await trial(WORDS.second)];
  const perWord = few && more && more > few ? (more - few) / (WORDS.second - WORDS.least) : null;
  const words = Math.max(
    WORDS.least,
    Math.round(few && perWord ? WORDS.least + (promptTokens - few) / perWord : promptTokens),
  );
  return {
    model: printable(model),
    ignoresEos: form.ignoresEos,
    ask: (signal, onToken) => ask(words, outputTokens, signal, onToken),
    close: () => connection.close(),
  };
}

/** Whether the next request may fare better. A refusal of what was asked would only be repeated. */
export const isPassing = ({ status }: RequestFailure): boolean =>
  status === null || status >= 500 || status === 408 || status === 429;
