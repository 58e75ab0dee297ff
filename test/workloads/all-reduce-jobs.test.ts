import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, type TestContext, test } from "vitest";
import { parseRendezvous } from "../../src/bench/nodes.ts";
import { endsOfNodeList } from "../../src/cli/slurm-nodes.ts";
import { transportsIn } from "../../src/engines/torch/nccl-log.ts";
import { ranksBefore } from "../../src/engines/torch/node-cards.ts";
import { blame } from "../../src/engines/torch/rank-faults.ts";
import { healthyBusBytesPerSecond } from "../../src/workloads/hardware/all-reduce-figures.ts";
import { machines } from "../remote/ssh/sshd.ts";
import { standinCuda } from "../standins/cuda.ts";
import { standinUuid } from "../standins/nvml.ts";
import { listening, pretendCuda, ranksOf } from "../standins/torch.ts";
import { box } from "../support/box.ts";
import { cli, scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";

const onCpu = (context: TestContext) => box({ GPUBENCH_TUI_PYTHON: need(context, "torch") });

describe("on one node", () => {
  test("is one job over the GPUs, with nccl-tests' bandwidths, and says when NCCL chose TCP", async (context) => {
    const log = join(scratch(), "log");
    const env = { GPUBENCH_TUI_PYTHON: pretendCuda(context), PRETEND_LOG: log, NCCL_PRETEND_VIA: "NET/Socket/0" };
    const { json } = box({ ...standinCuda(context, { count: 4 }).env, ...env });
    const { results } = await json("run", "all-reduce", "--quick", "--device", "3,0,2");
    const used = [0, 2, 3].map(standinUuid);
    expect(results).toMatchObject([{ status: "ok", engine: "torch", devices: used.map((id) => ({ id })) }]);
    const [{ collective, seconds, warnings, correctness }] = results;
    expect(readFileSync(log, "utf8").trim().split("\n").slice(-3).sort()).toEqual(used);
    expect(collective).toMatchObject({ ranks: 3, nodes: 1, bytes: 2 ** 20, transports: ["NET/Socket"] });
    expect(collective.algorithmBytesPerSecond).toBe(2 ** 20 / seconds.median);
    expect(collective.busBytesPerSecond / collective.algorithmBytesPerSecond).toBeCloseTo(4 / 3, 9);
    expect(collective.sizes.map(({ bytes }) => bytes / 1024)).toEqual([1, 4, 16, 64, 256, 1024]);
    expect(correctness.checkedValues).toBe((3 * (1365 + 1024) * 1024) / 4);
    expect(warnings).toContainEqual(expect.stringContaining("over TCP"));
  });

  test("names the rank whose sums are wrong", async (context) => {
    const { json } = box({ GPUBENCH_TUI_PYTHON: pretendCuda(context), GLOO_PRETEND_WRONG_RANK: "1" });
    const { results, exit } = await json("run", "all-reduce", "--quick", "--device", "cpu");
    expect(results).toMatchObject([{ status: "wrong", reason: expect.stringContaining("on rank 1 of 2") }]);
    expect(exit).toBe(1);
  });

  test("listens only on loopback, and names a rank that dies", async (context) => {
    const machine = onCpu(context);
    const ended = machine.json("run", "all-reduce", "--set", "mib=1", "--duration", "10m");
    const ranks = ranksOf((await machine.running()).pid);
    // One for each rank, which is gloo's own. A rendezvous would be a third.
    expect(listening(ranks)).toEqual([expect.stringMatching(/^127\./), expect.stringMatching(/^127\./)]);
    process.kill(ranks[1]!, "SIGSEGV");
    const reason = expect.stringMatching(/^Rank 1 died.*SIGSEGV/);
    expect((await ended).results).toMatchObject([{ status: "failed", reason, failedRanks: [1] }]);
    await machine.untilNothingRuns();
  });

  test("refuses what cannot work", async (context) => {
    const { cli: run } = onCpu(context);
    for (const flags of ["--set=nodes=2", "--node-rank=0", "--rendezvous=a"])
      expect(await run("run", "all-reduce", "--engine=ort-cpu", flags), flags).toMatchObject({ status: 2 });
    for (const text of ["0.0.0.0", "[::]:80", "a:0", "a:70000", "a b", "::1"])
      expect(() => parseRendezvous(text), text).toThrow("--rendezvous cannot be");
    expect(parseRendezvous("[fd00::1]:29500")).toEqual({ host: "fd00::1", port: 29500 });
  });
});

test("runs as one job across two hosts, with the command's GLOO_ variables", async (context) => {
  const far = { env: { GPUBENCH_TUI_PYTHON: pretendCuda(context) } };
  const { flags, env, hosts } = await machines(context, { a: far, b: far });
  // The test's sshd is given a pipe and no socket, so it does not know the address that it was reached at.
  appendFileSync(join(hosts.a.home, ".bashrc"), "export SSH_CONNECTION='127.0.0.9 40000 127.0.0.1 22'\n");
  const log = join(scratch(), "log");
  const line = ["run", "all-reduce", "--set", "mib=1", "--duration", "300ms", "--json", ...flags];
  const { status, stdout, stderr } = await cli(line, { ...env, GLOO_PRETEND_RANK_LOG: log });
  expect(JSON.parse(stdout).results, stderr).toMatchObject([
    { status: "ok", host: "a", params: { nodes: 2 }, collective: { ranks: 2, nodes: 2, backend: "gloo" } },
  ]);
  expect(execFileSync("sort", [log], { encoding: "utf8" })).toMatch(/^0 \d+\n1 \d+\n$/);
  expect(status).toBe(0);
  expect(await cli([...line, "matmul"], env)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("by itself"),
  });
});

test("reads the transports from NCCL's log, and not the network that one node never uses", () => {
  const log = (...lines: string[]) =>
    transportsIn(lines.map((line) => `node7:811:902 [1] NCCL INFO ${line}\n`).join(""));
  expect(log("Using network Socket", "Channel 00/24 :    0   1", "Channel 00/0 : 1[1] -> 0[0] via P2P/CUMEM")).toEqual([
    "P2P/CUMEM",
  ]);
  expect(
    log(
      "Channel 03/0 : 7[3] -> 3[3] [receive] via NET/IB/3/GDRDMA",
      "Channel 04/0 : 0[0] -> 4[0] [send] via NET/IB/0/GDRDMA",
      "Channel 07/0 : 15[7] -> 6[6] [send] via NET/Socket/3",
      "Channel 00 : 0[1000] -> 1[2000] via SHM/direct/direct",
      "Channel 00/0 : 1[1] -> 0[0] via P2P/direct pointer",
      "Channel 01/0 : 0[0] -> 8[0] [send] via NET/AWS Libfabric/0(1)/GDRDMA",
    ),
  ).toEqual(["NET/AWS Libfabric/GDRDMA", "NET/IB/GDRDMA", "NET/Socket", "P2P/direct pointer", "SHM/direct/direct"]);
});

test("blames the rank that is the cause, and none when that cannot be told", () => {
  const error = { error: "Connection closed by peer", own: false };
  const blamed = (elsewhere: boolean, ...states) =>
    blame(
      states.map(([reply, arrivals], rank) => ({ rank, name: `rank ${rank}`, reply, arrivals })),
      "9 s",
      elsewhere,
    ).ranks;
  expect(blamed(false, [error, 5], [{ died: "SIGSEGV" }, null], [error, 5])).toEqual([1]);
  expect(blamed(false, [null, 5], [null, 5], [null, null])).toEqual([2]);
  expect(blamed(false, [null, 4], [null, 5], [null, 5])).toEqual([0]);
  expect(blamed(false, [null, 5], [error, 5], [null, 5])).toEqual([1]);
  expect(blamed(false, [null, 5], [null, 5])).toEqual([]);
  expect(blamed(true, [error, 5], [null, 5])).toEqual([]);
  expect(blamed(true, [error, 4], [error, 5])).toEqual([]);
});

test("nodes number their ranks in order, and do not start unless all came and agree", () => {
  const own = { terms: "mib=1", backend: "nccl", ranks: 2, gpus: ["GPU-a", "GPU-b"] };
  const meet =
    (...others) =>
    () =>
      ranksBefore(
        [own, ...others].map((card) => card && JSON.stringify(card)),
        own,
        { host: "a", port: 1, node: 0, nodes: 3, turn: "0" },
        5,
      );
  expect(meet({ ...own, ranks: 1, gpus: ["GPU-c"] }, { ...own, ranks: 4, gpus: [] })()).toEqual([0, 2, 3, 7]);
  expect(meet({ ...own, gpus: [] }, null)).toThrow("Node 2 did not connect");
  expect(meet({ ...own, backend: "gloo" })).toThrow("Node 1 runs mib=1 on gloo");
  expect(meet(own)).toThrow("share GPU-a");
  expect(endsOfNodeList("gpu[03-05,09],r[1-2]n[007-010]")).toEqual(["gpu03", "r2n010"]);
});

test("has a healthy figure only for a whole known machine and a large message", () => {
  const figure = (name: string, count: number, mib: number) =>
    healthyBusBytesPerSecond(Array(count).fill({ name }), mib * 2 ** 20);
  expect(figure("NVIDIA H100 80GB HBM3", 8, 1024)).toBe(466e9);
  expect([
    figure("NVIDIA H100 80GB HBM3", 8, 256),
    figure("NVIDIA H100 80GB HBM3", 3, 1024),
    figure("NVIDIA H200 NVL", 4, 1024),
    figure("NVIDIA GB200", 4, 1024),
  ]).toEqual([null, null, null, null]);
});
