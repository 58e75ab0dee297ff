"""Finds the steps of an unedited PyTorch script, and has them timed and traced.

A probe is a small function that PyTorch calls anyway, and that returns before the script's code runs. So nothing of
ours is in a traceback, a pickle or a compiled graph. Module hooks would be in all three.

Each process leaves PID.status, and PID.trace if it took one, in the folder above this file's.
"""

from __future__ import annotations

import atexit
import ctypes
import functools
import json
import os
import signal
import sys
import warnings
import weakref
from _thread import allocate_lock, get_ident, start_new_thread
from time import perf_counter, sleep
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING, Any

from gpubench_steps import SAMPLE_SECONDS, StepTimes, stack_of
from gpubench_tracer import MOST_SECONDS, Tracer

if TYPE_CHECKING:
    from collections.abc import Callable

HERE = os.path.dirname(__file__)
# Compiling, cuDNN's search and DDP's buckets settle in the first steps.
WARM_UP_STEPS = 3
# What ends a step, from the weakest sign to the strongest. A stronger one starts anew.
FORWARD, BATCH, OPTIMIZER = 1, 2, 3
# The first optimizer, loader or model sets the pace, until another has had this many turns without it.
MOST_TURNS = 20
STATUS_SECONDS = 1
# A module that is called from within these parts of PyTorch is a layer, a transform, or being compiled.
INNER = ("nn/", "_dynamo/", "_inductor/", "fx/", "export/", "_export/", "jit/", "onnx/", "utils/data/", "utils/checkp")


def path_for(kind: str) -> str:
    return os.path.join(os.path.dirname(HERE), f"{os.getpid()}.{kind}")


def thread_count() -> int:
    return len(os.listdir("/proc/self/task")) if os.path.isdir("/proc/self/task") else 0


class Hook:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        root = os.path.dirname(torch.__file__)
        self.inner = tuple(f"{root}/{part}" for part in INNER)
        self.ours = (HERE, f"{root}/cuda/", json.__file__[: -len("__init__.py")])
        self.tracer: Any = None
        self.failure: str | None = None
        self.reset()

    def reset(self) -> None:
        self.sign = self.seen = self.leader_seen = self.own_threads = 0
        self.leader: Any = None
        self.leader_alive: Callable[[], object] = object
        self.turns: dict[Any, int] = {}
        # A module or a loader was called since the last optimizer's step.
        self.worked = False
        self.first_parameter = 0
        self.device = "cpu"
        self.times: StepTimes | None = None
        self.sampling = self.ended = self.stop_asked = False
        self.status_lock = allocate_lock()

    def guarded(self, action: Callable[..., object], *args: Any) -> None:
        """A failure of ours ends the tracing. What a signal's handler raises meanwhile is the script's."""
        try:
            action(*args)
        except Exception as error:
            trace = error.__traceback__
            while trace and trace.tb_frame.f_code.co_filename.startswith(self.ours):
                trace = trace.tb_next
            if trace or type(error).__module__.partition(".")[0] not in ("builtins", "torch"):
                raise
            self.failure = self.failure or f"{type(error).__name__}: {error}"

    # The probes

    def install(self) -> None:
        torch = self.torch
        atexit.register(self.at_exit)
        if int(torch.__version__.partition(".")[0]) < 2:
            raise RuntimeError(f"PyTorch {torch.__version__} is older than 2.0")
        self.tracer = Tracer(torch, path_for("trace"))
        self.write_status()
        self.watch_profilers()
        os.register_at_fork(before=self.before_fork, after_in_child=self.after_fork)
        self.probe_modules()
        self.probe_loaders()
        self.probe_optimizers()

    def watch_profilers(self) -> None:
        torch, tracer = self.torch, self.tracer
        holders = [torch._C._autograd, torch.autograd, torch.autograd.profiler]
        holders.append(getattr(torch.autograd, "profiler_legacy", None))

        def replace(name: str) -> None:
            original = getattr(torch._C._autograd, name, None)

            def watched(*args: Any, **kwargs: Any) -> Any:
                if name != "_disable_profiler":
                    self.guarded(tracer.give_way, name == "_prepare_profiler")
                result = original(*args, **kwargs)  # type: ignore[misc]
                if name == "_disable_profiler":
                    tracer.theirs.discard(get_ident())
                return result

            for holder in holders:
                if original and getattr(holder, name, None) is original:
                    setattr(holder, name, watched)

        for name in ("_prepare_profiler", "_enable_profiler", "_enable_profiler_legacy", "_disable_profiler"):
            replace(name)

    def probe_modules(self) -> None:
        """Each call of a module asks whether the JIT is tracing. The compilers know that function, and skip it."""
        torch, get_frame = self.torch, sys._getframe
        original, module = torch._C._get_tracing_state, torch.nn.Module
        call = module._call_impl.__code__
        # Where the frame of the module that calls this one is, if its forward() does so itself.
        parent = 3 if module.__call__.__code__ is call else 4

        @functools.wraps(original)
        def probe() -> Any:
            self.worked = True
            if self.sign <= FORWARD:
                try:
                    nested = get_frame(parent).f_code is call
                except ValueError:
                    nested = False
                if not nested and get_frame(1).f_code is call:
                    self.guarded(self.on_module, get_frame(1))
            return original()

        probe.__qualname__ = probe.__name__
        sys.modules["torch.jit._builtins"]._register_builtin(probe, "aten::_get_tracing_state")
        torch._C._get_tracing_state = probe

    def probe_compiled(self, dynamo: Any) -> None:
        """Compiled code calls no module. This runs as each compiled function is entered."""
        original = dynamo.install_generation_tagging_init

        def probe() -> Any:
            self.worked = True
            if self.sign <= FORWARD:
                self.guarded(self.on_compiled, sys._getframe(1))
            return original()

        # What runs eagerly between two graphs is offered to the compiler, our functions included.
        skip = getattr(dynamo, "skip_code", None) or self.torch._C._dynamo.eval_frame.skip_code
        owners = [Hook, Tracer, StepTimes, *(sys.modules[each.__module__] for each in (Hook, StepTimes))]
        members = [member for owner in owners for member in vars(owner).values() if isinstance(member, FunctionType)]
        codes = [member.__code__ for member in members if member.__code__.co_filename.startswith(HERE)]
        for code in codes:
            skip(code)
            codes.extend(inner for inner in code.co_consts if isinstance(inner, CodeType))
        dynamo.install_generation_tagging_init = probe

    def probe_loaders(self) -> None:
        """An iterator reads its `_profile_name` as it is asked for a batch, which ends the step of the one before."""
        workers = sys.modules["torch.utils.data._utils.worker"]

        def read(batches: Any) -> Any:
            self.worked = True
            wanted = self.sign <= BATCH and get_ident() == self.tracer.main and not workers._worker_info
            if wanted and getattr(batches, "_num_yielded", 0) > 0:
                self.guarded(self.on_turn, BATCH, id(getattr(batches, "_dataset", None)), None, sys._getframe(1))
            return vars(batches)["_profile_name"]

        def write(batches: Any, name: str) -> None:
            vars(batches)["_profile_name"] = name

        self.torch.utils.data.dataloader._BaseDataLoaderIter._profile_name = property(read, write)

    def probe_optimizers(self) -> None:
        torch = self.torch
        compiling = getattr(getattr(torch, "compiler", None), "is_compiling", None) or torch._utils.is_compiling

        def probe(optimizer: Any, args: Any, kwargs: Any) -> None:
            if not compiling():
                self.guarded(self.on_optimizer, optimizer, sys._getframe(1))

        sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(probe)

    # What makes a step

    def is_outermost(self, frame: FrameType | None) -> bool:
        if frame and frame.f_code.co_name == "_wrapped_call_impl":
            frame = frame.f_back
        while frame and not frame.f_code.co_filename.startswith(self.inner):
            frame = frame.f_back
        return frame is None

    def past_dynamo(self, frame: Any) -> tuple[Any, Any]:
        """The last of the frames through which compiled code is entered, and its caller."""
        last = None
        while frame and frame.f_code.co_filename.endswith("_dynamo/eval_frame.py"):
            last, frame = frame, frame.f_back
        return last, frame

    def on_module(self, call: Any) -> None:
        caller = call.f_back
        if caller and caller.f_code.co_name == "_wrapped_call_impl":
            caller = caller.f_back
        # A compiled module's __call__ stands between it and the script.
        if caller and caller.f_code.co_name == "__call__":
            caller = self.past_dynamo(caller)[1]
        if self.is_outermost(caller):
            module = call.f_locals["self"]
            self.on_turn(FORWARD, id(module), module, call)

    def on_compiled(self, frame: FrameType) -> None:
        entry, caller = self.past_dynamo(frame)
        if entry and self.is_outermost(caller):
            self.on_turn(FORWARD, id(entry.f_locals.get("fn")), None, entry)

    def on_optimizer(self, optimizer: Any, wrapper: FrameType) -> None:
        outer = wrapper.f_back
        while outer and outer.f_code is not wrapper.f_code:
            outer = outer.f_back
        if outer:
            return  # An optimizer that another wraps, or a step() that calls super().
        groups = optimizer.param_groups
        first = id(groups[0]["params"][0]) if groups and groups[0]["params"] else 0
        leads = id(optimizer) == self.leader
        # DeepSpeed hands one optimizer each group of parameters in turn, and others have one for each parameter.
        if not self.worked and self.sign == OPTIMIZER and not (leads and first == self.first_parameter):
            return
        self.worked = False
        self.on_turn(OPTIMIZER, id(optimizer), optimizer, wrapper)
        if id(optimizer) == self.leader:
            self.first_parameter = first

    def on_turn(self, sign: int, key: int, source: Any, frame: FrameType) -> None:
        now = perf_counter()
        if self.ended or self.tracer.capturing():
            return
        if (sign, key) != (self.sign, self.leader):
            if sign == self.sign and self.leader_alive() is not None:
                if len(self.turns) > 10_000:
                    self.turns.clear()
                self.turns[key] = self.turns.get(key, 0) + 1
                if self.turns[key] <= min(MOST_TURNS, 2 * self.leader_seen) or self.outlasts(now):
                    return
            self.follow(sign, key, source, frame)
        self.turns.clear()
        self.seen += 1
        self.leader_seen += 1
        times: Any = self.times
        if times.began is not None:
            times.ended.append(now - times.began)
        if not self.failure and (self.seen <= WARM_UP_STEPS or self.tracer.running):
            times.began = None if self.seen < WARM_UP_STEPS else now
            self.guarded(self.early_step, source)
            now = perf_counter()
        if self.seen >= WARM_UP_STEPS:
            times.began = now

    def outlasts(self, now: float) -> bool:
        """Whether the loop has run for longer than it has now been silent, so that it is still the main one."""
        times: Any = self.times
        return self.sign < OPTIMIZER and times.began is not None and now - times.began < times.total

    def follow(self, sign: int, key: int, source: Any, frame: FrameType) -> None:
        """The optimizer of a later fold or phase goes on with the same loop. Another model starts a new one."""
        if self.times and sign == self.sign == OPTIMIZER and self.seen > WARM_UP_STEPS:
            self.times.began = None
        else:
            self.sign, self.seen, self.times = sign, 0, StepTimes(get_ident(), ())
            self.tracer.discard()
        self.times.thread, self.times.anchor = get_ident(), stack_of(frame)
        self.leader, self.leader_seen = key, 0
        self.leader_alive = weakref.ref(source) if sign == OPTIMIZER else object
        if not self.sampling:
            self.sampling = True
            self.own_threads += 1
            start_new_thread(self.keep_sampling, ())

    def early_step(self, source: Any) -> None:
        tracer = self.tracer
        if self.seen == WARM_UP_STEPS:
            self.device = self.device_of(source)
            threads = thread_count()
            tracer.start()
            self.own_threads += thread_count() - threads
        if tracer.running and self.seen >= WARM_UP_STEPS and get_ident() == tracer.main:
            tracer.mark_step()

    def device_of(self, source: Any) -> str:
        # Asking whether CUDA is available would start its driver, and a later fork could then not use it.
        tensors: list[Any] = []
        if self.sign == OPTIMIZER:
            tensors = [tensor for group in source.param_groups for tensor in group["params"]]
        elif source is not None:
            # Not through parameters(), which is the script's to override.
            modules, seen = [source], set()
            for module in modules:
                if module is not None and id(module) not in seen:
                    seen.add(id(module))
                    for name, found in (("_parameters", tensors), ("_modules", modules)):
                        members = vars(module).get(name)
                        found.extend(members.values() if isinstance(members, dict) else ())
        if not tensors:
            return "cuda" if self.torch.cuda._initialized else "cpu"
        with self.torch._C.DisableTorchFunction():
            kinds = [tensor.device.type for tensor in tensors if isinstance(tensor, self.torch.Tensor)]
        return next((kind for kind in kinds if kind != "cpu"), "cpu")

    # The sampling thread

    def keep_sampling(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        written = 0.0
        while not self.ended:
            sleep(SAMPLE_SECONDS)
            try:
                with self.status_lock:
                    times: Any = self.times
                    self.ask_for_stop(times.usual_seconds() if self.tracer.running else 0)
                    times.sample(sys._current_frames().get(times.thread))
                    if perf_counter() - written > STATUS_SECONDS and not self.ended:
                        written = perf_counter()
                        self.write_status()
            except Exception as error:
                self.failure = self.failure or f"{type(error).__name__}: {error}"

    def ask_for_stop(self, step_seconds: float) -> None:
        """With no step to stop at, a trace would grow until the script ends."""
        tracer = self.tracer
        overdue = perf_counter() - tracer.started > MOST_SECONDS + 2 * step_seconds or self.failure or tracer.problem
        if not self.stop_asked and (tracer.stranded or (tracer.running and overdue)):
            self.stop_asked = True
            # Python then calls bool(self) on the main thread, as it would a signal's handler.
            ctypes.pythonapi.Py_AddPendingCall(ctypes.pythonapi.PyObject_IsTrue, ctypes.py_object(self))

    def __bool__(self) -> bool:
        self.stop_asked = False
        if not self.tracer.lock._is_owned():
            self.guarded(self.tracer.stop)
        return False

    # Forks, and the end

    def before_fork(self) -> None:
        if self.own_threads and thread_count() <= 1 + self.own_threads:
            warnings.filterwarnings("ignore", r"This process \(pid=\d+\) is multi-threaded", DeprecationWarning)

    def after_fork(self) -> None:
        """A rank that is forked before the first steps traces itself."""
        self.reset()
        self.guarded(self.tracer.forked, path_for("trace"))

    def at_exit(self) -> None:
        self.ended = True
        # A GPU's tracer must not be touched after a fork.
        if self.tracer and not (self.tracer.inherited and self.torch.cuda._initialized):
            self.guarded(self.tracer.stop)
        with self.status_lock:
            self.write_status()

    def write_status(self) -> None:
        distributed = self.tracer and self.tracer.distributed
        status = {
            "sign": self.sign,
            "steps": self.seen,
            "device": self.device,
            "rank": distributed["rank"] if distributed else None,
            "failure": self.failure,
            "problem": self.tracer and self.tracer.problem,
            "loop": self.times and self.times.summary(),
        }
        try:
            with open(path_for("part"), "w") as file:
                file.write(json.dumps(status))
            os.replace(path_for("part"), path_for("status"))
        except OSError as error:
            # A full disk, or a folder that is gone. What a signal's handler raises has no errno.
            if error.errno is None:
                raise


hooks: list[Hook] = []


def after_import(module: Any) -> None:
    if module.__name__ == "torch":
        hooks.append(Hook(module))
        hooks[0].guarded(hooks[0].install)
    elif hooks and hooks[0].tracer:
        hooks[0].guarded(hooks[0].probe_compiled, module)
