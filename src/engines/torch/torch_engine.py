"""Runs gpubench-tui's graphs on the user's PyTorch. It needs nothing else, not even NumPy.

Requests and replies pass over descriptor 3, each as a line of JSON and then `bytes` of raw values.
"""

from __future__ import annotations

import contextlib
import ctypes
import io
import json
import os
import platform
import resource
import sys
import threading
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
import torch_network
from torch import Tensor
from torch.autograd import profiler
from torch_products import ProductQueue
from torch_timing import synchronize, timed

# Python 3.8 cannot evaluate these.
if TYPE_CHECKING:
    from collections.abc import Callable

    from torch_network import Kernel, Node

    Pairs = list[tuple[int, int]]

RELEASE = tuple(int(part) for part in torch.__version__.split(".")[:2])

DTYPES = {
    "f64": torch.float64,
    "f32": torch.float32,
    "tf32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i32": torch.int32,
    **({"fp8": torch.float8_e4m3fn} if hasattr(torch, "float8_e4m3fn") else {}),
}


def compared(compare: Kernel, node: Node) -> Kernel:
    return compare if node["onlyChooses"] else lambda a, b: compare(a, b).to(a.dtype)


def fp8_product() -> Kernel:
    """A times B transposed, summed in f32 and given in bf16. The scales are 1, and are made once."""
    scales: list[Tensor] = []

    def multiply(a: Tensor, b: Tensor) -> Tensor:
        if not scales:
            scales.append(torch.ones((), device=a.device))
        product = torch._scaled_mm(a, b.T, scale_a=scales[0], scale_b=scales[0], out_dtype=torch.bfloat16)
        # Older releases also give the largest element.
        return product if isinstance(product, Tensor) else product[0]

    return multiply


def matmul(node: Node) -> Kernel:
    if node["inputType"] == "fp8":
        return fp8_product()
    left, right = node["transposeA"], node["transposeB"]
    return (lambda a, b: (a.mT if left else a) @ (b.mT if right else b)) if left or right else torch.matmul


def sliced(node: Node) -> Kernel:
    index = (slice(None),) * node["axis"] + (slice(node["start"], node["end"], node["step"]),)
    return lambda x: x[index]


def rows_at(x: Tensor, indices: Tensor) -> tuple[Tensor, int, Tensor]:
    """x with its indexed axes made one, and positions along that axis, as index_select and index_add take them."""
    positions = indices[:, 0]
    for axis in range(1, indices.shape[1]):
        positions = indices[:, axis].add(positions, alpha=x.shape[axis])
    return x.flatten(0, indices.shape[1] - 1), 0, positions


REDUCE: dict[str, Kernel] = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax}

# Ops without settings.
KERNELS: dict[str, Kernel] = {
    **{name: getattr(torch, name) for name in ("neg", "abs", "sqrt", "exp", "log", "tanh", "add", "sub", "mul")},
    "min": torch.minimum,
    "max": torch.maximum,
    "where": lambda condition, a, b: torch.where(condition.bool(), a, b),
    "gatherND": lambda x, indices: torch.index_select(*rows_at(x, indices)),
    "scatterAdd": lambda x, indices, updates: torch.index_add(*rows_at(x, indices), updates).view(x.shape),
    # Unlike `inv`, this does not wait for the device to say whether the matrix was singular.
    "inverse": lambda a: torch.linalg.inv_ex(a).inverse,
    "spectrum": lambda x: torch.fft.rfft(x).abs(),
}

# For each other op, what makes its kernel from a node. That happens once, when the graph is compiled.
MAKERS: dict[str, Callable[[Node], Kernel]] = {
    "div": lambda node: partial(torch.div, rounding_mode="trunc") if node["dtype"] == "i32" else torch.div,
    "less": partial(compared, torch.lt),
    "greater": partial(compared, torch.gt),
    "equal": partial(compared, torch.eq),
    "cast": lambda node: lambda x: x.to(DTYPES[node["dtype"]]),
    "reshape": lambda node: lambda x: x.reshape(node["shape"]),
    "transpose": lambda node: lambda x: x.permute(node["order"]).contiguous(),
    "slice": sliced,
    "concat": lambda node: lambda *parts: torch.cat(parts, node["axis"]),
    "reduce": lambda node: lambda x: REDUCE[node["how"]](x, node["axes"]).to(x.dtype),
    "matmul": matmul,
    "topK": lambda node: lambda x: torch.topk(x, node["k"]).indices.int(),
    **torch_network.MAKERS,
}


class DeclinedError(Exception):
    """This PyTorch cannot do the job here. The message gives the cause and the fix."""


def find_device(kind: str, ordinal: int = 0, pci: str | None = None) -> torch.device:
    """An NVIDIA card comes with the number that the driver gave for its UUID, and an AMD card with its address."""
    if kind == "cpu" or (kind == "mps" and torch.backends.mps.is_available()):
        return torch.device(kind)
    ours = f"PyTorch {torch.__version__} in {sys.prefix}"
    fix = "Install a build for this GPU and driver, or name another Python with --python."
    if not {"cuda": torch.version.cuda, "rocm": torch.version.hip}.get(kind):
        raise DeclinedError(f"{ours} has no {kind.upper().replace('ROCM', 'ROCm')} support. {fix}")
    if not torch.cuda.is_available():
        raise DeclinedError(f"{ours}, for {torch.version.cuda or torch.version.hip}, cannot start the GPU. {fix}")
    if kind == "rocm":
        for index in range(torch.cuda.device_count()):
            card = torch.cuda.get_device_properties(index)
            address = [getattr(card, f"pci_{part}_id", -1) for part in ("domain", "bus", "device")]
            if "{:04x}:{:02x}:{:02x}.0".format(*address) == pci:
                return torch.device("cuda", index)
        raise DeclinedError(f"{ours} shows no card at {pci}. Use PyTorch 2.8 or newer, and check HIP_VISIBLE_DEVICES.")
    return torch.device("cuda", ordinal)


def versions_on(kind: str) -> dict[str, str]:
    versions = {"torch": torch.__version__, "python": platform.python_version()}
    if kind in ("cuda", "rocm"):
        versions[kind] = str(torch.version.cuda or torch.version.hip)
    return versions


def memory_of_process() -> dict[str, int]:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    # Where only the peak can be read, it still shows growth.
    usage = {"peakBytes": peak, "residentBytes": peak}
    with contextlib.suppress(OSError), open("/proc/self/statm") as pages:
        usage["residentBytes"] = int(pages.read().split()[1]) * resource.getpagesize()
    return usage


def profiling(device: torch.device) -> Any:
    """PyTorch 2.4 gave the option for a GPU a new name, and each side of it refuses or ignores the other's."""
    on_gpu: Node = {"use_device": "cuda"} if RELEASE >= (2, 4) else {"use_cuda": True}
    return profiler.profile(use_kineto=True, **(on_gpu if device.type == "cuda" else {}))


def kernel_seconds(seen: Any, device: torch.device) -> float:
    """What the profiler saw on the device. On the CPU that is each op, without the interpreter's time between them."""
    events = [each for each in seen.function_events if each.device_type.name.lower() == device.type]
    return float(sum(each.time_range.elapsed_us() for each in events if not each.cpu_parent)) / 1e6


def memory_of(tensor: Tensor) -> memoryview:
    """The bytes of a contiguous tensor on the host, for as long as the tensor lives."""
    size = tensor.numel() * tensor.element_size()
    return memoryview((ctypes.c_ubyte * size).from_address(tensor.data_ptr())).cast("B")


class Program:
    """A node's value has the slot of the node's position. The caller fills those of inputs and constants."""

    def __init__(self, nodes: list[Node], channels_last: bool) -> None:
        self.channels_last = channels_last
        self.slots: list[Any] = [None] * len(nodes)
        self.steps = [
            (KERNELS.get(node["op"]) or MAKERS[node["op"]](node), node["inputs"], slot, node["frees"])
            for slot, node in enumerate(nodes)
            if node["inputs"]
        ]

    def run(self) -> None:
        slots = self.slots
        for kernel, inputs, slot, frees in self.steps:
            # Or the last run's output would stay in memory beside the new one.
            slots[slot] = None
            slots[slot] = kernel(*[slots[each] for each in inputs])
            for each in frees:
                slots[each] = None


class Session:
    """Each `do_` method answers one kind of request. What they make is held under the caller's `key`."""

    def __init__(self) -> None:
        self.reader = io.BufferedReader(io.FileIO(3, "r"))
        self.writer = io.BufferedWriter(io.FileIO(os.dup(3), "w"))
        self.device = torch.device("cpu")
        self.held: dict[int, Any] = {}
        self.outgoing: list[Tensor] = []
        self.llama: Any = None

    def receive(self, shape: list[int], dtype: str) -> Tensor:
        tensor = torch.empty(shape, dtype=DTYPES[dtype])
        self.reader.readinto(memory_of(tensor))
        return tensor

    def send_elements(self, tensor: Tensor, indices: Tensor) -> None:
        self.outgoing.append(tensor.reshape(-1)[indices.long().to(tensor.device)].cpu().double())

    def do_require(self, dtype: str) -> None:
        if dtype not in DTYPES:
            raise DeclinedError(f"PyTorch {torch.__version__} has no {dtype}. Use a newer one.")

    def do_reach(self, where: Node) -> Node:
        find_device(**where)
        return {"versions": versions_on(where["kind"])}

    def do_open(self, where: Node, threads: int) -> Node:
        self.device = find_device(**where)
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
            torch.backends.cudnn.benchmark = True
        torch.set_num_threads(threads)
        return {**self.do_reach(where), "threads": torch.get_num_threads()}

    def do_upload(self, key: int, shape: list[int], dtype: str) -> None:
        self.held[key] = self.receive(shape, dtype).to(self.device)
        synchronize(self.device)

    def do_clone(self, key: int, source: int) -> None:
        self.held[key] = self.held[source].clone()

    def do_free(self, key: int) -> None:
        self.held.pop(key, None)

    def do_release(self) -> None:
        self.held.clear()
        self.llama = None
        if self.device.type == "cuda":
            torch.cuda.empty_cache()

    def allow_tf32(self, allowed: bool) -> None:
        if self.device.type == "cuda":
            torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allowed

    def do_compile(self, key: int, nodes: list[Node], channels_last: bool) -> None:
        self.held[key] = Program(nodes, channels_last)

    def do_run(self, key: int, inputs: Pairs, repeats: int, reads: Pairs, tf32: bool, profiled: bool) -> Node:
        wanted = [(slot, self.receive([count], "i32")) for slot, count in reads]
        self.allow_tf32(tf32)
        program: Program = self.held[key]
        for slot, source in inputs:
            if program.channels_last and self.held[source].dim() == 4:
                # Once, as a user converts a model and its batch. What is computed from these has their layout.
                self.held[source] = self.held[source].to(memory_format=torch.channels_last)
            program.slots[slot] = self.held[source]
        watched = profiled and self.device.type != "mps"
        with profiling(self.device) if watched else contextlib.nullcontext() as seen:
            seconds = timed(program.run, repeats, [self.device])
        for slot, indices in wanted:
            self.send_elements(program.slots[slot], indices)
        program.slots = [None] * len(program.slots)
        return {"seconds": seconds, "deviceSeconds": kernel_seconds(seen, self.device) if seen else None}

    def do_product_queue(self, key: int, weights: int, tf32: bool) -> None:
        self.allow_tf32(tf32)
        self.held[key] = ProductQueue(self.held[weights])

    def do_submit(self, key: int, batch: Pairs) -> None:
        self.held[key].submit([(self.held[a], self.held[b]) for a, b in batch])

    def do_collect(self, key: int) -> Node:
        seconds, sums = self.held[key].collect()
        self.outgoing.append(sums)
        return {"seconds": seconds}

    def do_read_product(self, key: int, count: int) -> None:
        self.send_elements(self.held[key].product, self.receive([count], "i32"))

    def do_buffer(self, key: int, source: int, where: Node, pinned: bool) -> None:
        """One end of a copy."""
        made = self.held[source].to(find_device(**where), copy=True)
        self.held[key] = made.pin_memory() if pinned else made

    def do_copy(self, source: int, target: int, repeats: int, count: int) -> Node:
        """With a `count` of indices, the target is wiped first and those elements of it are sent."""
        origin, end = self.held[source], self.held[target]
        indices = self.receive([count], "i32") if count else None
        if indices is not None:
            end.fill_(float("nan"))
        seconds = timed(lambda: end.copy_(origin, non_blocking=True), repeats, [origin.device, end.device])
        if indices is not None:
            self.send_elements(end, indices)
        between_cards = origin.is_cuda and end.is_cuda and origin.device != end.device
        direct = not between_cards or torch.cuda.can_device_access_peer(origin.device, end.device)
        return {"seconds": seconds, "direct": direct}

    def do_llama_open(self, dtype: str, **setup: Any) -> int:
        if RELEASE < (2, 4):
            raise DeclinedError(f"llm needs PyTorch 2.4 or newer, and this is {torch.__version__}. Upgrade it.")
        if sys.version_info < (3, 9):  # noqa: UP036
            raise DeclinedError(f"llm needs Python 3.9 or newer, and this is {platform.python_version()}. Upgrade it.")
        from torch_llm import LlamaJob

        self.allow_tf32(dtype == "tf32")
        self.llama = LlamaJob(self.device, DTYPES[dtype], **setup)
        return sum(weight.numel() for weight in self.llama.decoder.model.parameters())

    def do_llama_capture(self) -> Any:
        return self.llama.decoder.capture()

    def do_llama_request(self) -> Any:
        return self.llama.request()

    def do_llama_train(self) -> Any:
        return self.llama.train()

    def do_llama_logits(self, short: bool) -> None:
        self.outgoing += [each.cpu().double().contiguous() for each in self.llama.logits(short)]

    def do_llama_inspect(self) -> Any:
        return self.llama.inspect()

    def memory(self) -> Node:
        usage = memory_of_process()
        if self.device.type == "cuda":
            usage["freeBytes"], usage["totalBytes"] = torch.cuda.mem_get_info(self.device)
        return usage

    def serve(self) -> None:
        for line in self.reader:
            request = json.loads(line)
            try:
                reply = {"result": getattr(self, f"do_{request.pop('do')}")(**request), "memory": self.memory()}
            except (DeclinedError, NotImplementedError) as error:
                reply = {"declined": str(error)}
            reply["bytes"] = sum(8 * values.numel() for values in self.outgoing)
            self.writer.write(json.dumps(reply).encode() + b"\n")
            for values in self.outgoing:
                self.writer.write(memory_of(values))
            self.outgoing.clear()
            self.writer.flush()


def exit_with_parent() -> None:
    """Only the parent holds our standard input. PyTorch lets this thread run even during a kernel."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=exit_with_parent, daemon=True).start()
    try:
        with torch.inference_mode():
            Session().serve()
    except Exception as failure:
        # The caller reports the last line. Some of PyTorch's messages end in general advice, so the cause is repeated.
        sys.excepthook(type(failure), failure, failure.__traceback__)
        sys.exit(f"{type(failure).__name__}: {failure}".splitlines()[0])
