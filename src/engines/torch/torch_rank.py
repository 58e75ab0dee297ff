"""One rank of an all-reduce, on the user's PyTorch: NCCL or RCCL on a GPU, and gloo on the CPU.

Requests and replies pass over descriptor 3, each as a line of JSON. All ranks get the same requests, in order.
Nothing that comes from another rank is unpickled: the store holds only text, and the collectives only numbers.
"""

from __future__ import annotations

import json
import os
import queue
import socket
import threading
import time
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch_engine import RELEASE, DeclinedError, find_device, memory_of_process, versions_on
from torch_timing import synchronize

if TYPE_CHECKING:
    Message = dict[str, Any]

# A prime, so that data which lands a power of two away is not equal to what belongs there.
PERIOD = 4093
# Values stay below this, so that the sum over thousands of ranks is exact in f32.
VALUES = 1021
COMPARED_ROWS = 4096
# The caller gives up first, since it can tell which rank is at fault.
SPARE_SECONDS = 30


class RendezvousError(Exception):
    """The nodes did not meet. The message says which, and why."""


def host_store(host: str, port: int, timeout: timedelta) -> Any:
    """PyTorch by itself would listen on every address."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=4096)
    except OSError as error:
        raise RendezvousError(f"cannot listen on {host} port {port} ({error.strerror})") from error
    # The libuv server became the default in 2.4, and takes a socket of ours only from 2.8.
    server: Message = {"use_libuv": False} if (2, 4) <= RELEASE < (2, 8) else {}
    return dist.TCPStore(host, port, None, True, timeout, False, master_listen_fd=listener.detach(), **server)


def reach_store(host: str, port: int, turn: str, deadline: float) -> Any:
    """The port may still be that of the job before this one, so the store has to say whose it is."""
    problem = "no answer"
    while (left := deadline - time.monotonic()) > 0:
        try:
            # PyTorch's own attempts would outlast the deadline, and hide the cause.
            socket.create_connection((host, port), min(left, 5)).close()
            store = dist.TCPStore(host, port, None, False, timedelta(seconds=left))
            if store.get("turn").decode() == turn:
                return store
            problem = "another job has that port"
        except (OSError, RuntimeError) as error:
            problem = getattr(error, "strerror", None) or str(error).splitlines()[0]
        time.sleep(0.2)
    fix = "Open that port, or give --rendezvous an address of the first node that all can reach"
    raise RendezvousError(f"cannot connect to {host} port {port} ({problem}). {fix}")


class Rank:
    """Each `do_` method answers one kind of request."""

    def __init__(self) -> None:
        self.device = torch.device("cpu")
        self.store: Any = None
        # How many times it has come as far as a collective. A rank that is behind the others holds them up.
        self.arrivals = 0

    def do_open(self, where: Message, count: int) -> Message:
        if not dist.is_available():
            raise DeclinedError(f"PyTorch {torch.__version__} was built without torch.distributed.")
        self.device = find_device(**where)
        torch.set_num_threads(1)
        versions = versions_on(where["kind"])
        if self.device.type == "cuda":
            if not dist.is_nccl_available():
                raise DeclinedError(f"PyTorch {torch.__version__} was built without NCCL.")
            torch.cuda.set_device(self.device)
            nccl: Any = torch.cuda.nccl
            versions["rccl" if torch.version.hip else "nccl"] = ".".join(map(str, nccl.version()))
        self.buffer = torch.zeros(count, device=self.device)
        synchronize(self.device)
        return {"versions": versions, "backend": "nccl" if self.device.type == "cuda" else "gloo"}

    def do_meet(self, host: str, port: int, turn: str, node: int, nodes: int, card: str, seconds: float) -> Message:
        """The first rank of each node leaves a card in the store, and gives those of all: null for one that is late."""
        if node == 0 and RELEASE < (2, 1):
            raise DeclinedError("Several nodes need PyTorch 2.1 or newer, which can listen on one address.")
        deadline = time.monotonic() + seconds
        if node == 0:
            self.store = host_store(host, port, timedelta(seconds=seconds))
            self.store.set("turn", turn)
        else:
            self.store = reach_store(host, port, turn, deadline)
        self.store.set(f"node/{node}", card)
        self.store.add(f"came/{node}", 1)
        late = set(range(nodes))
        while (
            late := {each for each in late if not self.store.add(f"came/{each}", 0)}
        ) and time.monotonic() < deadline:
            time.sleep(0.05)
        cards = [None if each in late else self.store.get(f"node/{each}").decode() for each in range(nodes)]
        # The store ends with its node, which must not leave before the others know why.
        self.store.add("read", 1)
        leave = time.monotonic() + 1
        while node == 0 and self.store.add("read", 0) < nodes - len(late) and time.monotonic() < leave:
            time.sleep(0.05)
        return {"cards": cards}

    def do_join(self, backend: str, rank: int, ranks: int, seconds: float, store: Message) -> None:
        timeout = timedelta(seconds=seconds + SPARE_SECONDS)
        if "file" in store:
            self.store = dist.FileStore(store["file"], ranks)
        self.store = self.store or dist.TCPStore(store["host"], store["port"], None, False, timeout)
        self.store.set_timeout(timeout)
        self.arrivals += 1
        dist.init_process_group(backend, store=self.store, rank=rank, world_size=ranks, timeout=timeout)
        self.each_of_all(0)

    def each_of_all(self, value: float) -> list[float]:
        """Every rank's value. It returns on no rank before all have called it, and their devices have finished."""
        values = torch.zeros(dist.get_world_size(), dtype=torch.float64, device=self.device)
        values[dist.get_rank()] = value
        synchronize(self.device)
        self.arrivals += 1
        dist.all_reduce(values)
        return values.tolist()

    def do_time(self, count: int, repeats: int) -> Message:
        """Until the last rank has finished."""
        values = self.buffer[:count]
        self.each_of_all(0)
        start = time.perf_counter()
        for _ in range(repeats):
            dist.all_reduce(values)
        synchronize(self.device)
        return {"seconds": max(self.each_of_all(time.perf_counter() - start))}

    def do_verify(self, count: int, salt: int) -> Message:
        """Each rank adds whole numbers of its own, and compares every sum. Gives the count of wrong ones on each."""

        def part_of(rank: int) -> Tensor:
            return (torch.arange(PERIOD) * (rank % (VALUES - 1) + 1) + rank + salt) % VALUES + 1

        own = part_of(dist.get_rank()).float().to(self.device)
        expected = torch.stack([part_of(each) for each in range(dist.get_world_size())]).sum(0).float().to(self.device)
        values, whole = self.buffer[:count], count - count % PERIOD
        parts = [*values[:whole].view(whole // PERIOD, PERIOD).split(COMPARED_ROWS), values[whole:]]
        for part in parts:
            part.copy_(own[: part.shape[-1]])
        self.each_of_all(0)
        dist.all_reduce(values)
        wrong = sum(int(torch.count_nonzero(part != expected[: part.shape[-1]])) for part in parts)
        return {"wrongByRank": self.each_of_all(wrong)}

    def answer(self, request: Message) -> Message:
        try:
            return {"result": getattr(self, f"do_{request.pop('do')}")(**request), "memory": memory_of_process()}
        except DeclinedError as error:
            return {"declined": str(error)}
        except RendezvousError as error:
            return {"error": str(error), "own": True}
        except Exception as error:
            # It stays alive, so that a rank which has died can be told from those that saw it. NCCL's words come last.
            lines = str(error).strip().splitlines() or [type(error).__name__]
            said = " ".join(lines[:1] + lines[-1:] if "Last error:" in lines else lines[:1])
            return {"error": said, "own": False}


def main() -> None:
    rank = Rank()
    requests: queue.Queue[Message] = queue.Queue()

    def send(reply: Message) -> None:
        with sending:
            parent.sendall(json.dumps(reply).encode() + b"\n")

    def listen() -> None:
        """PyTorch lets this thread run during a collective, so a rank that waits for another still answers."""
        try:
            for line in parent.makefile("rb"):
                request = json.loads(line)
                if request["do"] == "ping":
                    send({"arrivals": rank.arrivals})
                else:
                    requests.put(request)
        finally:
            os._exit(1)

    sending, parent = threading.Lock(), socket.socket(fileno=3)
    threading.Thread(target=listen, daemon=True).start()
    while True:
        send(rank.answer(requests.get()))


if __name__ == "__main__":
    main()
