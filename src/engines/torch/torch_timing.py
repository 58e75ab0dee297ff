"""Clocks that wait for a device."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

import torch


def synchronize(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    elif device.type == "mps":
        torch.mps.synchronize()


def clock(device: torch.device) -> float:
    synchronize(device)
    return time.perf_counter()


def launch_share(work: Callable[[], object], device: torch.device) -> float:
    """The share of the work's time that the host took to launch it. Near 1, the device waits for the host."""
    shares = []
    for _ in range(3):
        start = clock(device)
        work()
        shares.append((time.perf_counter() - start) / (clock(device) - start))
    return min(shares)


def timed(work: Callable[[], object], repeats: int, devices: Sequence[torch.device]) -> float:
    for device in devices:
        synchronize(device)
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    for device in devices:
        synchronize(device)
    return time.perf_counter() - start
