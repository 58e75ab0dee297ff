"""One of two ranks in a bare torch.distributed loop on gloo. Prints the median seconds of an all-reduce.

Usage: bare_all_reduce.py STORE_FILE RANK MIB REPEATS
"""

import statistics
import sys
import time

import torch
import torch.distributed as dist

rank, mib, repeats = map(int, sys.argv[2:])
torch.set_num_threads(1)
dist.init_process_group("gloo", init_method=f"file://{sys.argv[1]}", rank=rank, world_size=2)
values = torch.zeros(mib * 2**18)
marks = []
for _ in range(repeats + 3):
    dist.all_reduce(values)
    marks.append(time.perf_counter())
print(statistics.median(later - earlier for earlier, later in zip(marks[2:], marks[3:])))
dist.destroy_process_group()
