"""The built-in models as one would write them in plain eager PyTorch, and the time of a step of each.

Usage: plain_models.py DEVICE THREADS SECONDS. Each line of input names a step as JSON, with `model`, `mode`, `batch`,
`size` and `dtype`, and gets a line of JSON in answer. With a fourth argument, that is the only request.
"""

from __future__ import annotations

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, HEADS, LAYERS = 768, 12, 12
DTYPES = {"f32": torch.float32, "tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
WARM_UP_STEPS = 2


class Unet(nn.Module):
    def __init__(self) -> None:
        super().__init__()

        def double(inputs: int, outputs: int) -> nn.Module:
            first, second = nn.Conv2d(inputs, outputs, 3, padding=1), nn.Conv2d(outputs, outputs, 3, padding=1)
            return nn.Sequential(first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True))

        self.down = nn.ModuleList(map(double, (3, 64, 128, 256, 512), (64, 128, 256, 512, 1024)))
        self.up = nn.ModuleList(
            layer
            for width in (512, 256, 128, 64)
            for layer in (nn.ConvTranspose2d(2 * width, width, 2, stride=2), double(2 * width, width))
        )
        self.head = nn.Conv2d(64, 2, 1)

    def forward(self, x: Tensor) -> Any:
        skips = [self.down[0](x)]
        for stage in list(self.down)[1:]:
            skips.append(stage(functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for at in range(0, len(self.up), 2):
            x = self.up[at + 1](torch.cat([skips.pop(), self.up[at](x)], 1))
        return self.head(x)


class YoloV7Tiny(nn.Module):
    """A numbered table of layers, as YOLO's own files have it: what each reads, its kind and its settings."""

    def __init__(self) -> None:
        super().__init__()

        def conv(width: int, size: int = 1, stride: int = 1, source: int = -1) -> list[Any]:
            return [([source], "conv", width, size, stride)]

        def join(*sources: int) -> list[Any]:
            return [(list(sources), "concat")]

        def block(width: int) -> list[Any]:
            return conv(width) + conv(width, source=-2) + conv(width, 3) * 2 + join(-1, -2, -3, -4) + conv(2 * width)

        halve: list[Any] = [([-1], "pool", 2, 2, 0)]
        double: list[Any] = [([-1], "upsample")]
        table = conv(32, 3, 2) + conv(64, 3, 2) + block(32) + halve + block(64) + halve + block(128) + halve
        table += block(256) + conv(256) + conv(256, source=-2)
        table += [([-back], "pool", size, 1, size // 2) for back, size in ((1, 5), (2, 9), (3, 13))]
        table += join(-1, -2, -3, -4) + conv(256) + join(-1, -7) + conv(256)
        table += conv(128) + double + conv(128, source=21) + join(-1, -2) + block(64)
        table += conv(64) + double + conv(64, source=14) + join(-1, -2) + block(32)
        table += conv(128, 3, 2) + join(-1, 47) + block(64) + conv(256, 3, 2) + join(-1, 37) + block(128)
        for source, width in ((57, 128), (65, 256), (73, 512)):
            table += [*conv(width, 3, source=source), ([-1], "detect")]

        self.table, self.layers = table, nn.ModuleList()
        widths: list[int] = []
        for sources, kind, *settings in table:
            width = sum(widths[each] for each in sources) if widths else 3
            layer: nn.Module = nn.Upsample(scale_factor=2) if kind == "upsample" else nn.Identity()
            if kind == "conv":
                outputs, size, stride = settings
                layer = nn.Sequential(nn.Conv2d(width, outputs, size, stride, size // 2), nn.LeakyReLU(0.1, True))
                width = outputs
            elif kind == "pool":
                layer = nn.MaxPool2d(*settings)
            elif kind == "detect":
                layer = nn.Conv2d(width, 255, 1)
            self.layers.append(layer)
            widths.append(width)

    def forward(self, x: Tensor) -> list[Tensor]:
        made: list[Tensor] = []
        for (sources, kind, *_), layer in zip(self.table, self.layers):
            parts = [made[each] for each in sources] if made else [x]
            made.append(torch.cat(parts, 1) if kind == "concat" else layer(parts[0]))
        return made[-5::2]


class Block(nn.Module):
    """A transformer layer with fused attention. BERT's norms come after each half, and CLIP's before."""

    def __init__(self, clip: bool) -> None:
        super().__init__()
        self.clip = clip
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.widen, self.narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.first, self.second = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def attend(self, x: Tensor) -> Any:
        query, key, value = (
            each(x).unflatten(2, (HEADS, -1)).transpose(1, 2) for each in (self.query, self.key, self.value)
        )
        return self.out(functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))

    def forward(self, x: Tensor) -> Any:
        if self.clip:
            x = x + self.attend(self.first(x))
            hidden = self.widen(self.second(x))
            return x + self.narrow(hidden * torch.sigmoid(1.702 * hidden))
        x = self.first(x + self.attend(x))
        return self.second(x + self.narrow(functional.gelu(self.widen(x))))


class Bert(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.positions, self.segments = (nn.Embedding(count, WIDTH) for count in (30522, 512, 2))
        self.encoder = nn.Sequential(nn.LayerNorm(WIDTH), *(Block(clip=False) for _ in range(LAYERS)))
        self.pooler = nn.Linear(WIDTH, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.words(tokens) + self.positions.weight[: tokens.shape[1]] + self.segments.weight[0]
        return torch.tanh(self.pooler(self.encoder(x)[:, 0]))


class Clip(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.token, self.positions = nn.Parameter(torch.randn(WIDTH)), nn.Parameter(torch.randn(50, WIDTH))
        self.patches = nn.Conv2d(3, WIDTH, 32, 32, bias=False)
        self.encoder = nn.Sequential(nn.LayerNorm(WIDTH), *(Block(clip=True) for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 512, bias=False))

    def forward(self, images: Tensor) -> Any:
        x = torch.cat([self.token.expand(len(images), 1, -1), self.patches(images).flatten(2).mT], 1)
        return self.head(self.encoder(x + self.positions[: x.shape[1]])[:, 0])


OWN: dict[str, Callable[[], nn.Module]] = {
    "unet": Unet,
    "yolov7-tiny": YoloV7Tiny,
    "bert-base": Bert,
    "clip-vit-b32": Clip,
}


def build(name: str) -> Any:
    if name in OWN:
        return OWN[name]()
    import torchvision  # type: ignore[import-untyped]

    # Our models have no dropout, so it is not a part of the work here either.
    return torchvision.models.get_model(name.replace("-", "_"), **({} if name == "resnet50" else {"dropout": 0.0}))


def step_of(device: str, model: str, mode: str, batch: int, size: int, dtype: str) -> Callable[[], object]:
    with torch.device(device):
        net = build(model)
        x = torch.randint(30000, (batch, size)) if model == "bert-base" else torch.randn(batch, 3, size, size)
    if device == "cuda":
        # PyTorch's own defaults for f32, and what its guide to tuning advises for the formats of the tensor cores.
        torch.backends.cuda.matmul.allow_tf32 = dtype == "tf32"
        if dtype != "f32" and x.dim() == 4:
            net, x = net.to(memory_format=torch.channels_last), x.to(memory_format=torch.channels_last)
    if mode == "infer":
        net = net.eval().to(DTYPES[dtype])
        x = x.to(DTYPES[dtype]) if x.is_floating_point() else x
        return torch.inference_mode()(lambda: net(x))
    targets = torch.randint(2, (batch, size, size) if model == "unet" else (batch,), device=device)
    optimizer = torch.optim.SGD(net.parameters(), lr=1e-5, momentum=0.9)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(device, DTYPES[dtype]) if dtype in ("f16", "bf16") else torch.enable_grad():
            loss = functional.cross_entropy(net(x), targets)
        loss.backward()
        optimizer.step()

    return step


def measure(device: str, seconds: float, request: dict[str, Any]) -> dict[str, object]:
    if device == "cuda" and not torch.cuda.is_available():
        return {"skipped": f"PyTorch {torch.__version__} does not see this GPU."}
    try:
        step = step_of(device, **request)
    except ImportError as error:
        return {"skipped": f"{sys.executable} cannot import torchvision ({error})."}

    def timed() -> float:
        start = time.perf_counter()
        step()
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    # The first step makes the optimiser's state. On a GPU the kernels are chosen then, and memory settles after.
    for _ in range(WARM_UP_STEPS if device == "cuda" else 1):
        timed()
    samples = [timed(), timed()]
    while sum(samples) < seconds:
        samples.append(timed())
    return {"torch": str(torch.__version__), "min": min(samples), "median": statistics.median(samples)}


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[2]))
    torch.backends.cudnn.benchmark = True
    for line in sys.argv[4:] or sys.stdin:
        print(json.dumps(measure(sys.argv[1], float(sys.argv[3]), json.loads(line))), flush=True)
