"""The decoder of Touvron and others, "LLaMA: open and efficient foundation language models" (2023).

It has the grouped-query attention of Llama 2 and 3, and so is Mistral and Qwen2 as well. Qwen3 adds a norm
on each head's queries and keys.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# From the queries, keys and values of new tokens, each [batch, heads, tokens, head size], to what the queries gather.
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]

# A weight has no memory until the model has its format and its device.
Linear, RMSNorm = partial(nn.Linear, device="meta"), partial(nn.RMSNorm, device="meta")


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    heads: int
    kv_heads: int
    head_size: int
    mlp_width: int
    vocabulary: int
    tied: bool
    qkv_bias: bool
    output_bias: bool
    mlp_bias: bool
    epsilon: float
    rope: dict[str, Any]
    qk_norm: bool = False


def frequencies(head_size: int, base: float, factor: float, llama3: dict[str, float] | None) -> Tensor:
    """RoPE's radians for each position. Scaling slows them all by `factor`; Llama 3 spares those that turn often."""
    plain: Tensor = base ** -(torch.arange(0, head_size, 2, dtype=torch.float32, device="cpu") / head_size)
    if llama3 is None:
        return plain / factor
    turns = plain * llama3["context"] / (2 * math.pi)
    spared = ((turns - llama3["low"]) / (llama3["high"] - llama3["low"])).clamp(0, 1)
    return torch.lerp(plain / factor, plain, spared)


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Each element of a head's first half turns with its partner in the second. `sin` carries the sign."""
    return torch.addcmul(x * cos, x.roll(x.shape[-1] // 2, -1), sin)


def causal(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Not every fused kernel takes fewer keys than queries, and the one that takes anything is not fused."""
    group = queries.shape[1] // keys.shape[1]
    keys, values = keys.repeat_interleave(group, 1), values.repeat_interleave(group, 1)
    return functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)


class Layer(nn.Module):
    """Projections of the same input are one matrix, as serving engines have them."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.attention_norm = RMSNorm(shape.width, shape.epsilon)
        self.qkv = Linear(shape.width, (shape.heads + 2 * shape.kv_heads) * shape.head_size, shape.qkv_bias)
        if shape.qk_norm:
            self.q_norm = RMSNorm(shape.head_size, shape.epsilon)
            self.k_norm = RMSNorm(shape.head_size, shape.epsilon)
        self.output = Linear(shape.heads * shape.head_size, shape.width, shape.output_bias)
        self.mlp_norm = RMSNorm(shape.width, shape.epsilon)
        self.gate_up = Linear(shape.width, 2 * shape.mlp_width, shape.mlp_bias)
        self.down = Linear(shape.mlp_width, shape.width, shape.mlp_bias)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, attend: Attend) -> Any:
        heads, kv_heads = self.shape.heads, self.shape.kv_heads
        qkv = self.qkv(self.attention_norm(x)).unflatten(2, (-1, self.shape.head_size))
        qk, v = qkv.split([heads + kv_heads, kv_heads], 2)
        if self.shape.qk_norm:
            qk = torch.cat([self.q_norm(qk[:, :, :heads]), self.k_norm(qk[:, :, heads:])], 2)
        q, k = rotate(qk, cos, sin).to(v.dtype).split([heads, kv_heads], 2)
        gathered = attend(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2))
        x = x + self.output(gathered.transpose(1, 2).flatten(2))
        gate, up = self.gate_up(self.mlp_norm(x)).chunk(2, -1)
        gated = functional.silu(gate)
        return x + self.down(gated * up if gated.requires_grad else gated.mul_(up))


class Llama(nn.Module):
    """With seeded random weights, for sequences of up to `context` tokens."""

    def __init__(self, shape: Shape, context: int, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()
        self.shape = shape
        table = torch.empty(shape.vocabulary, shape.width, device="meta")
        self.embedding = nn.Parameter(table)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.norm = RMSNorm(shape.width, shape.epsilon)
        self.head = None if shape.tied else nn.Parameter(table)
        self.to(dtype).to_empty(device=device)
        # A CPU's generator uses one thread.
        with ThreadPoolExecutor(torch.get_num_threads() if device.type == "cpu" else 1) as pool:
            list(pool.map(fill, *zip(*self.named_parameters()), itertools.count()))
        angles = torch.outer(torch.arange(context, dtype=torch.float32), frequencies(shape.head_size, **shape.rope))
        self.cos = torch.cat([angles.cos(), angles.cos()], 1)[:, None].to(device, dtype)
        self.sin = torch.cat([-angles.sin(), angles.sin()], 1)[:, None].to(device, dtype)

    def forward(self, tokens: Tensor, positions: Tensor | slice, attends: Sequence[Attend] | None = None) -> Any:
        """The last layer's states. Without `attends`, one for each layer, the tokens see only each other."""
        x, cos, sin = functional.embedding(tokens, self.embedding), self.cos[positions], self.sin[positions]
        for at, layer in enumerate(self.layers):
            x = layer(x, cos, sin, attends[at] if attends else causal)
        return x

    def logits(self, states: Tensor) -> Tensor:
        return functional.linear(self.norm(states), self.embedding if self.head is None else self.head)


def fill(name: str, weight: Tensor, seed: int) -> None:
    """A matrix keeps the variance of its input."""
    centre, deviation = (1.0 if "norm" in name else 0.0), (weight.shape[1] ** -0.5 if weight.dim() == 2 else 0.1)
    reach = math.sqrt(3) * deviation
    weight.data.uniform_(centre - reach, centre + reach, generator=torch.Generator(weight.device).manual_seed(seed))
