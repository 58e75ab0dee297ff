// Scripts that do what real ones do, and that a profiler's hook could spoil. Each sleeps for STEP_SECONDS in a step.

export const STEP_SECONDS = 0.03;

const COMMON = `
import os, signal, sys, threading, time, torch
torch.manual_seed(0)
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1))
data = [torch.randn(8) for _ in range(64)]
pause = lambda: time.sleep(${STEP_SECONDS})

def sgd(kind=torch.optim.SGD):
    return kind([{"params": [each]} for each in model.parameters()], lr=0.01)

def step(optimizer):
    pause()
    optimizer.zero_grad()
    loss = model(torch.randn(4, 8)).square().mean()
    loss.backward()
    optimizer.step()
    return loss.item().hex()
`;

export interface Script {
  code: string;
  /** Those after warm-up, which takes three. */
  steps: number;
  traced?: number | null;
  /** Which releases of PyTorch it runs on. Without this, the newest. */
  releases?: "newest" | "all";
  /** Its own profiler writes lines with the time in them. */
  noisy?: boolean;
}

const scripts: Record<string, Script> = {
  "a plain loop with a quoted label and a subclassed optimizer, which ends in a traceback": {
    releases: "all",
    steps: 13,
    code: `
class Twice(torch.optim.SGD):
    def step(self): return super().step()
class Broken(torch.utils.data.Dataset):
    def __len__(self): return 1
    def __getitem__(self, index): return model(torch.ones(3))
sgd()
optimizer = sgd(Twice)
for _ in range(16):
    with torch.profiler.record_function('load "5} split'): print(step(optimizer))
print(threading.active_count(), sorted(os.listdir("/dev/fd")), os.environ.get("KINETO_LOG_LEVEL"), len(sys.path))
next(iter(torch.utils.data.DataLoader(Broken())))`,
  },
  "forks during the trace and after it": {
    releases: "all",
    steps: 13,
    code: `
def fork():
    sys.stdout.flush()
    child = os.fork()
    if not child:
        signal.alarm(60)
        print("child", model(torch.ones(8)).shape)
        sys.exit(7)
    print(os.waitpid(child, 0)[1])
optimizer = sgd()
for at in range(16):
    step(optimizer)
    if at == 5: print(len(list(torch.utils.data.DataLoader(data, num_workers=1))))
    if at in (6, 15): fork()`,
  },
  "a signal's handler that raises, all through the trace's start and end": {
    steps: 13,
    code: `
import linecache
raised = caught = armed = 0
def handler(_, frame):
    global raised, armed
    # It aims at the profiler's long native calls, which is where a signal is likely to fall.
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno or 0)
    if armed and "gpubench_tracer" in frame.f_code.co_filename and "deque(" in line:
        raised, armed = raised + 1, 0
        raise TimeoutError
signal.signal(signal.SIGALRM, handler)
signal.signal(signal.SIGUSR2, lambda *_: print("checkpoint"))
optimizer = sgd()
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
for at in range(16):
    try:
        armed = 1
        step(optimizer)
    except TimeoutError:
        caught += 1
signal.setitimer(signal.ITIMER_REAL, 0)
os.kill(os.getpid(), signal.SIGUSR2)
print(raised == caught, (raised > 0) == ("gpubench_tracer" in sys.modules))`,
  },
  "profilers of its own, on another thread while ours runs, and then on the main one": {
    releases: "all",
    steps: 13,
    traced: null,
    noisy: true,
    code: `
def profiled(kind):
    with kind() as own: torch.ones(4) + 1
    print(sorted({event.name for event in own.function_events if event.name.startswith("aten::")}))
opened, may_close = threading.Event(), threading.Event()
def long_lived():
    with torch.autograd.profiler.profile(use_kineto=True):
        opened.set()
        may_close.wait()
    profiled(lambda: torch.autograd.profiler.profile(use_kineto=True))
thread = threading.Thread(target=long_lived)
optimizer = sgd()
for at in range(16):
    step(optimizer)
    if at == 4: thread.start(); opened.wait()
    if at == 7: may_close.set(); thread.join()
    if at == 8: profiled(torch.autograd.profiler.profile)`,
  },
  "the legacy profiler and cProfile, while ours runs": {
    steps: 13,
    traced: 3,
    code: `
import cProfile, warnings
warnings.simplefilter("ignore", FutureWarning)
optimizer = sgd()
with cProfile.Profile():
    for at in range(16):
        step(optimizer)
        if at == 5:
            with torch.autograd.profiler_legacy.profile() as own: torch.ones(4)
            print([event.name for event in own.function_events])`,
  },
  "inference, among tracing, scripting, pickling and export": {
    steps: 13,
    code: `
import pickle
x = torch.ones(2, 8)
model.eval()
def resize(x):
    return x + 1 if torch._C._get_tracing_state() else x
print(torch.jit.script(resize).code, torch.jit.script(model).code, torch.fx.symbolic_trace(model).code)
print(torch.jit.trace(model, x).code, len(pickle.dumps(model)) // 100)
if hasattr(torch, "export"):
    for strict in (True, False): print(torch.export.export(model, (x,), strict=strict).graph)
for _ in range(16):
    pause()
    model(x)`,
  },
  "inference with a compiled module that has a graph break": {
    releases: "all",
    steps: 13,
    code: `
class Broken(torch.nn.Module):
    def __init__(self): super().__init__(); self.inner = model
    def forward(self, x):
        x = self.inner(x)
        torch._dynamo.graph_break()
        return x + 1
graphs = []
compiled = torch.compile(Broken().eval(), backend=lambda graph, _: graphs.append(graph.code) or graph.forward)
for _ in range(16):
    pause()
    compiled(torch.ones(8))
print(graphs)`,
  },
  "inference with a compiled function, after another was compiled and never called": {
    steps: 13,
    code: `
torch.compile(lambda x: x)
predict = torch.compile(lambda x: model(x).relu(), backend="eager", fullgraph=True)
for _ in range(16):
    pause()
    predict(torch.ones(8))
print(dict(torch._dynamo.utils.counters["frames"]))`,
  },
  "two optimizers, in a thread": {
    steps: 13,
    traced: null,
    code: `
def train():
    first, second = sgd(), sgd()
    for _ in range(16):
        step(first)
        model(torch.ones(8)).sum().backward()
        second.step()
thread = threading.Thread(target=train)
thread.start()
thread.join()`,
  },
  Trainer: {
    steps: 13,
    releases: "newest",
    code: `
os.environ["DS_ACCELERATOR"] = "cpu"
import transformers
class Model(torch.nn.Module):
    def __init__(self): super().__init__(); self.inner = model
    def forward(self, x):
        time.sleep(${STEP_SECONDS / 2})
        return {"loss": self.inner(x).square().mean()}
arguments = transformers.TrainingArguments(__file__ + ".out", per_device_train_batch_size=2, gradient_accumulation_steps=2,
    num_train_epochs=1, save_strategy="no", report_to=[], disable_tqdm=True, use_cpu=True)
trainer = transformers.Trainer(Model(), arguments, train_dataset=[{"x": x} for x in data])
trainer.remove_callback(transformers.PrinterCallback)
print(trainer.train().training_loss)`,
  },
  Lightning: {
    steps: 13,
    releases: "newest",
    code: `
import lightning
class Model(lightning.LightningModule):
    def __init__(self): super().__init__(); self.inner = model
    def training_step(self, x, _): return pause() or self.inner(x).square().mean()
    def validation_step(self, x, _): self.inner(x)
    def configure_optimizers(self): return sgd()
loader = lambda: torch.utils.data.DataLoader(data, batch_size=8)
lightning.Trainer(max_epochs=2, num_sanity_val_steps=8, logger=False, enable_checkpointing=False, enable_progress_bar=False).fit(Model(), loader(), loader())
print(model[0].weight.sum().item())`,
  },
  accelerate: {
    steps: 13,
    releases: "newest",
    code: `
import accelerate
accelerator = accelerate.Accelerator(gradient_accumulation_steps=2)
model, optimizer, loader = accelerator.prepare(model, sgd(), torch.utils.data.DataLoader(data, batch_size=2))
for x in loader:
    with accelerator.accumulate(model):
        time.sleep(${STEP_SECONDS / 2})
        accelerator.backward(model(x).square().mean())
        optimizer.step()
        optimizer.zero_grad()
print(model[0].weight.sum().item())`,
  },
  "DeepSpeed's ZeRO, with several groups of parameters": {
    steps: 13,
    releases: "newest",
    noisy: true,
    code: `
os.environ.update(RANK="0", LOCAL_RANK="0", WORLD_SIZE="1", GLOO_SOCKET_IFNAME="lo", DS_ACCELERATOR="cpu")
printed, sys.stdout = sys.stdout, sys.stderr
torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
import deepspeed
# This would compile an extension, for ranks that share memory.
sys.modules["deepspeed.comm.torch"].build_shm_op = lambda: None
config = {"train_batch_size": 4, "zero_optimization": {"stage": 1, "reduce_bucket_size": 1000, "allgather_bucket_size": 1000}}
engine, *_ = deepspeed.initialize(model=model, optimizer=sgd(torch.optim.AdamW), config=config)
for _ in range(16):
    pause()
    engine.backward(engine(torch.ones(4, 8)).square().mean())
    engine.step()
print(model[0].weight.sum().item(), file=printed)`,
  },
};

export const SCRIPTS: [string, Script][] = Object.entries(scripts).map(([name, script]) => [
  name,
  { ...script, code: withCommon(script.code) },
]);

export function withCommon(code: string): string {
  return `${COMMON}${code}\n`;
}
