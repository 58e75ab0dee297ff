"""CUDA graphs on the CPU. A capture records ops with the very tensors that they had, and a replay runs no Python of
the caller's, so state that is not kept in place goes stale as it would on a card.

With PYTORCH_PRETEND_GRAPH=fails a capture raises, and with =stale a replay does not write the KV cache.
"""

from __future__ import annotations

import contextlib
import os
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

FAULT = os.environ.get("PYTORCH_PRETEND_GRAPH")


class Graph(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.ops: list[Any] = []

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if FAULT == "fails" or op.__name__.startswith(("item", "is_nonzero", "_local_scalar")):
            raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
        made = op(*args, **(kwargs or {}))
        if not (FAULT == "stale" and op.__name__.startswith("index_copy_") and made.dim() == 4):
            self.ops.append((op, args, kwargs or {}, made))
        return made

    def replay(self) -> None:
        for op, args, kwargs, made in self.ops:
            fresh = op(*args, **kwargs)
            for old, new in zip(made, fresh) if isinstance(made, (list, tuple)) else [(made, fresh)]:
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


def install() -> None:
    cuda: Any = torch.cuda
    cuda.CUDAGraph, cuda.Stream = Graph, object
    cuda.stream = contextlib.nullcontext
    cuda.graph = lambda graph, stream: graph
