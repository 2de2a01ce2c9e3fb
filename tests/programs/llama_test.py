"""llama.cpp's own programs on a small random model, against the same programs on the CPU."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import gguf
import numpy as np

WORDS = [f"w{i}" for i in range(61)]
CPU = ["--device", "none", "--gpu-layers", "0"]
GPU = ["--gpu-layers", "99"]


def write_model(path, width, heads, kv_heads):
    random = np.random.default_rng(0)
    feed_forward, head = 512, width // heads
    tokens = ["<unk>", "<s>", "</s>"] + [f"<0x{i:02X}>" for i in range(256)]
    kinds = [2, 3, 3] + [6] * 256 + [1] * len(WORDS)
    tokens += ["▁" + word for word in WORDS]

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(256)
    writer.add_embedding_length(width)
    writer.add_block_count(1)
    writer.add_feed_forward_length(feed_forward)
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_dimension_count(head)
    writer.add_file_type(1)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([0.0] * len(tokens))
    writer.add_token_types(kinds)

    for name, rows, columns, scale in [
        ("token_embd", len(tokens), width, 16),
        ("output", len(tokens), width, 3),
        ("blk.0.attn_q", width, width, 1),
        ("blk.0.attn_k", head * kv_heads, width, 1),
        ("blk.0.attn_v", head * kv_heads, width, 1),
        ("blk.0.attn_output", width, width, 2),
        ("blk.0.ffn_gate", feed_forward, width, 1),
        ("blk.0.ffn_up", feed_forward, width, 1),
        ("blk.0.ffn_down", width, feed_forward, 1),
    ]:
        weights = random.standard_normal((rows, columns)) * scale / np.sqrt(columns)
        writer.add_tensor(f"{name}.weight", weights.astype(np.float16))
    for name in ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"]:
        writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class Llama(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_tool(self, name, *arguments, **settings):
        done = subprocess.run(
            [f"llama-{name}", *map(str, arguments)],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        self.assertEqual(done.returncode, 0, done.stdout[-2000:])
        self.assertNotIn("ptxd:", done.stdout)
        return done.stdout

    def model(self, kind, *shape):
        write_model(self.folder / "f16.gguf", *shape)
        if kind != "f16":
            self.run_tool("quantize", self.folder / "f16.gguf", self.folder / f"{kind}.gguf", kind)
        return self.folder / f"{kind}.gguf"

    def expect_the_cpus_logits(self, model, tokens, at_once, **settings):
        text = self.folder / "text"
        text.write_text(" ".join(WORDS[i * 13 % len(WORDS)] for i in range(2 * tokens)))
        common = ["--model", model, "--file", text, "--threads", 1, "--no-warmup", "--chunks", 1]
        common += ["--ctx-size", tokens, "--batch-size", tokens, "--ubatch-size", at_once]
        common += ["--kl-divergence-base", self.folder / "logits"]
        self.run_tool("perplexity", *common, *CPU)
        report = self.run_tool("perplexity", *common, *GPU, "--kl-divergence", **settings)
        self.assertIn("offloaded 2/2 layers to GPU", report)
        # The row of the one chunk: its number, two figures with their errors, and the divergence.
        row = re.search(r"^ +1 +\S+ ± +\S+ +\S+ ± +\S+ +(\S+) ±", report, re.MULTILINE)
        self.assertLess(abs(float(row[1])), 0.01, report[-2000:])

    def test_a_quantised_prompt(self):
        self.expect_the_cpus_logits(self.model("Q4_K_M", 256, 4, 2), tokens=40, at_once=40)

    def test_an_f16_prompt_through_cublas(self):
        # A fused kernel of this release writes over its own input.
        model = self.model("f16", 256, 4, 2)
        self.expect_the_cpus_logits(model, tokens=70, at_once=70, GGML_CUDA_DISABLE_FUSION="1")

    def test_decoding_with_graphs_and_the_attention_of_llama_3(self):
        self.expect_the_cpus_logits(self.model("Q4_0", 512, 4, 1), tokens=8, at_once=1)
