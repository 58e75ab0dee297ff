"""Generates with a Llama, and trains one, in a way that keeps the device busy."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_llama import Llama, Shape, causal
from torch_timing import clock, launch_share, synchronize

# The fused kernels copy a mask whose rows are not aligned to this.
CACHE_MULTIPLE = 16
SHORT_TOKENS = 3
LEARNING_RATE = 1e-5
# Small gradients are 0 in f16. AdamW's update does not depend on the gradients' scale.
F16_LOSS_SCALE = 256


def random_tokens(model: Llama, batch: int, length: int) -> Tensor:
    tokens = torch.randint(model.shape.vocabulary, (batch, length), generator=torch.Generator().manual_seed(0))
    return tokens.to(model.embedding.device)


class Decoder:
    """Greedy decoding. All that changes from step to step stays in place on the device, so a step can be replayed."""

    def __init__(self, model: Llama, batch: int, context: int, prefill_rows: int) -> None:
        shape, self.device = model.shape, model.embedding.device
        self.model, self.prefill_rows = model, prefill_rows
        slots = -(-context // CACHE_MULTIPLE) * CACHE_MULTIPLE
        self.prompts = random_tokens(model, batch, context + 1)
        self.tokens = self.prompts.clone()
        self.slots = torch.arange(slots, device=self.device)
        self.position = torch.zeros(1, dtype=torch.long, device=self.device)
        zeros = partial(torch.zeros, device=self.device, dtype=model.embedding.dtype)
        self.caches = [zeros(2, batch, shape.kv_heads, slots, shape.head_size) for _ in model.layers]
        self.open = zeros(1, 1, 1, slots)
        self.last_logits = zeros(batch, shape.vocabulary)
        self.step: Callable[[], None] = self.decode

    def prefill(self, length: int) -> None:
        """Some rows at a time, so that a large batch needs memory only for its cache."""

        def attend(cache: Tensor, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            cache[0, :, :, :length], cache[1, :, :, :length] = keys, values
            return causal(queries, keys, values)

        self.tokens.copy_(self.prompts)
        for first in range(0, len(self.tokens), self.prefill_rows):
            rows = slice(first, first + self.prefill_rows)
            attends = [partial(attend, cache[:, rows]) for cache in self.caches]
            states = self.model(self.tokens[rows, :length], slice(length), attends)
            self.tokens[rows, length] = self.model.logits(states[:, -1]).argmax(-1)
        self.position.fill_(length)

    def decode(self) -> None:
        mask = self.open.masked_fill(self.slots > self.position, -torch.inf)

        def attend(cache: Tensor, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            all_keys = cache[0].index_copy_(2, self.position, keys)
            all_values = cache[1].index_copy_(2, self.position, values)
            # The heads that share keys go in as one head's several queries, so the cache is read once and not copied.
            grouped = queries.reshape(*keys.shape[:2], -1, keys.shape[3])
            return functional.scaled_dot_product_attention(grouped, all_keys, all_values, mask).reshape(queries.shape)

        attends = [partial(attend, cache) for cache in self.caches]
        states = self.model(self.tokens.index_select(1, self.position), self.position, attends)
        self.last_logits.copy_(self.model.logits(states[:, 0]))
        self.position += 1
        self.tokens.index_copy_(1, self.position, self.last_logits.argmax(-1, keepdim=True))

    def capture(self) -> str | None:
        """Makes the step a CUDA graph, or says why that failed."""
        try:
            synchronize(self.device)
            # A capture that fails leaves its stream current, which this outer block undoes.
            with torch.cuda.stream(stream := torch.cuda.Stream()):
                # Libraries take their workspaces at a first call, which must not be captured.
                self.restart()
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph, stream=stream):
                    self.decode()
        except Exception as error:
            return f"{type(error).__name__}: {error}".splitlines()[0]
        self.step = graph.replay
        return None

    def restart(self) -> None:
        self.position.zero_()
        self.step()
        self.position.zero_()

    def request(self, prompt: int, generate: int) -> dict[str, float]:
        start = clock(self.device)
        self.prefill(prompt)
        first = clock(self.device)
        for _ in range(generate):
            self.step()
        return {"prefillSeconds": first - start, "decodeSeconds": clock(self.device) - first}

    def both_logits(self) -> tuple[Tensor, Tensor]:
        """Those of the latest step for the first and last rows, and the same from a full pass with no cache."""
        length, rows = int(self.position), sorted({0, len(self.tokens) - 1})
        full = [self.model.logits(self.model(self.tokens[row, None, :length], slice(length))[:, -1]) for row in rows]
        return self.last_logits[rows], torch.cat(full)


class Trainer:
    """Next-token prediction on one batch. Weights and AdamW's state are f32, and products are in `dtype`."""

    def __init__(self, model: Llama, batch: int, length: int, dtype: torch.dtype) -> None:
        self.model, self.dtype, self.device = model, dtype, model.embedding.device
        self.tokens = random_tokens(model, batch, length + 1)
        self.optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, fused=True)
        self.loss = torch.zeros(())

    @torch.inference_mode(False)
    def step(self) -> None:
        with torch.autocast(self.device.type, self.dtype) if self.dtype != torch.float32 else torch.enable_grad():
            logits = self.model.logits(self.model(self.tokens[:, :-1], slice(self.tokens.shape[1] - 1)))
            loss = functional.cross_entropy(logits.flatten(0, 1), self.tokens[:, 1:].flatten())
        del logits
        (loss * F16_LOSS_SCALE if self.dtype == torch.float16 else loss).backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.loss = loss.detach()


class LlamaJob:
    """A model and what is asked of it. It trains when there is nothing to generate."""

    @torch.inference_mode(False)
    def __init__(
        self,
        device: torch.device,
        dtype: torch.dtype,
        shape: dict[str, Any],
        batch: int,
        prompt: int,
        generate: int,
        prefill_rows: int,
    ) -> None:
        self.device, self.prompt, self.generate = device, prompt, generate
        context = prompt + generate if generate else max(prompt, 2 * SHORT_TOKENS)
        model = Llama(Shape(**shape), context, device, dtype if generate else torch.float32)
        if generate:
            self.decoder = Decoder(model, batch, context, prefill_rows)
        else:
            self.decoder = Decoder(model, 1, 2 * SHORT_TOKENS, 1)
            self.trainer = Trainer(model, batch, prompt, dtype)

    def request(self) -> dict[str, float]:
        return self.decoder.request(self.prompt, self.generate)

    def train(self) -> dict[str, float | None]:
        start = clock(self.device)
        self.trainer.step()
        seconds, loss = clock(self.device) - start, float(self.trainer.loss)
        return {"seconds": seconds, "loss": loss if math.isfinite(loss) else None}

    def logits(self, short: bool) -> tuple[Tensor, Tensor]:
        if short:
            self.decoder.request(min(self.prompt, SHORT_TOKENS), min(self.generate or SHORT_TOKENS, SHORT_TOKENS))
        return self.decoder.both_logits()

    def inspect(self) -> dict[str, Any]:
        """A CPU is its own host, so there is nothing to tell of it."""
        phases: dict[str, Callable[[], object]] = {}
        if self.device.type != "cpu" and not self.generate:
            phases["train"] = self.trainer.step
        elif self.device.type != "cpu":
            phases["decode"] = self.decoder.restart
            # Several passes would fill the driver's queue, and the host would wait for that. They fill the card too.
            if self.decoder.prefill_rows == len(self.decoder.tokens):
                phases["prefill"] = partial(self.decoder.prefill, self.prompt)
        return {
            "launchShares": {name: launch_share(work, self.device) for name, work in phases.items()},
            "peakBytes": torch.cuda.max_memory_allocated(self.device) if self.device.type == "cuda" else None,
        }
