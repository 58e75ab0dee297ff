"""The burn's matrix products, in batches that a GPU works through while the host verifies the one before."""

from __future__ import annotations

import time
from collections import deque
from typing import Any

import torch
from torch import Tensor


class HostEvent:
    """What a CUDA event does, for a device on which work has finished when its call returns."""

    def record(self) -> None:
        self.at = time.perf_counter()

    def synchronize(self) -> None:
        pass

    def elapsed_time(self, later: HostEvent) -> float:
        return 1000 * (later.at - self.at)


class ProductQueue:
    def __init__(self, weights: Tensor) -> None:
        # Rounded to half precision, a row's sum would hide most of the bits that can flip in a mantissa.
        wide = torch.promote_types(weights.dtype, torch.float32)
        self.weights = weights.flatten().to(wide)
        self.product = weights.new_empty(len(weights), len(weights))
        self.widened = self.product.to(wide)
        self.queued: deque[tuple[list[tuple[Any, Any]], Tensor, Any]] = deque()

    def mark(self) -> Any:
        cuda: Any = torch.cuda
        event = cuda.Event(enable_timing=True) if self.weights.is_cuda else HostEvent()
        event.record()
        return event

    def submit(self, batch: list[tuple[Tensor, Tensor]]) -> None:
        spans, sums = [], []
        for a, b in batch:
            start = self.mark()
            torch.mm(a, b, out=self.product)
            spans.append((start, self.mark()))
            sums.append(self.widened.copy_(self.product).mv(self.weights))
        joined = torch.cat(sums).double()
        # Into pinned memory, or the copy would wait for the products.
        on_host = torch.empty(joined.shape, dtype=joined.dtype, pin_memory=joined.is_cuda)
        self.queued.append((spans, on_host.copy_(joined, non_blocking=True), self.mark()))

    def collect(self) -> tuple[float, Tensor]:
        spans, sums, done = self.queued.popleft()
        done.synchronize()
        return sum(start.elapsed_time(stop) for start, stop in spans) / 1000, sums
