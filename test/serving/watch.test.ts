import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { Occupancy } from "../../src/core/occupancy.ts";
import type { Server, Snapshot } from "../../src/core/reading.ts";
import { UNKNOWN_SERVER } from "../../src/core/server.ts";
import { unknownGpu, unknownProcess } from "../../src/core/unknown.ts";
import { serverCommand } from "../../src/telemetry/servers/commands.ts";
import { followServers, serverOfProcess } from "../../src/telemetry/servers/find.ts";
import { lookAtMetrics } from "../../src/telemetry/servers/metrics.ts";
import { readServers, watchServers } from "../../src/telemetry/servers/watch.ts";
import { type TimedLook, withLook, withReadings } from "../../src/telemetry/servers/window.ts";
import { serverLimit } from "../../src/text/server.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { until } from "../support/until.ts";
import { type Timing, timedServer } from "./timed-server.ts";

test.for([
  [
    "/opt/v/bin/python3.12 /opt/v/bin/vllm serve Qwen/Qwen3-32B --port=8001 -tp 2",
    { engine: "vllm", port: 8001, model: "Qwen/Qwen3-32B", gpuCount: 2 },
  ],
  [
    "python3 -u -m vllm.entrypoints.openai.api_server --model m --served_model_name x",
    { engine: "vllm", port: 8000, model: "x" },
  ],
  ["vllm serve --config c.yaml", { model: null, portInDoubt: true }],
  ["python -m sglang.launch_server --model-path m", { engine: "sglang", port: 30_000 }],
  ["text-generation-launcher --model-id m", { engine: "tgi", port: 80 }],
  ["./llama-server -m a.gguf --sleep-idle-seconds 60", { engine: "llama.cpp", port: 8080, sleeps: true }],
  ["/usr/local/bin/ollama serve", { engine: "ollama", port: 11_500 }],
  ["vllm bench serve --port 8000", null],
  ["python train.py vllm serve", null],
  ["tail -f llama-server", null],
  ["ollama runner --port 40001", null],
] as const)("%s", ([command, expected]) => {
  const found = serverCommand(command.split(" "), () => ({ PORT: "80", OLLAMA_HOST: "0.0.0.0:11500" }));
  if (expected) expect(found).toMatchObject(expected);
  else expect(found).toBeNull();
});

function readingOf(...pages: string[]): Server {
  const looks = pages.reduce<TimedLook[]>(
    (kept, page, at) => withLook(kept, { ...lookAtMetrics(page)!, atMs: 2000 * (at + 1) }, 2000),
    [],
  );
  return withReadings(UNKNOWN_SERVER, looks);
}

/** Two replicas. */
const vllm = (step: number, cache = "kv_cache_usage_perc", waiting = 0) =>
  [0, 1]
    .flatMap((engine) =>
      Object.entries({
        num_requests_running: 3,
        num_requests_waiting: waiting,
        num_requests_waiting_by_reason: 9,
        [cache]: 0.25 * (engine + 1),
        generation_tokens_total: (1e6 + 100 * step).toExponential(),
        generation_tokens_created: 1.7e9,
        num_preemptions_total: 7,
        time_to_first_token_seconds_sum: 50 + step,
        time_to_first_token_seconds_count: 10 + 4 * step,
      }).map(
        ([name, value]) => `# TYPE vllm:${name} gauge\nvllm:${name}{engine="${engine}",model_name="a} 1"} ${value}\n`,
      ),
    )
    .join("");

test("each engine's metrics become readings, and what they do not tell is unknown", () => {
  const expected = {
    engine: "vllm",
    model: "a} 1",
    runningRequests: 6,
    waitingRequests: 0,
    kvCachePercent: 50,
    preemptionsPerSecond: 0,
  };
  expect(readingOf(vllm(0), vllm(1))).toMatchObject({
    ...expected,
    outputTokensPerSecond: 100,
    firstTokenSeconds: 0.25,
    tokenSeconds: null,
  });
  expect(readingOf(vllm(0, "gpu_cache_usage_perc"))).toMatchObject({ kvCachePercent: 50, outputTokensPerSecond: null });
  expect(readingOf(vllm(9), vllm(0)).outputTokensPerSecond).toBeNull();
  const sglang = (running: number) =>
    `sglang:num_running_reqs ${running}\nsglang:gen_throughput 86.5\nsglang:generation_tokens_total 5\n`;
  expect([readingOf(sglang(2)), readingOf(sglang(0), sglang(0))].map((each) => each.outputTokensPerSecond)).toEqual([
    86.5, 0,
  ]);
  const tgi = (tokens: number) =>
    `tgi_batch_current_size 4\ntgi_queue_size 2\ntgi_request_generated_tokens_sum ${tokens}\n`;
  expect(readingOf(tgi(0), tgi(0))).toMatchObject({
    engine: "tgi",
    waitingRequests: 2,
    kvCachePercent: null,
    outputTokensPerSecond: null,
  });
  expect(readingOf(tgi(0), tgi(0), tgi(400)).outputTokensPerSecond).toBe(100);
  expect(lookAtMetrics("node_load1 3\n<html>")).toBeNull();
});

test.for([
  [{ waitingRequests: 0, preemptionsPerSecond: 0.5 }, "kv-cache"],
  [{ waitingRequests: 4, kvCachePercent: 99 }, "kv-cache"],
  [{ waitingRequests: 4, kvCachePercent: 30 }, "queue"],
  [{ waitingRequests: 0, runningRequests: 2, kvCachePercent: 95 }, "load"],
  [{ runningRequests: 0 }, "load"],
  [{ runningRequests: 2 }, "unknown"],
  [{}, "unknown"],
] as const)("with %j the limit is %s", ([readings, limit]) => {
  expect(serverLimit({ ...UNKNOWN_SERVER, engine: "vllm", ...readings }).limit).toBe(limit);
});

async function pages(intercept: Timing["intercept"]) {
  const server = await timedServer({ intercept });
  onTestFinished(server.close);
  return server;
}

/** A process that is called `vllm serve`, with a worker. It listens only if it is given port 0. */
async function namedLikeVllm(port: string) {
  const script = `const worker = require("child_process").spawn("cat", { stdio: ["pipe", "ignore", "ignore"] });
    const say = (port) => console.log(JSON.stringify({ worker: worker.pid, port }));
    if ("${port}" === "0") require("http").createServer().listen(0, "127.0.0.1", function () { say(this.address().port); }); else say();`;
  const cwd = scratch();
  writeFileSync(`${cwd}/serve`, script);
  const child = spawn(process.execPath, ["serve", "org/model", "--port", port], { argv0: "vllm", cwd });
  onTestFinished(() => void child.kill());
  return { pid: child.pid!, ...JSON.parse(String((await once(child.stdout, "data"))[0])) };
}

test("a worker's card is its server's, and is never held", async () => {
  const { pid, worker, port } = await namedLikeVllm("0");
  const card = (index: number, user: number) => ({
    ...unknownGpu({ id: `${index}`, index, vendor: "nvidia" }),
    ...{ utilizationPercent: 0, processes: [{ ...unknownProcess(user), memoryBytes: 2 ** 35 }] },
  });
  const gpus = [card(0, process.pid), card(1, worker)];
  expect(followServers("/")(gpus)).toMatchObject([
    { engine: "vllm", pid, model: "model", gpuIndexes: [1], url: `http://127.0.0.1:${port}` },
  ]);
  const occupancy = new Occupancy(1000);
  for (let second = 0; second < 20; second++) occupancy.add({ gpus } as Snapshot, 1000 * second);
  expect([...occupancy.gpus.values()].map(({ state }) => state)).toEqual(["held", "serving"]);
});

test("a port that another program holds is not asked", async () => {
  const { url, seen } = await pages(() => false);
  const { worker } = await namedLikeVllm(new URL(url).port);
  const [server] = await readServers([serverOfProcess(worker)!], { urls: [], stateDir: scratch() });
  expect([server, seen]).toMatchObject([{ url: null, problem: expect.stringContaining("does not listen") }, []]);
});

test.for<[string, Timing["intercept"], RegExp]>([
  ["redirects", (_, response) => response.writeHead(302, { location: "/elsewhere" }).end(), /no metrics that we know/],
  ["wants a key", (_, response) => response.writeHead(401).end(), /only with a key/],
  ["sends too much", (_, response) => response.end("#".repeat(9 * 2 ** 20)), /over 8 MiB|in time/],
  [
    "is Ollama",
    (request, response) => request.url === "/api/ps" && response.end('{"models":[{"name":"qwen3:8b"}]}'),
    /Ollama does not tell/,
  ],
])("a server that %s has no readings, and the reason", async ([, intercept, words]) => {
  const { url, seen } = await pages(intercept);
  expect(await readServers([], { urls: [url], stateDir: scratch() })).toMatchObject([
    { runningRequests: null, problem: expect.stringMatching(words) },
  ]);
  expect(seen.map(({ path }) => path)).not.toContain("/elsewhere");
});

test("a server that hangs is asked once at a time, and holds up no reading", async () => {
  const { url, seen } = await pages(() => true);
  const read = watchServers({ urls: [url], stateDir: scratch() }, 10);
  await until("its question", () => read([]) && seen.length > 0);
  expect([read([]), seen.length]).toMatchObject([[{ url, runningRequests: null }], 1]);
});

test("of several watchers one asks, all see the readings, and the recording has them", async () => {
  const { url, seen } = await pages((_, response) => response.end(vllm(seen.length)));
  const { start, cli, json } = box();
  await cli("record", "start", "--server", `${url}/v1`);
  await until("the first question", () => seen.length > 0);
  const [startMs, before] = [performance.now(), seen.length];
  const streams = [0, 1].map(() => start("stream", "--interval=100ms", "--server", url));
  await until(
    "three more",
    () =>
      seen.length >= before + 3 && streams.every(({ output }) => /"outputTokensPerSecond":[1-9]/.test(output.stdout)),
  );
  expect(seen.length - before).toBeLessThanOrEqual(1 + (performance.now() - startMs) / 1500);
  expect((await cli("snapshot", "--server", url)).stdout).toMatch(
    /^vllm a} 1: \d+ tok\/s, 6 running, 0 waiting, KV 50%, first token 250 ms$/m,
  );
  expect((await json("snapshot")).servers).toEqual([]);
  const { output } = start("serve", "--listen=127.0.0.1:0", "--server", url);
  const [address] = await until("serve", () => /http\S+/.exec(output.stdout));
  await until("its metric", async () =>
    /^gpubench_server_kv_cache_ratio\{engine="vllm".* 0.5$/m.test(await (await fetch(address)).text()),
  );
  await cli("record", "stop");
  const recorded = (await cli("summaries", "0", `${Date.now() + 1e5}`, "1000")).stdout;
  expect(recorded).toMatch(/"key": ?"server http:[^}]*"engine": ?"vllm"/);
  expect((await cli("history", "--server", url)).stderr).toMatch(/--server is for the screen/);
});
