"""Runs PyTorch's profiler for a few steps, and keeps it out of the script's way.

The profiler has two halves. Kineto is one for the process, so two sessions at once crash it. The operators' recorder
belongs to the thread that started it, which here is always the main one, and no other thread can stop it.
"""

from __future__ import annotations

import ctypes
import json
import os
import sys
from _thread import RLock, get_ident
from collections import deque
from itertools import starmap
from operator import methodcaller
from time import perf_counter
from typing import Any

TRACED_STEPS = 10
MOST_SECONDS = 30
# CUPTI and ROCm's tracer take one client. Nsight, rocprof and dynolog announce themselves with these.
OTHER_PROFILERS = (
    "CUDA_INJECTION64_PATH",
    "NSYS_PROFILING_SESSION_ID",
    "NV_COMPUTE_PROFILER_PERFWORKS_DIR",
    "ROCP_TOOL_LIBRARIES",
    "ROCP_TOOL_LIB",
    "KINETO_USE_DAEMON",
)
OTHER_PROFILER_MODULES = ("triton.profiler", "cupti")
# Above every level at which Kineto writes to stderr.
SILENT = "6"
# The RecordScope of a record_function range.
USER_SCOPE = 7


class Tracer:
    def __init__(self, torch: Any, path: str) -> None:
        self.torch, self.api, self.path = torch, torch._C._autograd, path
        self.main = get_ident()
        self.lock = RLock()
        self.running = False
        # The main thread's recorder is still on, and Kineto is no longer ours.
        self.stranded = False
        self.used = False
        # It was running when this process was forked.
        self.inherited = False
        self.distributed: dict[str, int] | None = None
        self.marks = 0
        self.started = 0.0
        # Why no more is traced.
        self.problem: str | None = None
        # The threads on which the script has a Kineto session.
        self.theirs: set[int] = set()
        self.prepare, self.enable = self.api._prepare_profiler, self.api._enable_profiler
        self.disable = self.api._disable_profiler

    def settings(self, with_gpu: bool = False) -> tuple[Any, set[Any]]:
        kinds = self.torch._C._profiler
        config = kinds.ProfilerConfig(kinds.ProfilerState.KINETO, *[False] * 5, kinds._ExperimentalConfig())
        return config, {kinds.ProfilerActivity.CPU, *[kinds.ProfilerActivity.CUDA] * with_gpu}

    def in_backward(self) -> bool:
        """Autograd swaps a thread's state for a copy, so a profiler must not be started or stopped within it."""
        return bool(self.torch._C._current_graph_task_id() != -1)

    def capturing(self) -> bool:
        """Work that is captured into a CUDA graph does not run, and a wait for the GPU would ruin the capture."""
        return bool(self.has_context() and self.torch._C._cuda_isCurrentStreamCapturing())

    def has_context(self) -> bool:
        """Any call to a GPU that the script has not used would take memory on it."""
        native = self.torch._C
        started = self.torch.cuda._initialized and not native._cuda_isInBadFork()
        return bool(started and native._cuda_hasPrimaryContext(native._cuda_getDevice()))

    def obstacle(self) -> str | None:
        if get_ident() != self.main or self.in_backward():
            return "other-thread"
        if self.api._profiler_enabled():
            return "own-profiler"
        beside = any(name in os.environ for name in OTHER_PROFILERS)
        return "other-profiler" if beside or any(name in sys.modules for name in OTHER_PROFILER_MODULES) else None

    def start(self) -> None:
        self.find_rank()
        with self.lock:
            self.problem = self.problem or self.obstacle()
            if self.problem or self.running:
                return
            settings = self.settings(self.torch.cuda._initialized and self.api.kineto_available())
            quiet = not self.used and "KINETO_LOG_LEVEL" not in os.environ
            self.used, self.marks = True, 0
            try:
                if quiet:
                    os.putenv("KINETO_LOG_LEVEL", SILENT)
                # A signal's handler runs between two lines of Python, and may raise. It cannot run within this one.
                deque(map(methodcaller("__call__", *settings), (self.prepare, self.enable)))
            finally:
                self.started = perf_counter()
                self.running = self.api._profiler_enabled()
                if quiet:
                    os.unsetenv("KINETO_LOG_LEVEL")

    def mark_step(self) -> None:
        self.api._record_function_with_args_exit(self.api._record_function_with_args_enter("gpubench-tui#step"))
        self.marks += 1
        if self.marks > TRACED_STEPS or perf_counter() - self.started > MOST_SECONDS:
            self.stop()

    def discard(self) -> None:
        """What was traced is not of the script's main loop."""
        self.marks = 0
        self.stop()
        if os.access(self.path, os.F_OK):
            os.remove(self.path)

    def stop(self) -> None:
        """Does nothing where stopping is not safe. The sampling thread then has it tried again."""
        with self.lock:
            if get_ident() != self.main or self.in_backward() or (self.running and self.capturing()):
                return
            if self.stranded:
                self.release()
            if not self.running:
                return
            if self.has_context():
                self.torch.cuda.current_stream().synchronize()
            if self.distributed and self.api.kineto_available():
                self.api._add_metadata_json("distributedInfo", json.dumps(self.distributed))
            save: Any = methodcaller("save", self.path) if self.api.kineto_available() else self.save_operators
            try:
                deque(map(save if self.marks > 1 else id, starmap(self.disable, [()])))
            finally:
                self.running = self.api._profiler_enabled()

    def save_operators(self, result: Any) -> None:
        """For a PyTorch that was built without Kineto, which is what writes traces."""
        events = []
        for event in result.events():
            in_nanos = hasattr(event, "start_ns")
            start = event.start_ns() / 1000 if in_nanos else event.start_us()
            micros = event.duration_ns() / 1000 if in_nanos else event.duration_us()
            kind = "user_annotation" if event.scope() == USER_SCOPE else "cpu_op"
            thread = event.start_thread_id()
            events.append({"ph": "X", "cat": kind, "name": event.name(), "tid": thread, "ts": start, "dur": micros})
        with open(self.path, "w") as file:
            file.write(json.dumps({"distributedInfo": self.distributed, "traceEvents": events}))

    def find_rank(self) -> None:
        world = getattr(sys.modules.get("torch.distributed.distributed_c10d"), "_world", None)
        group = getattr(world, "_default_pg", None)
        if group is not None:
            self.distributed = {"rank": group.rank(), "world_size": group.size()}

    def give_way(self, uses_kineto: bool) -> None:
        """The script is about to start a profiler, on any thread."""
        with self.lock:
            self.problem = "own-profiler"
            self.stop()
            if self.running and get_ident() != self.main:
                # A recorder of this thread's own lets it end Kineto's session.
                self.enable(*self.settings())
                self.disable()
                self.running, self.stranded = False, True
            if uses_kineto:
                self.theirs.add(get_ident())

    def release(self) -> None:
        """Ends a stranded recorder, which takes a Kineto session. While the script has one, it is only muted."""
        self.api._enable_record_function(not self.theirs)
        if not self.theirs:
            self.stranded = False
            if not self.inherited:
                self.prepare(*self.settings())
            self.disable()

    def forked(self, path: str) -> None:
        """In the child, which has the forking thread alone."""
        self.path, self.main, self.lock = path, get_ident(), RLock()
        if not self.used:
            return
        self.problem = "forked"
        self.stranded = (self.running or self.stranded) and self.api._profiler_enabled()
        self.inherited, self.running = self.inherited or self.running, False
        if self.stranded:
            # A DataLoader's worker would record for as long as it lives.
            self.api._enable_record_function(False)
        # Kineto's destructor waits for ever for a thread that a fork does not copy, so the child ends before that.
        # By then Python has run its own exit handlers and closed its files. The last to be registered runs first.
        libc = ctypes.CDLL(None)
        if hasattr(libc, "on_exit"):
            libc.on_exit(libc._exit, None)
            libc.on_exit(libc.fcloseall, None)
