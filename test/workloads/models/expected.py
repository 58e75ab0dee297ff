"""Runs one model's independent definition on our weights and input, and prints its outputs. See write-expected.ts."""

from __future__ import annotations

import importlib
import json
import sys
from pathlib import Path
from typing import Any

import torch

sys.path.insert(0, "src/verify")
plain = importlib.import_module("plain_models")

# We make a CLIP layer's weights in the order in which they are used, and transformers lists them in another.
CLIP_ORDER = ["layer_norm1", "q_proj", "k_proj", "v_proj", "out_proj", "layer_norm2", "fc1", "fc2"]


def definition(name: str) -> tuple[Any, list[str]]:
    """The model, and the names of its weights in our order."""
    if name == "bert-base":
        library = importlib.import_module("transformers")
        net = library.BertModel(library.BertConfig())
    elif name == "clip-vit-b32":
        library = importlib.import_module("transformers")
        net = library.CLIPVisionModelWithProjection(library.CLIPVisionConfig())
    else:
        net = plain.build(name)
    names = [each for each in net.state_dict() if not each.endswith("num_batches_tracked")]
    if name == "clip-vit-b32":
        places = [at for at, each in enumerate(names) if ".layers." in each]

        def order(each: str) -> tuple[int, int]:
            return int(each.split(".layers.")[1].split(".")[0]), CLIP_ORDER.index(each.split(".")[-2])

        names[places[0] : places[-1] + 1] = sorted((names[at] for at in places), key=order)
    return net.eval(), names


def outputs(name: str, folder: Path) -> list[Any]:
    def read(file: str, shape: list[int], dtype: torch.dtype = torch.float32) -> torch.Tensor:
        return torch.frombuffer(bytearray((folder / file).read_bytes()), dtype=dtype).reshape(shape)

    shapes = json.loads((folder / "shapes.json").read_text())
    net, names = definition(name)
    state = net.state_dict()
    assert [list(state[each].shape) for each in names] == shapes["weights"], "the weights' shapes differ"
    for at, each in enumerate(names):
        state[each].copy_(read(str(at), shapes["weights"][at]))
    if name == "bert-base":
        result = net(read("input", shapes["input"], torch.int32).long())
        return [result.pooler_output, result.last_hidden_state]
    result = net(read("input", shapes["input"]))
    return [result.image_embeds] if name == "clip-vit-b32" else result if name == "yolov7-tiny" else [result]


if __name__ == "__main__":
    torch.set_num_threads(1)
    with torch.no_grad():
        print(json.dumps([each.flatten().tolist() for each in outputs(sys.argv[1], Path(sys.argv[2]))]))
