"""Writes a tiny Llama with random weights, and prints the size of each of GGUF's types. Usage: make_gguf.py FILE"""

import json
import sys

import gguf
import numpy

WIDTH, MLP, VOCABULARY, LAYERS = 256, 512, 320, 2

writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_context_length(1024)
writer.add_embedding_length(WIDTH)
writer.add_feed_forward_length(MLP)
writer.add_block_count(LAYERS)
writer.add_head_count(4)
writer.add_head_count_kv(4)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_vocab_size(VOCABULARY)
writer.add_tokenizer_model("none")
writer.add_tags(["tiny", "random"])

layer: dict[str, tuple[int, ...]] = {f"attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")}
layer |= {"attn_norm": (WIDTH,), "ffn_norm": (WIDTH,)}
layer |= {"ffn_gate": (MLP, WIDTH), "ffn_up": (MLP, WIDTH), "ffn_down": (WIDTH, MLP)}
shapes = {"token_embd": (VOCABULARY, WIDTH), "output_norm": (WIDTH,), "output": (VOCABULARY, WIDTH)}
shapes |= {f"blk.{at}.{name}": shape for at in range(LAYERS) for name, shape in layer.items()}
random = numpy.random.default_rng(0)
for name, shape in shapes.items():
    writer.add_tensor(f"{name}.weight", random.normal(0, 0.02, shape).astype(numpy.float32))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
print(json.dumps({int(kind): sizes for kind, sizes in gguf.GGML_QUANT_SIZES.items()}))
