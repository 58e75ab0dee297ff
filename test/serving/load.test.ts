import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { execute } from "../../src/bench/job/execute.ts";
import { failureOf } from "../../src/bench/job/failure.ts";
import type { Job, Params } from "../../src/core/job.ts";
import { NO_OPTIONS } from "../../src/core/request.ts";
import type { Measurement } from "../../src/core/result.ts";
import type { Backend } from "../../src/graph/backend.ts";
import { figuresOf } from "../../src/workloads/server/figures.ts";
import { searchUsers } from "../../src/workloads/server/search.ts";
import { serverWorkload } from "../../src/workloads/server/workload.ts";
import { box, ENDLESS } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { event, type Timing, timedServer, token } from "./timed-server.ts";

async function serving(timing: Partial<Timing> = {}) {
  const server = await timedServer(timing);
  onTestFinished(server.close);
  return server;
}

/** In this process, which is much quicker than through the queue. */
async function load(url: string, params: Params = {}, options = {}): Promise<Partial<Measurement>> {
  const job = {
    params: { generate: 4, ...params },
    options: { ...NO_OPTIONS, quick: true, ...options },
    device: {},
    devices: [],
  };
  return execute(job as unknown as Job, serverWorkload(url), {} as Backend, { send() {}, ready: async () => {} }).catch(
    failureOf,
  );
}

const refuse = (response: ServerResponse, status: number, message: string) =>
  response.writeHead(status).end(JSON.stringify({ error: { message } }));
const streaming = (response: ServerResponse) => response.writeHead(200, { "content-type": "text/event-stream" });

test("tokens are the server's count and not chunks, the role is no token, and no two prompts start alike", async () => {
  const { url, seen } = await serving({ tokensPerChunk: 5, firstTokenMs: 50 });
  const { serving: figures, warnings } = await load(`${url}/v1/chat/completions`, {
    users: 3,
    prompt: 200,
    generate: 11,
  });
  expect(figures).toMatchObject({
    users: 3,
    model: "timed",
    answeredRequests: 9,
    failedRequests: 0,
    promptTokens: 200,
    outputTokens: 11,
  });
  expect(figures!.outputTokensPerSecond).toBeCloseTo(11 * figures!.requestsPerSecond!);
  expect(figures!.firstTokenSeconds.median).toBeGreaterThan(0.045);
  expect(warnings!.join()).not.toMatch(/early|failed/);
  const starts = seen.flatMap(({ prompt }) => (prompt ? prompt.split(" ", 6).join() : []));
  expect(new Set(starts).size).toBe(starts.length);
});

test("answers that end early are said to, and count for their own length", async () => {
  const { serving: figures, warnings } = await load((await serving({ mostTokens: 3 })).url, { generate: 50 });
  expect(figures).toMatchObject({ shortAnswers: 6, outputTokens: 3 });
  expect(warnings).toContainEqual(expect.stringMatching(/^6 of 6 answers ended early: they have 3 tokens/));
});

const after = (trials: number, act: (response: ServerResponse) => unknown): Partial<Timing> => ({
  intercept: (_, response, __, count) => count > trials && [act(response)],
});

test.for<[string, Partial<Timing>, RegExp, Params?]>([
  ["no key", { intercept: (_, response) => refuse(response, 401, "no") }, /wants a key.*--api-key-env/],
  ["an unknown model", {}, /no model "timid". Did you mean "timed"/, { model: "timid" }],
  ["several models", { models: ["a", "b"] }, /has 2 models.*--set model=/],
  [
    "a long prompt",
    after(2, (response) => refuse(response, 400, "This model's maximum context length is 9\ntokens")),
    /too long for the model \(400: This model's/,
  ],
  [
    "a cut connection",
    after(2, (response) => streaming(response).write(token("a"), () => response.destroy())),
    /cut its stream/,
  ],
  ["a stream that just ends", after(2, (response) => streaming(response).end(token("a"))), /cut its stream/],
  [
    "an error in the stream",
    after(2, (response) => streaming(response).end(event({ error: { message: "CUDA \x1b[2J" } }))),
    /broke off its answer \(CUDA \?\[2J\)/,
  ],
  ["a hang at once", { intercept: () => true }, /hangs: it sent no token for 1 s/, { stall: 1 }],
  ["a hang under load", after(2, (response) => streaming(response).write(token("a"))), /hangs/, { stall: 1 }],
  ["no counts", { reportsUsage: false }, /does not report its tokens/],
  ["no stream", after(0, (response) => response.end("{}")), /does not stream/],
  [
    "an endless reply",
    after(0, (response) => streaming(response).write("a".repeat(2 ** 21))),
    /far more than max_tokens/,
  ],
  [
    "a redirect",
    { intercept: (_, response) => response.writeHead(307, { location: "/elsewhere" }).end() },
    /redirects/,
  ],
])("%s gets one line with the cause, and no speed", async ([, timing, words, params]) => {
  const {
    status,
    reason,
    itemsPerSecond,
    serving: figures,
  } = await load((await serving(timing)).url, { users: 1, ...params });
  expect([status, reason, itemsPerSecond, figures?.outputTokensPerSecond ?? null]).toEqual([
    "failed",
    expect.stringMatching(words),
    undefined,
    null,
  ]);
  expect(reason).not.toContain("\n");
});

test("a refused connection is named", async () => {
  const { url, close } = await serving();
  close();
  expect((await load(url)).reason).toMatch(/^The connection was refused/);
});

test("failed requests are counted, add no tokens and rank as the slowest", async () => {
  const { url } = await serving({
    intercept: (_, response, __, count) => count % 5 === 4 && refuse(response, 500, "oops"),
  });
  const { status, serving: figures, warnings } = await load(url, {}, { samples: 5 });
  expect([status, figures!.firstTokenSeconds.p99, figures!.tokenSeconds.p99]).toEqual(["ok", null, null]);
  expect(figures!.outputTokensPerSecond).toBeCloseTo(4 * figures!.requestsPerSecond!);
  expect(warnings).toContainEqual(
    expect.stringMatching(new RegExp(`^${figures!.failedRequests} of \\d+ requests failed.*500: oops`)),
  );
});

test("a request that is never answered while others are counts as failed", async () => {
  const { url } = await serving({ intercept: (_, __, ___, count) => count === 3 });
  expect((await load(url, { stall: 1 }, { durationSeconds: 3 })).serving).toMatchObject({ failedRequests: 1 });
});

test("a hosted API's refusals of fields, and a base model's of chat, change the request", async () => {
  const { url, seen } = await serving({
    intercept(request, response, body) {
      if (body.ignore_eos) return refuse(response, 400, "Unrecognized request argument supplied: ignore_eos");
      if (body.max_tokens) return refuse(response, 400, "Use 'max_completion_tokens' instead");
      return request.url!.includes("chat") && refuse(response, 400, "the tokenizer has no chat template");
    },
  });
  expect([(await load(url)).status, seen.at(-1)!.path]).toEqual(["ok", "/v1/completions"]);
});

test("a client that is busy all the time says that it was the limit", () => {
  const limited = (busyShare: number) =>
    figuresOf([{ seconds: 1, busyShare, answers: [], failures: [] }], 1, 1).clientLimited;
  expect([limited(0.5), limited(0.97)]).toEqual([false, true]);
});

test.for([0, 1, 5, 16, 100, 5000])("the search finds the %i users that meet a goal, or a few fewer", async (most) => {
  const { users, search } = await searchUsers(
    { firstTokenSeconds: 1, tokenSeconds: 1 },
    Number.POSITIVE_INFINITY,
    async (count) => ({
      ...figuresOf([], count, 1),
      firstTokenSeconds: { median: 0, p99: count <= most ? 1 : 2 },
    }),
  );
  expect(users).toBeLessThanOrEqual(most);
  expect(users).toBeGreaterThanOrEqual(Math.min(4096, Math.ceil(most / 1.06)));
  expect(search.endedBy).toBe(most > 4096 ? "limit" : "goal");
});

test("users=auto stores the count that it found, and history, compare, charts and exports take such results", async () => {
  // It refuses more than three at once, which no load on this machine changes.
  let open = 0;
  const { url } = await serving({
    intercept(request, response) {
      if (request.method !== "POST") return false;
      if (open >= 3) return refuse(response, 429, "busy");
      open++;
      response.on("close", () => open--);
      return false;
    },
  });
  const { json, cli } = box({ GPUBENCH_TUI_DEVICE: "0" });
  const [found] = (await json("run", url, "--quick", "--set=users=auto", "--set=ttft=60000", "--set=tpot=60000"))
    .results;
  expect(found).toMatchObject({
    status: "ok",
    workload: url,
    device: { kind: "server" },
    energy: null,
    params: { users: 3 },
    serving: { users: 3 },
  });
  const other = await serving();
  expect((await cli("run", other.url, "--quick", "--set=users=1,2", "--tag=b")).stdout).toMatch(
    /by users: time between tokens/,
  );
  await json("run", url, "--quick", "--set=users=2", "--tag=a");
  const { comparisons } = await json("compare", "a", "b");
  expect(comparisons).toMatchObject([{ differences: expect.arrayContaining([`server: ${url} → ${other.url}`]) }]);
  const path = join(scratch(), "all.csv");
  await cli("export", "--output", path, "--anonymous");
  expect(readFileSync(path, "utf8")).toMatch(/first_token_p99_seconds/);
  expect(readFileSync(path, "utf8")).not.toContain("127.0.0.1");
});

test("a key reaches its server through a runner that never had it, and is in no file or output", async () => {
  const key = "sk-only-in-memory";
  const { url, seen } = await serving({
    intercept: (request, response, _, count) =>
      count === 4 && refuse(response, 500, `bad ${request.headers.authorization}`),
  });
  const plain = box({ OPENAI_API_KEY: key });
  const keyed = box({ MY_KEY: key }, plain.stateDir);
  const stored = () =>
    execFileSync("sh", ["-c", 'grep -rl "$0" "$1" || true', key, plain.stateDir], { encoding: "utf8" });
  const [endless] = (await plain.json("run", ...ENDLESS, "--detach")).jobs;
  await keyed.json("run", url, "--quick", "--api-key-env", "MY_KEY", "--detach");
  expect(stored()).toBe("");
  await plain.cli("queue", "stop", endless.id);
  await plain.cli("queue", "wait");
  expect(new Set(seen.splice(0).map((each) => each.key))).toEqual(new Set([`Bearer ${key}`]));
  expect(JSON.stringify(await plain.json("history"))).toContain("bad Bearer [key]");
  expect(stored()).toBe("");
  await plain.untilNothingRuns();

  await plain.json("run", url, "--quick");
  expect(new Set(seen.map((each) => each.key))).toEqual(new Set([undefined]));
  for (const args of [
    [url, "--api-key-env", key],
    [url.replace("//", `//me:${key}@`)],
    [url, "http://127.0.0.1:1", "--api-key-env", "MY_KEY"],
  ]) {
    const { status, stderr } = await keyed.cli("run", ...args);
    expect([status, stderr.includes(key), stderr]).toEqual([2, false, expect.stringContaining("--api-key-env")]);
  }
});
