"""Runs the torch engine on fake CUDA tensors. They have shapes, types and a device, and no values.

So PyTorch refuses what a card would: tensors on mixed devices, and shapes or types that its CUDA kernels do not take.
Every value that is read back is 0. The device of each op's result is added to the file named in PRETEND_LOG.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
from typing import Any
from unittest.mock import MagicMock

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode

sys.path.insert(0, os.path.dirname(sys.argv[1]))
engine: Any = __import__("torch_engine")
llama: Any = __import__("torch_llama")
patched: Any = torch


class Logged(TorchDispatchMode):
    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op is torch.ops.aten._local_scalar_dense.default or op is torch.ops.aten.item.default:
            return 1
        made = op(*args, **(kwargs or {}))
        if isinstance(made, torch.Tensor):
            print(op, made.device, file=log, flush=True)
        return made


def move(module: torch.nn.Module, convert: Any, recurse: bool = True) -> torch.nn.Module:
    """PyTorch's own swaps a parameter's data, which a fake one does not allow."""
    for part in module.modules():
        for name, weight in part._parameters.items():
            if weight is not None:
                part._parameters[name] = torch.nn.Parameter(convert(weight.detach()))
    return module


# A CPU build has no device guard for CUDA, so it gets the CPU's, which does nothing.
guards = (ctypes.c_void_p * 2).in_dll(ctypes.CDLL(torch._C.__file__), "_ZN3c104impl26device_guard_impl_registryE")
guards[1] = guards[0]
patched.version.cuda = "13.0"
patched.nn.Module._apply = move
llama.fill = lambda *_: None
engine.memory_of = lambda tensor: memoryview(bytearray(tensor.numel() * tensor.element_size()))
engine.profiling = lambda _: contextlib.nullcontext()
engine.find_device = lambda kind, ordinal=0: torch.device(kind, ordinal) if kind == "cuda" else torch.device(kind)
for name in ("set_device", "synchronize", "empty_cache"):
    setattr(torch.cuda, name, lambda *_: None)
patched.cuda.can_device_access_peer = lambda *_: True
patched.cuda.mem_get_info = lambda _: (2**36, 2**36)
patched.cuda.max_memory_allocated = lambda _: 2**30
patched.cuda.Event = lambda **_: MagicMock(elapsed_time=lambda _: 1.0)
patched.Tensor.pin_memory = lambda tensor: tensor

logged = Logged()  # type: ignore[no-untyped-call]
with (
    open(os.environ["PRETEND_LOG"], "a") as log,
    FakeTensorMode(),
    logged,
    sdpa_kernel(SDPBackend.MATH),
    torch.no_grad(),
):
    engine.Session().serve()
