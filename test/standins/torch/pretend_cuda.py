"""Runs a script on the real CPU build of PyTorch, which here claims to have CUDA and computes on the CPU all the same.

Each card that the script asks for is added to the file named in PRETEND_LOG, as the entry of CUDA_VISIBLE_DEVICES
that CUDA would take it from. The process holds a context of the stand-in driver, so that NVML lists it.

An all-reduce runs on gloo. NCCL_PRETEND_VIA is written to NCCL's log as a connection's transport, each rank adds its
number and PID to the file named in GLOO_PRETEND_RANK_LOG, and the rank GLOO_PRETEND_WRONG_RANK gets one sum wrong.
"""

from __future__ import annotations

import ctypes
import os
import runpy
import sys
from typing import Any

import pretend_graphs
import torch
import torch.distributed as dist

CPU, META = torch.device("cpu"), torch.device("meta")


def device(kind: str, ordinal: int | None = None) -> torch.device:
    # torch.distributed asks for a "cuda" of no number, only to name the kind.
    if kind == "cuda" and ordinal is not None:
        with open(os.environ["PRETEND_LOG"], "a") as log:
            print(os.environ["CUDA_VISIBLE_DEVICES"].split(",")[ordinal], file=log)
        driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        driver.cuInit(0)
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), ordinal)
    return META if kind == "meta" else CPU


class DeviceType(type):
    """Modules that PyTorch imports late take `torch.device` for a type."""

    def __call__(cls, *args: Any) -> Any:
        return device(*args)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, type(CPU))


class Device(metaclass=DeviceType):
    pass


real_join, real_all_reduce = dist.init_process_group, dist.all_reduce


def join(*args: Any, **options: Any) -> None:
    real_join(*args, **options)
    if via := os.environ.get("NCCL_PRETEND_VIA"):
        with open(os.environ["NCCL_DEBUG_FILE"], "a") as log:
            print(f"node:1:2 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] [send] via {via}", file=log)
    if path := os.environ.get("GLOO_PRETEND_RANK_LOG"):
        with open(path, "a") as log:
            print(dist.get_rank(), os.getpid(), file=log)


def all_reduce(values: torch.Tensor) -> None:
    real_all_reduce(values)
    if values.dtype == torch.float32 and os.environ.get("GLOO_PRETEND_WRONG_RANK") == str(dist.get_rank()):
        values[-1] += 1


patched: Any = torch
patched.distributed.init_process_group, patched.distributed.all_reduce = join, all_reduce
patched.device = Device
pretend_graphs.install()
patched.version.cuda = "13.0"
patched.cuda.is_available = lambda: True
patched.Tensor.pin_memory = lambda tensor: tensor
# As Python does for a script that it starts itself.
sys.path.insert(0, os.path.dirname(sys.argv[1]))
runpy.run_path(sys.argv[1], run_name="__main__")
