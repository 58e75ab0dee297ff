"""A small training run that can go wrong in the usual ways."""

import argparse
import os
import threading
import time

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--steps", type=int, default=200)
parser.add_argument("--step-seconds", type=float, default=0.05)
parser.add_argument("--wait-for", help="a file that must be there before the second half")
parser.add_argument("--fault", choices=["none", "shape", "memory", "hang"], default="none")
args = parser.parse_args()

torch.manual_seed(0)
model = torch.nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=args.lr)
for step in range(1, args.steps + 1):
    faulty = step == args.steps // 4
    x = torch.rand(32, 9 if faulty and args.fault == "shape" else 8)
    if faulty and args.fault == "memory":
        torch.empty(2**50)
    if faulty and args.fault == "hang":
        threading.Event().wait()
    loss = (model(x) - x.sum(1, keepdim=True)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    time.sleep(args.step_seconds)
    print(f"step {step}/{args.steps} loss {loss.item():.4f}")
    while args.wait_for and step == args.steps // 2 and not os.path.exists(args.wait_for):
        time.sleep(0.1)
