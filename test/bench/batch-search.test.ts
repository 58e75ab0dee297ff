import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { searchBatch, type Trial } from "../../src/bench/batch/search.ts";
import { trialsOf } from "../../src/bench/batch/trial.ts";
import { placeJobs, viewOf } from "../../src/bench/place/jobs.ts";
import { NO_OPTIONS } from "../../src/core/request.ts";
import { MIB } from "../../src/core/units.ts";
import { QueueClient } from "../../src/queue/client.ts";
import { takeSnapshot } from "../../src/telemetry/feed.ts";
import { box } from "../support/box.ts";
import { BIN } from "../support/paths.ts";
import { until } from "../support/until.ts";
import { F32, I64, input, linear, node, save } from "../workloads/onnx-file/models.ts";

const speed = (itemsPerSecond: number, peakBytes = 1): Trial => ({
  status: "ok",
  itemsPerSecond,
  stepSeconds: 0.1,
  peakBytes,
});

async function search(trial: (batch: number) => Trial, budgetBytes = 1000) {
  const { search, outcome } = await searchBatch({ min: 1, max: 64 }, false, {
    budgetBytes,
    refusal: () => null,
    run: async (batch) => trial(batch),
  });
  return [search.tried.map(({ batch }) => batch), search.endedBy, outcome];
}

test("the search takes the fastest, and ends for the reason that it gives", async () => {
  const full: Trial = { status: "failed", reason: "full", outOfMemory: true };
  expect(await search((batch) => speed(batch <= 4 ? batch : 3))).toEqual([[1, 2, 4, 8, 16], "no-gain", { batch: 4 }]);
  expect(await search(speed)).toEqual([[1, 2, 4, 8, 16, 32, 64], "limit", { batch: 64 }]);
  expect(await search((batch) => (batch < 7 ? speed(batch) : full))).toEqual([[1, 2, 4, 8, 6], "memory", { batch: 6 }]);
  expect(await search((batch) => speed(batch, 150 * batch))).toEqual([[1, 2, 4, 6], "memory", { batch: 6 }]);
  expect(await search(() => full)).toMatchObject([[1], "memory", { status: "failed" }]);
  const wrong: Trial = { status: "wrong", reason: "differs", outOfMemory: false };
  expect(await search((batch) => (batch < 4 ? speed(batch) : wrong))).toMatchObject([
    [1, 2, 4],
    "failure",
    { status: "wrong" },
  ]);
});

test("a built-in workload stores the batch that was chosen", async () => {
  const { results } = await box().json("run", "image-normalize", "--set", "batch=auto", "--quick");
  const { tried, endedBy } = results[0].batchSearch;
  const fastest = tried.toSorted((a, b) => b.itemsPerSecond - a.itemsPerSecond)[0];
  expect(results[0]).toMatchObject({ status: "ok", params: { batch: fastest.batch }, itemsPerStep: fastest.batch });
  expect(tried.map(({ batch }) => batch)).toEqual([1, 2, 4]);
  expect(["quick", "no-gain"]).toContain(endedBy);
});

test("the search shows in the queue, outlives a killed trial, and can be stopped", async () => {
  const machine = box();
  const trying = (batch: number) =>
    until(`batch ${batch}`, () =>
      new QueueClient(machine.stateDir)
        .look()
        .jobs.flatMap((job) => (job.status === "running" && job.progress) || [])
        .find(({ trying }) => trying === `batch_size=${batch}`),
    );
  const path = save(linear());
  await machine.cli("run", path, "--set", "batch=auto", "--samples", "3", "--threads", "1", "--detach");
  process.kill((await trying(2)).pid!, "SIGKILL");
  await machine.cli("queue", "wait");
  await machine.cli("run", path, "--set", "batch=auto", "--threads", "1", "--detach");
  await machine.cli("queue", "stop", (await machine.searching()).id);
  expect((await machine.json("history")).results).toMatchObject([
    {
      status: "ok",
      params: { batch_size: 1 },
      batchSearch: { endedBy: "memory", reason: expect.stringContaining("SIGKILL") },
    },
    { status: "stopped", params: { batch_size: "auto" }, batchSearch: { endedBy: "stopped" } },
  ]);
});

/** Takes nothing at a batch of 1, and 1 GiB more for each item after that. Nothing in its signature says so. */
function hungry(): string {
  const integers = (name: string, value: number) => ({ name, dataType: I64, dims: [1n], int64Data: [BigInt(value)] });
  return save({
    input: [input("x", F32, ["batch", 1])],
    initializer: [integers("one", 1), integers("floats", 2 ** 28)],
    node: [
      node("Shape", ["x"], "batch", { end: 1 }),
      node("Sub", ["batch", "one"], "extra"),
      node("Mul", ["extra", "floats"], "length"),
      node("ConstantOfShape", ["length"], "large"),
      node("ReduceSum", ["large"], "y"),
    ],
  });
}

describe.runIf(process.platform === "linux")("running out of memory", () => {
  test("an allocation that fails ends the search and not the job", () => {
    const command = [
      process.execPath,
      BIN,
      "run",
      hungry(),
      "--set",
      "batch=auto",
      "--quick",
      "--threads",
      "1",
      "--json",
    ];
    const env = { ...process.env, ...box().env };
    const json = execFileSync("bash", ["-c", 'ulimit -d 1000000 && exec "$@"', "bash", ...command], {
      env,
      stdio: "pipe",
    });
    expect(JSON.parse(json.toString()).results[0]).toMatchObject({
      status: "ok",
      params: { batch: 1 },
      batchSearch: { endedBy: "memory", reason: expect.stringContaining("It ran out of memory") },
    });
  });

  test("a trial that outgrows what is available is ended, though its allocations succeed", async () => {
    const snapshot = await takeSnapshot({ intervalMs: 500, sysroot: "/", diskPath: "/" }, "first");
    Object.assign(snapshot.host.memory, { totalBytes: 700 * MIB, usedBytes: 0 });
    const options = { ...NO_OPTIONS, quick: true };
    const request = {
      targets: [hungry()],
      devices: ["cpu"],
      engines: ["auto"],
      set: {},
      options,
      tag: null,
      together: false,
    };
    const [job] = await placeJobs(request, viewOf(snapshot));
    const trials = trialsOf(job!, "batch", {
      snapshot,
      threads: 1,
      sharers: 1,
      whenStopped: () => () => {},
      report() {},
    });
    expect(await searchBatch({ min: 1, max: 64 }, true, trials)).toMatchObject({
      outcome: { batch: 1 },
      search: { endedBy: "memory", reason: expect.stringContaining("ended before it ran out of memory or swapped") },
    });
  });
});
