"""The time of every step of a loop, in bounded memory, and the lines at which its slow steps stood."""

from __future__ import annotations

import linecache
import math
import os
import re
import sys
from collections import defaultdict, deque
from time import perf_counter
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    Line = tuple[CodeType, int]
    Stack = tuple[Line, ...]
    Samples = defaultdict[Stack, float]

SAMPLE_SECONDS = 0.05
MOST_KEPT = 1000
# The histogram's bins are 0.5% wide.
BINS_PER_E = 200
# A stall is a step of twice the usual length, and long enough for samples of the stack to fall in it.
STALL_RATIO = 2
STALL_SECONDS = 1.5 * SAMPLE_SECONDS
FEWEST_FOR_USUAL = 8
MOST_FRAMES = 6
MOST_STACKS = 2000
# The CPU runs ahead of a GPU, and catches up with it in these calls.
GPU_WAIT = re.compile(r"\.(item|cpu|tolist|numpy)\(|synchronize\(|\b(float|print)\(")


def stack_of(frame: FrameType | None) -> Stack:
    """From the outermost call inward."""
    lines = []
    while frame:
        lines.append((frame.f_code, frame.f_lineno or 0))
        frame = frame.f_back
    return tuple(reversed(lines))


def add_bounded(totals: Samples, stack: Stack, seconds: float) -> None:
    totals[stack if stack in totals or len(totals) < MOST_STACKS else stack[:1]] += seconds


def by_loop_line(samples: Samples) -> dict[Line, Samples]:
    groups: dict[Line, Samples] = {}
    for stack, seconds in samples.items():
        groups.setdefault(stack[0], defaultdict(float))[stack] = seconds
    return groups


def short_name(path: str) -> str:
    """PyTorch's own files from `torch/` on, and others by their name alone."""
    package = os.path.dirname(sys.modules["torch"].__file__ or "")
    return "torch" + path[len(package) :] if path.startswith(package + "/") else os.path.basename(path)


def describe(samples: Samples) -> dict[str, Any]:
    """The calls that hold most of this time, from the loop's own line inward."""
    total, path, stacks = sum(samples.values()), [], dict(samples)
    for depth in range(MOST_FRAMES):
        lines: defaultdict[Line, float] = defaultdict(float)
        for stack, seconds in stacks.items():
            if depth < len(stack):
                lines[stack[depth]] += seconds
        if not lines:
            break
        code, number = max(lines, key=lines.__getitem__)
        if sum(seconds for (other, _), seconds in lines.items() if other is code) <= total / 2:
            break
        path.append({"function": code.co_name, "file": short_name(code.co_filename), "line": number})
        stacks = {stack: seconds for stack, seconds in stacks.items() if stack[depth : depth + 1] == ((code, number),)}
    waiting = sum(
        seconds
        for stack, seconds in samples.items()
        if GPU_WAIT.search(linecache.getline(stack[-1][0].co_filename, stack[-1][1]))
    )
    return {"frames": path, "mayWaitForGpu": waiting > total / 2}


class Stall:
    """The slow steps that stood at one line of the loop."""

    def __init__(self) -> None:
        self.count = 0
        self.seconds = 0.0
        self.latest: deque[int] = deque(maxlen=100)
        self.samples: Samples = defaultdict(float)

    def summary(self) -> dict[str, Any]:
        at = list(self.latest)
        gaps = sorted(at[index] - at[index - 1] for index in range(1, len(at)))
        every = gaps[len(gaps) // 2] if gaps else None
        return {"count": self.count, "seconds": self.seconds, "everySteps": every, **describe(self.samples)}


class StepTimes:
    """The script's thread only appends to `ended`. The sampling thread does the rest."""

    def __init__(self, thread: int, anchor: Stack) -> None:
        self.thread = thread
        # The stack at a step's end. The loop is the frame in which another stack parts from it.
        self.anchor = anchor
        self.began: float | None = None
        self.ended: deque[float] = deque()
        self.count = 0
        self.total = self.longest = 0.0
        self.bins: dict[int, list[float]] = {}
        self.kept: list[float] = []
        self.stride, self.unkept = 1, 0.0
        self.recent: deque[float] = deque(maxlen=31)
        self.unjudged: list[tuple[int, float, Samples]] = []
        self.sampled_at = perf_counter()
        self.in_step: Samples = defaultdict(float)
        self.in_loop: Samples = defaultdict(float)
        self.line_seconds: defaultdict[Line, float] = defaultdict(float)
        self.stalls: defaultdict[Line | None, Stall] = defaultdict(Stall)

    def sample(self, frame: FrameType | None) -> None:
        """A sample stands for all the time since the last, as native code may have held the interpreter's lock."""
        stack, began, now = stack_of(frame), self.began, perf_counter()
        self.take_ended()
        if stack and began is not None and began == self.began:
            same, most = 0, min(len(stack), len(self.anchor)) - 1
            while same < most and stack[same] == self.anchor[same]:
                same += 1
            loop = same if stack[same][0] is self.anchor[same][0] else max(0, same - 1)
            inward = stack[loop:]
            short = inward[:MOST_FRAMES] + inward[MOST_FRAMES:][-1:]
            add_bounded(self.in_step, short, now - max(began, self.sampled_at))
        elif began is None:
            self.in_step.clear()
        self.sampled_at = now

    def take_ended(self) -> None:
        for _ in range(len(self.ended)):
            seconds = self.ended.popleft()
            self.add(seconds)
            if self.in_step or seconds > STALL_SECONDS:
                self.unjudged.append((self.count, seconds, self.in_step))
                self.in_step = defaultdict(float)
            while self.unjudged and self.count >= FEWEST_FOR_USUAL:
                self.judge(*self.unjudged.pop(0))

    def add(self, seconds: float) -> None:
        self.count += 1
        self.total += seconds
        self.longest = max(self.longest, seconds)
        self.recent.append(seconds)
        held = self.bins.setdefault(int(BINS_PER_E * math.log(seconds + 1e-9)), [0, 0.0])
        held[0] += 1
        held[1] += seconds
        self.unkept += seconds
        if self.count % self.stride == 0:
            if len(self.kept) < MOST_KEPT:
                self.kept.append(self.unkept / self.stride)
                self.unkept = 0.0
            else:
                self.kept = [(self.kept[at] + self.kept[at + 1]) / 2 for at in range(0, MOST_KEPT, 2)]
                self.stride *= 2

    def usual_seconds(self) -> float:
        return sorted(self.recent)[(len(self.recent) - 1) // 2] if self.recent else 0.0

    def judge(self, index: int, seconds: float, samples: Samples) -> None:
        for stack, held in samples.items():
            add_bounded(self.in_loop, stack, held)
        usual = self.usual_seconds()
        lost = seconds - usual
        if lost < max(STALL_SECONDS, (STALL_RATIO - 1) * usual):
            for stack, held in samples.items():
                self.line_seconds[stack[0]] += held
            return
        groups = by_loop_line(samples)
        extra = {line: sum(own.values()) - self.line_seconds[line] / self.count for line, own in groups.items()}
        line = max((each for each in extra if extra[each] > lost / 3), key=extra.__getitem__, default=None)
        stall = self.stalls[line]
        stall.count += 1
        stall.seconds += lost
        stall.latest.append(index)
        for stack, held in groups[line].items() if line else ():
            add_bounded(stall.samples, stack, held)

    def median(self) -> float:
        middle, passed = [], 0.0
        for _, (count, seconds) in sorted(self.bins.items()):
            for place in ((self.count - 1) // 2, self.count // 2):
                if passed <= place < passed + count:
                    middle.append(seconds / count)
            passed += count
        return sum(middle) / 2

    def summary(self) -> dict[str, Any] | None:
        self.take_ended()
        if not self.count:
            return None
        lines = sorted(by_loop_line(self.in_loop).values(), key=lambda own: -sum(own.values()))
        stalls = sorted(self.stalls.values(), key=lambda stall: -stall.seconds)
        return {
            "count": self.count,
            "medianSeconds": self.median(),
            "meanSeconds": self.total / self.count,
            "maxSeconds": self.longest,
            "seconds": self.kept,
            "stepsPerSample": self.stride,
            "stalls": [stall.summary() for stall in stalls[:5]],
            "sampledSeconds": sum(self.in_loop.values()),
            "lines": [{"seconds": sum(own.values()), **describe(own)} for own in lines[:5]],
        }
