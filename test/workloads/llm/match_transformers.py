"""Gives our model's weights to transformers' own, and prints how far apart their logits are.

Usage: match_transformers.py CASES, a JSON list of [the folder of a config.json, our shape for it].
"""

from __future__ import annotations

import json
import re
import sys
from typing import Any

import torch
import transformers
from torch_llama import Llama, Shape
from torch_llm import Decoder

BATCH, PROMPT, GENERATE = 3, 37, 5


def their_weights(ours: Llama) -> dict[str, torch.Tensor]:
    shape = ours.shape
    qkv = [count * shape.head_size for count in (shape.heads, shape.kv_heads, shape.kv_heads)]
    names = {
        "attention_norm": ["input_layernorm"],
        "qkv": [f"self_attn.{each}_proj" for each in "qkv"],
        "q_norm": ["self_attn.q_norm"],
        "k_norm": ["self_attn.k_norm"],
        "output": ["self_attn.o_proj"],
        "mlp_norm": ["post_attention_layernorm"],
        "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
        "down": ["mlp.down_proj"],
    }
    weights: dict[str, torch.Tensor] = {
        "model.embed_tokens.weight": ours.embedding,
        "model.norm.weight": ours.norm.weight,
        "lm_head.weight": ours.embedding if ours.head is None else ours.head,
    }
    for name, weight in ours.layers.named_parameters():
        at, part, kind = name.split(".")
        pieces = weight.split(qkv) if part == "qkv" else weight.chunk(len(names[part]))
        weights |= {f"model.layers.{at}.{theirs}.{kind}": piece for theirs, piece in zip(names[part], pieces)}
    return weights


@torch.no_grad()
def compare(folder: str, described: dict[str, Any]) -> dict[str, float]:
    shape = Shape(**{re.sub("([A-Z])", r"_\1", key).lower(): each for key, each in described.items()})
    ours = Llama(shape, PROMPT + GENERATE, torch.device("cpu"), torch.float32)
    models: Any = transformers.AutoModelForCausalLM
    theirs = models.from_config(transformers.AutoConfig.from_pretrained(folder)).float().eval()
    theirs.load_state_dict(their_weights(ours))
    decoder = Decoder(ours, BATCH, PROMPT + GENERATE, prefill_rows=2)
    decoder.request(PROMPT, GENERATE)
    tokens = decoder.tokens[:, :-1]
    expected = theirs(tokens).logits
    return {
        "parameters": theirs.num_parameters(),
        "fullError": float((ours.logits(ours(tokens, slice(None))) - expected).abs().max() / expected.std()),
        "cachedError": float((decoder.last_logits - expected[:, -1]).abs().max() / expected.std()),
        "otherTokens": int((expected[:, PROMPT - 1 :].argmax(-1) != decoder.tokens[:, PROMPT:]).sum()),
    }


print(json.dumps([compare(*case) for case in json.loads(sys.argv[1])]))
