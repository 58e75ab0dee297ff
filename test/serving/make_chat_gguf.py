"""Writes a tiny Llama with random weights that llama-server can chat with. Usage: make_chat_gguf.py FILE"""

import itertools
import string
import sys

import gguf
import numpy

WIDTH, MLP, LAYERS = 64, 128, 2

controls = ["<unk>", "<s>", "</s>"]
raw = [f"<0x{byte:02X}>" for byte in range(256)]
pairs = ["".join(pair) for pair in itertools.product("▁" + string.ascii_lowercase, string.ascii_lowercase)]
words = ["▁", *string.ascii_lowercase, *pairs]
tokens = controls + raw + words

writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_context_length(8192)
writer.add_embedding_length(WIDTH)
writer.add_feed_forward_length(MLP)
writer.add_block_count(LAYERS)
writer.add_head_count(2)
writer.add_head_count_kv(1)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_tokenizer_model("llama")
writer.add_token_list(tokens)
writer.add_token_scores([0.0] * len(tokens))
writer.add_token_types([2, 3, 3] + [6] * len(raw) + [1] * len(words))

layer: dict[str, tuple[int, ...]] = {"attn_q": (WIDTH, WIDTH), "attn_output": (WIDTH, WIDTH)}
layer |= {"attn_k": (WIDTH // 2, WIDTH), "attn_v": (WIDTH // 2, WIDTH), "attn_norm": (WIDTH,), "ffn_norm": (WIDTH,)}
layer |= {"ffn_gate": (MLP, WIDTH), "ffn_up": (MLP, WIDTH), "ffn_down": (WIDTH, MLP)}
shapes = {"token_embd": (len(tokens), WIDTH), "output_norm": (WIDTH,), "output": (len(tokens), WIDTH)}
shapes |= {f"blk.{at}.{name}": shape for at in range(LAYERS) for name, shape in layer.items()}
random = numpy.random.default_rng(0)
for name, shape in shapes.items():
    values = random.normal(0, 1, shape).astype(numpy.float32)
    if name == "output":
        # It speaks only in letters, which are always valid UTF-8.
        values[: len(controls) + len(raw)] = 0
    writer.add_tensor(f"{name}.weight", values)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
