// A night of experiments: its tables, its control, retries, shared cards and comparisons.
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { box, gpuBox } from "../support/box.ts";
import { need } from "../support/extras.ts";
import { commands, holding, IDLE, needHostPids } from "./commands.ts";

const failing = (line: string) => `echo 'Traceback (most recent call last):'; echo '${line}'; exit 1`;
const REFUSED =
  "torch.distributed.DistNetworkError: The server socket has failed to listen on any local network address. port: 29500, code: -98, name: EADDRINUSE, message: address already in use";

test("one table tells what became of each run, and an export has their values", async () => {
  const { add, cli, printed, release } = commands(box());
  const script = `echo "step 1/4 loss 3"; case $lr in 1) ${failing("ValueError: bad rate")};; 2) ${holding("go")};; 3) for n in 2 3 4; do echo "step $n/4 loss nan"; done;; 4) echo "step 4/4 loss 0.25";; esac`;
  const ids = (await add(script, "--sweep", "lr=1,2,3,4", "--name", "fit", "--tag", "night")).split("\n");
  await cli("queue", "wait", ids[0]!, ids[2]!, ids[3]!);
  await printed(ids[1]!, /has/);
  const { stdout } = await cli("queue");
  for (const row of [
    /fit lr=1 .*ValueError: bad rate/,
    /fit lr=2 .*25% .*3\.00 +running/,
    /fit lr=3 .*loss is nan since step 2/,
    /fit lr=4 .*100% +0\.25 +done in/,
  ])
    expect(stdout).toMatch(row);
  release("go");
  expect((await cli("queue", "wait", "--tag", "night")).status).toBe(1);
  expect((await cli("history", "--tag", "night")).stdout).toMatch(/Name +lr +Loss .*\n(.*\n){3}.* fit +4 +0\.25 /);
  expect((await cli("history", "--name", "lr=3")).stdout.trim().split("\n")).toHaveLength(2);
  expect(parse((await cli("export", "--tag", "night", "--format", "csv")).stdout, { columns: true })).toMatchObject([
    { name: "fit lr=1", sweep_lr: "1", cause: "exception" },
    { sweep_lr: "2" },
    { last_loss: "nan", cause: "nan-loss" },
    { last_loss: "0.25" },
  ]);
});

test("jobs are moved, stopped and waited for by id or by tag, however long ago they ended", async () => {
  const { add, cli, json, start } = commands(box());
  await json("queue", "pause");
  const [a, b] = (await add("true", "--tag", "early", "--repeat", "2")).split("\n") as [string, string];
  const c = await add("true", "--tag", "late");
  const order = async (...args: string[]) => (await json("queue", "move", ...args)).jobs.map(({ id }) => id);
  expect(await order(c, "first")).toEqual([c, a, b]);
  expect(await order("--tag", "early", "first")).toEqual([a, b, c]);
  expect(await order(a, "last")).toEqual([b, c, a]);
  const following = start("queue", "log", c, "--follow");
  await expect.poll(() => following.output.stderr, { timeout: 45_000 }).toContain("it is paused");
  await json("queue", "stop", "--tag", "early");
  await json("queue", "resume");
  await following.ended;
  const statuses = await Promise.all(
    [[c], [a], ["--tag", "late"], ["--tag", "early"], ["--tag", "erly"]].map(
      async (which) => (await cli("queue", "wait", ...which)).status,
    ),
  );
  expect(statuses).toEqual([0, 1, 0, 1, 2]);
});

test("--retry tries again after the network and not after a bug, and a dependent job waits for the last attempt", async () => {
  const { add, ended, log } = commands(box());
  const flaky = await add(`[ -e tried ] && exec echo trained; touch tried; ${failing(REFUSED)}`, "--retry", "2");
  const after = await add("true", "--after", flaky);
  const buggy = await add(failing("KeyError: 3"), "--retry", "2");
  const hopeless = await add(failing(REFUSED), "--retry", "1");
  expect((await ended(after)).status).toBe("ok");
  expect(await ended(flaky)).toMatchObject({
    status: "ok",
    cause: "none",
    command: { attempts: [{ cause: "network" }] },
  });
  expect(await log(flaky)).toMatch(/EADDRINUSE.*\n\n.*attempt 2 of 3, after network.*\ntrained\n$/);
  expect(await ended(buggy)).toMatchObject({
    cause: "exception",
    command: { attempts: [] },
    notes: [expect.stringContaining("not tried again")],
  });
  expect(await ended(hopeless)).toMatchObject({ status: "failed", cause: "network", command: { attempts: [{}] } });
});

test("after a fault of its card, it is tried on another", async (context) => {
  const { add, ended, log } = commands(gpuBox(context, { count: 2, ...IDLE }));
  const ecc = failing("RuntimeError: CUDA error: uncorrectable ECC error encountered");
  const id = await add(`echo "on $CUDA_VISIBLE_DEVICES"; [ $CUDA_VISIBLE_DEVICES = 1 ] || { ${ecc}; }`, "--retry", "3");
  expect(await ended(id)).toMatchObject({ status: "ok", devices: [{ index: 1 }] });
  expect((await log(id)).match(/^on \d/gm)).toEqual(["on 0", "on 1"]);
});

test("small jobs share a card, and one that takes more than it said is named", async (context) => {
  needHostPids(context);
  const { add, printed, heldBy, event, release, ended, nvml } = commands(gpuBox(context, { count: 1, ...IDLE }));
  const ids = (await add(holding("go"), "--gpu-memory", "30GiB", "--sweep", "n=1,2,3")).split("\n") as [
    string,
    string,
    string,
  ];
  const pids = await Promise.all(ids.slice(0, 2).map(async (id) => (await printed(id, /has 0\. pid (\d+)/))[1]));
  await heldBy(ids[2], /is left beside 2 jobs/);
  nvml.set({ "gpu0.processes": `${pids[0]}:20000 ${pids[1]}:40960` });
  expect(await event("job-over-memory")).toMatchObject({
    subject: ids[1],
    message: expect.stringMatching(/n=2 holds 40.0 GiB/),
  });
  release("go");
  expect(await ended(ids[1])).toMatchObject({
    energy: null,
    warnings: [expect.stringContaining("--gpu-memory was 30.0 GiB")],
  });
});

test("steps that are twice as fast, in the same total time, are faster", async (context) => {
  const { queue, cli, json } = commands(box());
  const script = `import sys, time
pace, start = float(sys.argv[1]), time.monotonic()
for step in range(1, 21):
    time.sleep(pace)
    print(f"step {step}/20 loss 1")
time.sleep(max(0, 5 - (time.monotonic() - start)))`;
  for (const [tag, pace] of [
    ["before", "0.2"],
    ["after", "0.1"],
  ])
    await queue("--tag", tag!, "--repeat", "3", "--", need(context, "python"), "-c", script, pace!);
  await cli("queue", "wait");
  const [compared] = (await json("compare", "before", "after")).comparisons;
  expect(compared).toMatchObject({ verdict: "faster", comparedBy: "steps", a: { runs: 3 } });
  expect(compared.steps.ratio).toBeLessThan(compared.ratio);
  expect((await cli("compare", "before", "after")).stdout).toMatch(/B is faster, by .*, by step time/);
});
