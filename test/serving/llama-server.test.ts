import { execFileSync, spawn } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, type TestContext, test } from "vitest";
import { freePort } from "../../src/system/network.ts";
import { gpuBox } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { need, needExtra } from "../support/extras.ts";
import { screen } from "../support/screen.ts";
import { until } from "../support/until.ts";

/** The real server, which the stand-in driver lists on two of its three cards. */
async function llamaServer(context: TestContext, ...options: string[]) {
  const [model, port] = [join(scratch(), "chat.gguf"), await freePort("127.0.0.1")];
  execFileSync(need(context, "torch"), [join(import.meta.dirname, "make_chat_gguf.py"), model]);
  const args = ["-m", model, "--port", `${port}`, ..."-t 1 -np 2 -c 2048 --cache-ram 0".split(" "), ...options];
  const server = spawn(needExtra(context, "llama/bin/llama-server"), args, { stdio: "ignore" });
  onTestFinished(() => void server.kill("SIGKILL"));
  const url = `http://127.0.0.1:${port}`;
  await until("llama-server", () =>
    fetch(`${url}/health`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  const listed = `${server.pid}:9000`;
  const cards = {
    count: 3,
    "all.util": 0,
    "all.watts": 100,
    "gpu0.processes": "none",
    "gpu1.processes": listed,
    "gpu2.processes": listed,
  };
  return { url, pid: server.pid, ...gpuBox(context, cards, { KEY: "right", WRONG: "wrong" }) };
}

test("llama.cpp's server is found on its cards, loaded, and seen to queue", async (context) => {
  const { url, pid, json, env } = await llamaServer(context, "--metrics");
  const idle = {
    engine: "llama.cpp",
    url,
    pid,
    model: "chat.gguf",
    gpuIndexes: [1, 2],
    runningRequests: 0,
    outputTokensPerSecond: 0,
    kvCachePercent: null,
  };
  expect((await json("snapshot")).servers).toMatchObject([idle]);

  const terminal = screen({ env, columns: 160, rows: 45 });
  await terminal.see(/llama.cpp ch.* serving 0 tok\/s/);
  const run = json(
    "run",
    url.replace("127.0.0.1", "localhost"),
    "--duration=6s",
    "--set=users=6",
    "--set=prompt=200",
    "--set=generate=100",
  );
  await terminal.see(/on GPU 1,2: [1-9][\d,]* tok\/s, [12] running, [1-5] waiting/);
  await terminal.see(/llama.cpp output [1-9]\d* tok\/s.*running \d.*waiting \d/);
  const [result] = (await run).results;
  expect(result).toMatchObject({
    status: "ok",
    devices: [{ index: 1 }, { index: 2 }],
    serving: { failedRequests: 0, shortAnswers: 0, outputTokens: 100 },
  });
  expect(Math.abs(result.serving.promptTokens - 200)).toBeLessThan(30);
  const watts = result.deviceTelemetry.reduce((sum: number, { energy }: typeof result) => sum + energy.meanWatts, 0);
  expect(result.serving.tokensPerJoule).toBeCloseTo(result.serving.outputTokensPerSecond / watts);
  expect(result.warnings.join()).not.toMatch(/other process/);
  expect((await json("run", url, "--quick", "--set=prompt=5000")).results[0].reason).toMatch(
    /too long for the model.*exceeds the available context/,
  );
}, 120_000);

test("a sleeping server is loaded with its key and no other, and watching lets it sleep again", async (context) => {
  const { url, json, start } = await llamaServer(context, "--api-key", "right", "--sleep-idle-seconds", "5");
  const run = async (name: string) => (await json("run", url, "--quick", "--api-key-env", name)).results[0];
  const props = async () => (await fetch(`${url}/props`, { headers: { authorization: "Bearer right" } })).text();
  const itsSleep = () => until("its sleep", async () => (await props()).includes('"is_sleeping":true'));
  expect((await run("WRONG")).reason).toMatch(/refused the key/);
  // llama.cpp never answers a request that comes just as it falls asleep. One that comes later wakes it.
  await itsSleep();
  expect(await run("KEY")).toMatchObject({ status: "ok", reason: null });
  const { output } = start("stream", "--interval=200ms", "--server", url);
  await until("its reading", () => output.stdout.includes("keep it from its --sleep-idle-seconds"));
  await itsSleep();
}, 180_000);

test("without --metrics, its slots tell what they can", async (context) => {
  const { json } = await llamaServer(context);
  const told = {
    runningRequests: 0,
    waitingRequests: null,
    outputTokensPerSecond: 0,
    problem: expect.stringContaining("--metrics"),
  };
  expect((await json("snapshot")).servers).toMatchObject([told]);
});
