// An OpenAI-compatible server whose timings are known, on loopback.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface Timing {
  firstTokenMs: number;
  tokenMs: number;
  tokensPerChunk: number;
  /** Its answers end here, whatever is asked. */
  mostTokens: number;
  reportsUsage: boolean;
  models: string[];
  /** Gives true when it has dealt with the request itself. `count` is of the completions so far. */
  intercept(request: IncomingMessage, response: ServerResponse, body: Record<string, unknown>, count: number): unknown;
  /** Added to the first token's time, given the requests that are open. */
  queueMs(open: number): number;
}

export const event = (data: object): string => `data: ${JSON.stringify(data)}\n\n`;
export const token = (content: string): string =>
  event({
    id: "chatcmpl-0",
    object: "chat.completion.chunk",
    created: 0,
    model: "timed",
    choices: [{ index: 0, delta: { content }, finish_reason: null }],
  });

export async function timedServer(given: Partial<Timing> = {}) {
  const {
    firstTokenMs = 20,
    tokenMs = 2,
    tokensPerChunk = 1,
    mostTokens = 1e9,
    reportsUsage = true,
    models = ["timed"],
  } = given;
  const seen: { path: string; key: string | undefined; prompt: string }[] = [];
  /** As it sent them, by its own clock. */
  const answers: { endMs: number; tokens: number; firstTokenMs: number; tokenMs: number }[] = [];
  let [count, open] = [0, 0];

  const server = createServer(async (request, response) => {
    const startMs = performance.now();
    const body = request.method === "POST" ? ((await json(request)) as Record<string, unknown>) : {};
    const prompt = JSON.stringify(body.messages ?? body.prompt) ?? "";
    seen.push({ path: request.url!, key: request.headers.authorization, prompt });
    if (given.intercept?.(request, response, body, request.method === "POST" ? ++count : 0)) return;
    if (request.method !== "POST") return response.end(JSON.stringify({ data: models.map((id) => ({ id })) }));
    const tokens = Math.min(mostTokens, Number(body.max_tokens ?? body.max_completion_tokens));
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(event({ choices: [{ index: 0, delta: { role: "assistant", content: "" } }] }));
    const dueMs = startMs + firstTokenMs + (given.queueMs?.(open + 1) ?? 0);
    let [sent, firstMs] = [0, 0];
    open++;
    response.on("close", () => open--);
    const next = (): void => {
      if (response.destroyed) return;
      const [size, nowMs] = [sent === 0 ? 1 : Math.min(tokensPerChunk, tokens - sent), performance.now()];
      firstMs ||= nowMs;
      sent += size;
      if (sent < tokens) {
        response.write(token(" word".repeat(size)));
        return void setTimeout(next, dueMs + tokenMs * (Math.min(tokens, sent + tokensPerChunk) - 1) - nowMs);
      }
      const usage = { prompt_tokens: 10 + prompt.split(" ").length, completion_tokens: tokens };
      const finish = event({ choices: [{ index: 0, delta: {}, finish_reason: "length" }] });
      response.end(
        `${token(" word".repeat(size))}${finish}${reportsUsage ? event({ choices: [], usage }) : ""}data: [DONE]\n\n`,
      );
      answers.push({
        endMs: nowMs,
        tokens,
        firstTokenMs: firstMs - startMs,
        tokenMs: (nowMs - firstMs) / (tokens - 1),
      });
    };
    setTimeout(next, dueMs - performance.now());
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 1024 }), "listening");
  const close = (): void => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, seen, answers, close };
}
