// `profile --torch` on real scripts, on the CPU.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import { profiled } from "../profile/profiled.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";

const TRAINING = `
import os, time, torch
torch.manual_seed(0)
torch.set_num_threads(1)

class Data(torch.utils.data.Dataset):
    def __init__(self, width, sleep): self.width, self.sleep = width, sleep
    def __len__(self): return 18
    def __getitem__(self, index):
        time.sleep(self.sleep)
        return torch.randn(self.width, self.width)

def train(width=8, sleep=0, workers=0, wrap=lambda model: model, each=lambda step: None):
    model = wrap(torch.nn.Sequential(torch.nn.Linear(width, width), torch.nn.Dropout(), torch.nn.Linear(width, width)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step, batch in enumerate(torch.utils.data.DataLoader(Data(width, sleep), shuffle=True, num_workers=workers)):
        loss = model(batch).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        each(step)
    print("loss", loss.item().hex(), "tracing", torch.autograd._profiler_enabled())
`;

function script(text: string): string {
  const path = join(scratch(), "train.py");
  writeFileSync(path, `${TRAINING}\n${text}\n`);
  return path;
}

const traced = (context: TestContext, args: string[], env: NodeJS.ProcessEnv = {}) =>
  profiled([need(context, "torch"), ...args], env, ["--torch"]);

test("a slow loader is found, the results are the same, and the user's sitecustomize runs", async (context) => {
  const [path, site, TMPDIR] = [
    script("train(sleep=0.1)\nimport sitecustomize; print(sitecustomize.MARK)"),
    scratch(),
    scratch(),
  ];
  writeFileSync(join(site, "sitecustomize.py"), "MARK = 'theirs'");
  const alone = execFileSync(need(context, "torch"), [path], {
    env: { ...process.env, PYTHONPATH: site },
    encoding: "utf8",
  });
  const { trace, diagnoses, stderr } = await traced(context, [path], { PYTHONPATH: site, TMPDIR });
  expect(alone).toMatch(/^loss 0x.* tracing False\ntheirs\n$/);
  expect(stderr).toContain(alone);
  expect(trace).toMatchObject({ kernelCount: 0, gpuBusySeconds: null, steps: { count: 10 } });
  expect(trace.steps.dataWaitSeconds).toBeGreaterThanOrEqual(0.1);
  expect(diagnoses[0]).toMatchObject({ kind: "input-bound", advice: expect.stringContaining("num_workers") });
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith("gpubench"))).toEqual([]);
});

test("a busy model is found, and the DataLoader's workers take no trace", async (context) => {
  const { trace, kinds } = await traced(context, [script("train(width=768, workers=1)")]);
  expect([kinds[0], trace.ranks.length, trace.loaderHasWorkers]).toEqual(["cpu-bound", 1, true]);
  expect(trace.operators[0].name).toMatch(/^aten::(add)?mm$/);
});

test("of two ranks under torchrun, the slow one is named", async (context) => {
  const path =
    script(`torch.distributed.init_process_group("gloo", f"file://{__file__}.store", rank=int(os.environ["RANK"]), world_size=2)
train(sleep=0.15 * torch.distributed.get_rank(), wrap=torch.nn.parallel.DistributedDataParallel)
torch.distributed.destroy_process_group()`);
  // They meet through files, since torchrun's own store listens on every address.
  const meeting = ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", `--rdzv-endpoint=${path}.meeting`];
  const torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1", ...meeting];
  const { trace, kinds, status } = await traced(context, [...torchrun, path], {
    GLOO_SOCKET_IFNAME: "lo",
    TORCH_DISABLE_SHARE_RDZV_TCP_STORE: "1",
  });
  expect([status, trace.ranks.length, trace.slowestRank]).toEqual([0, 2, 1]);
  expect(kinds.slice(0, 2).sort()).toEqual(["input-bound", "slow-rank"]);
});

test.for([
  ["before ours", 0, null],
  ["while ours runs", 7, 5],
] as const)("a script's own profiler that starts %s is left to work", async ([, from, count], context) => {
  const path = script(`own = torch.profiler.profile()
train(each=lambda step: step == ${from} and own.start())
own.stop()
own.export_chrome_trace(__file__ + ".json")
print("own steps", sum(event.name.startswith("Optimizer.step") for event in own.events()))`);
  const { trace, diagnoses, status, stderr } = await traced(context, [path]);
  expect([status, existsSync(`${path}.json`), trace.steps?.count ?? null]).toEqual([0, true, count]);
  expect(stderr).toContain(`own steps ${17 - from}`);
  if (!count) expect(diagnoses[0].evidence[0]).toContain("a profiler of its own");
});

test("inference has steps too, and a short run has those that there were", async (context) => {
  const loop = "model = torch.nn.Sequential(torch.nn.Linear(8, 8))\nfor _ in range(7): model(torch.ones(8))\nexit(3)";
  expect(await traced(context, [script(loop)])).toMatchObject({ status: 3, trace: { steps: { count: 4 } } });
});

test.for([
  ["import torch", "stepped no optimizer"],
  ["pass", "imported torch"],
])("after `%s` it says that no step was seen, and why", async ([code, why], context) => {
  const { trace, diagnoses } = await traced(context, ["-c", code!]);
  expect(trace.steps).toBeNull();
  expect(diagnoses[0]).toMatchObject({ kind: "no-steps", evidence: [expect.stringContaining(why!)] });
});
