"""The times of prefill and decode in transformers' own model, with its ordinary settings and random weights.

Usage: plain_llm.py DEVICE THREADS SECONDS. Each line of input is a request as JSON, with `shape`, `dtype`, `batch`,
`prompt` and `generate`, and gets a line of JSON in answer. With a fourth argument, that is the only request.
"""

from __future__ import annotations

import functools
import json
import statistics
import sys
import time
from typing import Any

import torch

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


@functools.lru_cache(1)
def build(device: str, dtype: str, described: str) -> Any:
    import transformers

    shape = json.loads(described)
    config = transformers.AutoConfig.for_model(
        "qwen2" if shape["qkvBias"] else "llama",
        num_hidden_layers=shape["layers"],
        hidden_size=shape["width"],
        num_attention_heads=shape["heads"],
        num_key_value_heads=shape["kvHeads"],
        intermediate_size=shape["mlpWidth"],
        vocab_size=shape["vocabulary"],
        tie_word_embeddings=shape["tied"],
    )
    torch.set_default_dtype(DTYPES[dtype])
    with torch.device(device):
        model: Any = transformers.AutoModelForCausalLM
        return model.from_config(config).eval()


def measure(device: str, seconds: float, request: dict[str, Any]) -> dict[str, object]:
    if device == "cuda" and not torch.cuda.is_available():
        return {"skipped": f"PyTorch {torch.__version__} does not see this GPU."}
    try:
        model = build(device, request["dtype"], json.dumps(request["shape"]))
    except ImportError as error:
        return {"skipped": f"{sys.executable} cannot import transformers ({error})."}
    prompts = torch.randint(request["shape"]["vocabulary"], (request["batch"], request["prompt"]), device=device)

    def clock() -> float:
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    @torch.inference_mode()
    def timed() -> tuple[float, float]:
        """The bare loop inside `generate`, which is faster than `generate` itself."""
        start = clock()
        output = model(prompts, use_cache=True, logits_to_keep=1)
        first = clock()
        for _ in range(request["generate"]):
            output = model(output.logits.argmax(-1), past_key_values=output.past_key_values, use_cache=True)
        return first - start, clock() - first

    timed()
    samples = [timed()]
    while sum(map(sum, samples)) < seconds:
        samples.append(timed())
    prefill, decode = map(statistics.median, zip(*samples))
    return {"firstTokenSeconds": prefill, "tokenSeconds": decode / request["generate"]}


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[2]))
    for line in sys.argv[4:] or sys.stdin:
        print(json.dumps(measure(sys.argv[1], float(sys.argv[3]), json.loads(line))), flush=True)
