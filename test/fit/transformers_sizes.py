"""Prints transformers' own sizes for each model type. Usage: transformers_sizes.py TYPE...

For each: its default config with its count of parameters, and a small one with what its cache gains from a token.
"""

from __future__ import annotations

import json
import sys
from typing import Any

import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES as CAUSAL

library: Any = transformers
library.logging.set_verbosity_error()
WINDOW, SHORT, LONG = 4, 16, 24
SMALL = {"hidden_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 32, "vocab_size": 64}
SMALL |= {"intermediate_size": 32, "intermediate_size_mlp": 32, "moe_intermediate_size": 8, "num_hidden_layers": 12}
SMALL |= {"sliding_window": WINDOW, "attention_chunk_size": WINDOW, "vocab_size_per_layer_input": 64}
SMALL |= {"num_experts": 16, "num_local_experts": 16, "n_routed_experts": 16, "pad_token_id": 0}
SMALL |= {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "mamba_num_heads": 8, "ssm_state_size": 8}
# Their default configs do not make a whole model.
NEEDS: dict[str, dict[str, Any]] = {
    "ministral": {"head_dim": 128},
    "deepseek_v2": {"num_experts_per_tok": 2},
    "qwen2_5_vl": {"vision_config": {"hidden_size": 1280, "out_hidden_size": 8192}},
}


def model_of(config: Any) -> Any:
    text_only = config.model_type in CAUSAL and not config.sub_configs
    return (library.AutoModelForCausalLM if text_only else library.AutoModelForImageTextToText).from_config(config)


@torch.no_grad()
def cached_values(model: Any, tokens: int) -> int:
    cache = model(torch.ones(1, tokens, dtype=torch.long), use_cache=True).past_key_values
    tensors = [getattr(layer, name, None) for layer in cache.layers for name in ("keys", "values")]
    return sum(each.numel() for each in tensors if each is not None)


def sizes(kind: str) -> dict[str, Any]:
    config = library.AutoConfig.for_model(kind, **NEEDS.get(kind, {}))
    with torch.device("meta"):
        found = {"config": config.to_dict(), "parameters": model_of(config).num_parameters()}
    # transformers keeps a latent cache in another form than serving engines do.
    if config.sub_configs or hasattr(config, "q_lora_rank"):
        return found
    fields = {name: value for name, value in SMALL.items() if name in config.to_dict()}
    small = library.AutoConfig.for_model(kind, **fields)
    model = model_of(small).eval()
    gain = (cached_values(model, LONG) - cached_values(model, SHORT)) / (LONG - SHORT)
    return found | {"small": small.to_dict(), "kvBytesPerToken": 2 * gain}


print(json.dumps({kind: sizes(kind) for kind in sys.argv[1:]}, default=str).replace("Infinity", "null"))
