"""Training on several gloo ranks. At step 5, rank 1 does what the first argument says."""

import os
import sys
import threading
import time

import torch
import torch.distributed as dist


def evaluate(mode: str) -> None:
    print("evaluating", flush=True)
    if mode == "raise":
        raise ValueError("the labels are out of range")
    if mode == "deadlock":
        lock = threading.Lock()
        lock.acquire()
        lock.acquire()
    # It computes quietly until the test removes this file.
    while os.path.exists(mode):
        torch.rand(100, 100).square().sum()


def main() -> None:
    dist.init_process_group("gloo")
    for step in range(1, 11):
        if step == 5 and dist.get_rank() == 1:
            evaluate(sys.argv[1])
        loss = torch.tensor(1 / step)
        dist.all_reduce(loss)
        if dist.get_rank() == 0:
            print(f"step {step}/10 loss {loss.item():.3f}", flush=True)
        time.sleep(0.1)
    dist.destroy_process_group()


main()
