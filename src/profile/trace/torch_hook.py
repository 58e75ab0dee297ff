"""Traces a few steps of an unedited PyTorch script. `profile --torch` puts it on PYTHONPATH as sitecustomize.py.

Every Python that the command starts runs this, so it imports little until PyTorch is imported, and a failure in it
only ends the tracing. Each process leaves PID.status, and PID.trace if it took one, in the folder above this file's.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
# Compiling, cuDNN's search and DDP's buckets settle in the first steps.
WARM_UP_STEPS = 3
TRACED_STEPS = 10
MOST_SECONDS = 30
# What ends a step, from the weakest sign to the strongest. A stronger one starts the tracing anew.
FORWARD, BATCH, OPTIMIZER = 1, 2, 3
# The first optimizer or model sets the pace, until others have had this many turns without it.
PATIENCE = 20


class Tracer:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.profiler: Any = None
        self.forward_hooks: list[Any] = []
        self.sign = self.leader = self.passed_over = self.seen = self.marks = self.depth = 0
        self.started = 0.0
        self.device = "cpu"
        self.problem: str | None = None
        self.off = self.done = self.starting = False

    def install(self) -> None:
        import atexit
        import importlib

        torch = self.torch
        self.tell()
        profiler = torch.autograd.profiler
        # Two profilers at once crash the process.
        self.before(profiler.profile, "_prepare_trace", self.give_way)
        for other in (profiler.emit_nvtx, profiler.emit_itt):
            self.before(other, "__enter__", self.give_way)
        optimizers = importlib.import_module("torch.optim.optimizer")
        optimizers.register_optimizer_step_post_hook(lambda optimizer, *_: self.step(OPTIMIZER, optimizer))
        self.before(torch.utils.data.dataloader._BaseDataLoaderIter, "__next__", lambda _: self.step(BATCH, None))
        # A global module hook would be compiled into the model.
        self.before(torch, "compile", lambda _: self.unhook_modules())
        modules = torch.nn.modules.module
        self.forward_hooks = [
            modules.register_module_forward_pre_hook(lambda module, _: self.on_module(module, 1)),
            modules.register_module_forward_hook(lambda module, *_: self.on_module(module, -1)),
        ]
        os.register_at_fork(after_in_child=self.forked)
        atexit.register(self.guarded, self.finish)

    def before(self, owner: Any, name: str, action: Callable[[Any], None]) -> None:
        import functools

        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            action(args[0] if args else None)
            return original(*args, **kwargs)

        setattr(owner, name, wrapped)

    def guarded(self, action: Callable[[], None]) -> None:
        import contextlib

        try:
            action()
        except Exception as error:
            self.off, self.problem = True, f"{type(error).__name__}: {error}"
            for tidy in (self.unhook_modules, self.stop, self.tell):
                with contextlib.suppress(Exception):
                    tidy()

    def tell(self) -> None:
        import json

        status = {"steps": self.seen, "device": self.device, "problem": self.problem}
        with open(self.path("status"), "w") as file:
            json.dump(status, file)

    def path(self, kind: str) -> str:
        return os.path.join(os.path.dirname(HERE), f"{os.getpid()}.{kind}")

    def forked(self) -> None:
        """A copy of a running profiler is of no use. A rank that is forked before the first step traces itself."""
        self.off = self.off or self.seen > 0
        self.profiler = None

    def give_way(self, theirs: Any) -> None:
        if self.off or self.starting or not getattr(theirs, "enabled", True):
            return
        self.off, self.problem = True, "own-profiler"
        self.guarded(self.finish)

    def unhook_modules(self) -> None:
        while self.forward_hooks:
            self.forward_hooks.pop().remove()

    def in_script(self) -> bool:
        """Whether this is the script's own loop running: no compiler, DataLoader worker or other thread."""
        import threading

        torch = self.torch
        compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)
        if compiling() or torch.jit.is_tracing():
            return False
        return threading.current_thread() is threading.main_thread() and torch.utils.data.get_worker_info() is None

    def on_module(self, module: Any, change: int) -> None:
        if self.in_script():
            self.depth += change
            if self.depth == 0:
                self.step(FORWARD, module)

    def step(self, sign: int, source: Any) -> None:
        if self.off or sign < self.sign or (self.done and sign == self.sign) or not self.in_script():
            return
        self.guarded(lambda: self.count(sign, source))

    def count(self, sign: int, source: Any) -> None:
        import time

        if sign > self.sign or (id(source) != self.leader and self.passed_over >= PATIENCE):
            self.stop()
            self.sign, self.leader, self.seen, self.done = sign, id(source), 0, False
            if sign > FORWARD:
                self.unhook_modules()
        self.passed_over = 0 if id(source) == self.leader else self.passed_over + 1
        if self.passed_over:
            return
        self.seen += 1
        if self.seen <= WARM_UP_STEPS:
            self.device = self.device_of(source)
            self.tell()
        if self.seen == WARM_UP_STEPS:
            self.start()
            self.started = time.monotonic()
        if self.profiler:
            with self.torch.profiler.record_function("gpubench-tui#step"):
                self.marks += 1
            if self.marks > TRACED_STEPS or time.monotonic() - self.started > MOST_SECONDS:
                self.finish()

    def device_of(self, source: Any) -> str:
        # Asking whether CUDA is available would start its driver, and a later fork could then not use it.
        if self.torch.cuda.is_initialized() and self.sign == BATCH:
            return "cuda"
        if self.sign == OPTIMIZER:
            tensors = [tensor for group in source.param_groups for tensor in group["params"]]
        else:
            tensors = list(source.parameters()) if self.sign == FORWARD else []
        return next((str(tensor.device.type) for tensor in tensors if tensor.device.type != "cpu"), "cpu")

    def start(self) -> None:
        kinds = self.torch.profiler.ProfilerActivity
        activities = [kinds.CPU, kinds.CUDA] if self.torch.cuda.is_initialized() else [kinds.CPU]
        profiler = self.torch.profiler.profile(activities=activities)
        self.starting = True
        try:
            profiler.start()
        finally:
            self.starting = False
        self.profiler, self.marks = profiler, 0

    def stop(self) -> Any:
        profiler, self.profiler = self.profiler, None
        if profiler:
            profiler.stop()
        return profiler

    def finish(self) -> None:
        self.done = True
        self.unhook_modules()
        profiler = self.stop()
        if profiler and self.marks > 1:
            profiler.export_chrome_trace(self.path("part"))
            os.replace(self.path("part"), self.path("trace"))
        if profiler or self.problem:
            self.tell()


class AfterTorch:
    """An import finder that finds nothing itself, and has the tracer installed once `torch` has been run."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "torch":
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and hasattr(spec.loader, "exec_module"):
            run = spec.loader.exec_module

            def run_and_install(module: Any) -> None:
                run(module)
                if module.__name__ == "torch" and self in sys.meta_path:
                    sys.meta_path.remove(self)
                    tracer = Tracer(module)
                    tracer.guarded(tracer.install)

            spec.loader.exec_module = run_and_install
        return spec


def run_the_next_sitecustomize() -> None:
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != HERE]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
        sys.modules[__name__] = ours


sys.meta_path.insert(0, AfterTorch())
run_the_next_sitecustomize()
