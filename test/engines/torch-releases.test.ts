// Our PyTorch code on the oldest releases that the docs name, on a later one, and on fake CUDA tensors.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { transportsIn } from "../../src/engines/torch/nccl-log.ts";
import { machines } from "../remote/ssh/sshd.ts";
import { standinCuda } from "../standins/cuda.ts";
import { box } from "../support/box.ts";
import { cli, scratch } from "../support/cli.ts";
import { need, needExtra } from "../support/extras.ts";
import { sampled } from "../support/matrix.ts";
import { ROOT } from "../support/paths.ts";

const LONG = { timeout: 600_000 };
const QUICK = ["--quick", "--engine", "torch"];
const WORKLOADS = ["matmul", "burn", "bert-base", "llm"];
const outcomes = (results: { workload: string; status: string; reason: string | null }[]) =>
  results.map(
    ({ workload, status, reason }) => `${workload} ${status === "ok" || status === "wrong" ? status : reason}`,
  );

test.for(["torch-2.0", "torch-2.5"])("the engine gives right results on %s", LONG, async (release, context) => {
  const { json } = box({ GPUBENCH_TUI_PYTHON: needExtra(context, `${release}/bin/python`) });
  // These builds have no fast BLAS, and a model takes minutes.
  const workloads = sampled(WORKLOADS, release === "torch-2.0" ? 3 : 4, release === "torch-2.0" ? 0 : 1);
  const { results } = await json("run", ...workloads, ...QUICK, "--device=cpu");
  const tooOld = (name: string) => name === "llm" && release === "torch-2.0";
  expect(outcomes(results)).toEqual(
    workloads.map((name) => (tooOld(name) ? expect.stringContaining("needs PyTorch 2.4") : `${name} ok`)),
  );
});

test("on PyTorch 2.0, all-reduce runs on one host, and says what several need", LONG, async (context) => {
  const { json } = box({ GPUBENCH_TUI_PYTHON: needExtra(context, "torch-2.0/bin/python") });
  const run = async (...more: string[]) => (await json("run", "all-reduce", "--quick", "--set=mib=1", ...more)).results;
  expect(await run()).toMatchObject([{ status: "ok" }]);
  expect(await run("--set=nodes=2", "--node-rank=0", "--rendezvous=127.0.0.1")).toMatchObject([
    { status: "skipped", reason: expect.stringContaining("PyTorch 2.1 or newer") },
  ]);
});

test.for(["torch-2.1", "torch-2.5"])("all-reduce runs across two hosts on %s", LONG, async (release, context) => {
  const far = { env: { GPUBENCH_TUI_PYTHON: needExtra(context, `${release}/bin/python`) } };
  const { flags, env } = await machines(context, { a: far, b: far });
  const line = ["run", "all-reduce", "--set=mib=1", "--duration=300ms", "--rendezvous=127.0.0.1", "--json", ...flags];
  const { stdout, stderr } = await cli(line, env);
  expect(JSON.parse(stdout).results, stderr).toMatchObject([{ status: "ok", collective: { ranks: 2, nodes: 2 } }]);
});

test(
  "on fake CUDA tensors, each kind of work runs to its check with every product on the card",
  LONG,
  async (context) => {
    const [python, log] = [join(scratch(), "python"), join(scratch(), "log")];
    const line = `exec '${need(context, "torch")}' -B '${join(ROOT, "test/standins/torch/fake_cuda.py")}' "$@"`;
    writeFileSync(python, `#!/bin/sh\n${line}\n`, { mode: 0o755 });
    const { json } = box({ ...standinCuda(context).env, GPUBENCH_TUI_PYTHON: python, PRETEND_LOG: log });
    const workloads = [...WORKLOADS, "peer-copy"];
    const { results } = await json("run", ...workloads, ...QUICK, "--device=0");
    // Fake tensors have no values, so a run that gets as far as its check fails that.
    expect(outcomes(results)).toEqual(
      workloads.map((name) => (name === "llm" ? expect.stringMatching(/^llm .*Every logit is/) : `${name} wrong`)),
    );
    const products = readFileSync(log, "utf8").match(/^aten\.(b?mm|addmm|convolution)\..*/gm) ?? [];
    expect(new Set(products.map((each) => each.split(" ")[1]))).toEqual(new Set(["cuda:0"]));
  },
);

test("NCCL's indirect connections and NVLS are named, and mere support for NVLS is not", () => {
  const log = (...lines: string[]) => transportsIn(lines.map((line) => `n:8:9 [1] NCCL INFO ${line}\n`).join(""));
  const indirect = [
    "Channel 04/1 : 0[0] -> 5[5] via P2P/indirect/1[1]",
    "Channel 00 : 0[1a0] -> 5[8a0] via P2P/indirect/4[b2000]",
  ];
  expect(log(...indirect, "NVLS multicast support is available on dev 0", "16 coll channels, 0 nvls channels")).toEqual(
    ["P2P/indirect"],
  );
  expect(log("24 coll channels, 24 collnet channels, 16 nvls channels, 32 p2p channels")).toEqual(["NVLS"]);
});
