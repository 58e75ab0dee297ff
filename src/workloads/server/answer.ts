// Times one streamed answer.
import type { IncomingMessage } from "node:http";
import { createParser } from "eventsource-parser";
import { KIB, MIB } from "../../core/units.ts";
import { parseJson } from "../../system/files.ts";
import { RequestFailure } from "./connection.ts";

/** A token's event is about 250 bytes. */
const MAX_STREAM = { bytes: MIB, bytesPerToken: 4 * KIB };

export interface Answer {
  /** By the server's own count. */
  promptTokens: number | null;
  outputTokens: number;
  seconds: number;
  firstTokenSeconds: number;
  /** Null when it all came at once. */
  tokenSeconds: number | null;
}

interface Chunk {
  error?: unknown;
  choices?: { text?: string; delta?: Record<string, unknown>; finish_reason?: string | null }[];
  usage?: { prompt_tokens?: number; completion_tokens?: number };
}

export interface Listening {
  sentAtMs: number;
  maxTokens: number;
  onToken(atMs: number): void;
  quoted(said: unknown): string;
}

/** Most servers first send the role alone, before the model has computed anything. */
function hasTokens({ text, delta }: NonNullable<Chunk["choices"]>[number]): boolean {
  const calls = delta?.tool_calls as unknown[] | undefined;
  return Boolean(text || delta?.content || delta?.reasoning_content || delta?.reasoning || calls?.length);
}

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) >= 0;

export function readAnswer(
  response: IncomingMessage,
  { sentAtMs, maxTokens, onToken, quoted }: Listening,
): Promise<Answer> {
  let [firstMs, lastMs, nowMs, events, length] = [Number.NaN, Number.NaN, 0, 0, 0];
  let usage: Chunk["usage"];
  let [finished, done] = [false, false];

  function take(data: string): void {
    done ||= data === "[DONE]";
    if (done) return;
    const chunk = parseJson(data) as Chunk | undefined;
    if (!chunk) throw new RequestFailure("The server's stream is not JSON. Check that the URL is an OpenAI API's.");
    if (chunk.error) throw new RequestFailure(`The server broke off its answer (${quoted(chunk.error)}). See its log.`);
    const choice = chunk.choices?.[0];
    usage = chunk.usage ?? usage;
    if (choice?.finish_reason === "abort" || choice?.finish_reason === "error")
      throw new RequestFailure("The server broke off its answer. See its log.");
    if (choice && hasTokens(choice)) {
      if (events++ === 0) firstMs = nowMs;
      lastMs = nowMs;
      onToken(nowMs);
    }
    // The last tokens may have no text.
    if (choice?.finish_reason) [finished, lastMs] = [true, nowMs];
  }

  function conclude(): Answer {
    if (!finished && !done)
      throw new RequestFailure(
        /event-stream/.test(response.headers["content-type"] ?? "") || events > 0
          ? "The server cut its stream before the answer was complete. See its log."
          : "The server does not stream its answer. Check that the URL is an OpenAI API's.",
      );
    const { completion_tokens: outputTokens, prompt_tokens: promptTokens } = usage ?? {};
    if (!isCount(outputTokens))
      throw new RequestFailure(
        done
          ? "The server does not report its tokens, and chunks are not tokens. Use a version with stream_options.include_usage."
          : "The server cut its stream before its count of tokens. See its log.",
      );
    const endMs = Number.isNaN(lastMs) ? nowMs : lastMs;
    return {
      promptTokens: isCount(promptTokens) ? promptTokens : null,
      outputTokens,
      seconds: (endMs - sentAtMs) / 1000,
      firstTokenSeconds: ((events > 0 ? firstMs : endMs) - sentAtMs) / 1000,
      tokenSeconds: events > 1 && outputTokens > 1 ? (endMs - firstMs) / 1000 / (outputTokens - 1) : null,
    };
  }

  const parser = createParser({ onEvent: ({ data }) => take(data) });
  return new Promise((resolve, reject) => {
    const guarded = (work: () => void): void => {
      try {
        work();
      } catch (error) {
        response.destroy();
        reject(error);
      }
    };
    // Events, since an async iterator costs a promise for each token of each stream.
    response.setEncoding("utf8").on("data", (text: string) =>
      guarded(() => {
        nowMs = performance.now();
        length += text.length;
        if (length > MAX_STREAM.bytes + MAX_STREAM.bytesPerToken * maxTokens)
          throw new RequestFailure("The server sends far more than max_tokens allows. Check the URL.");
        parser.feed(text);
        if (!done) return;
        resolve(conclude());
        // One that keeps the stream open would else gather connections.
        setImmediate(() => response.complete || response.destroy());
      }),
    );
    response.on("error", () => {}).on("close", () => guarded(() => resolve(conclude())));
  });
}
