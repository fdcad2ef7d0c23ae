"""Writes a model folder with a real model's shape and no weights, for --random-weights.

Usage: shape.py 8b|8b-blocks|70b|vl-7b|30b-a3b|deepseek FOLDER

These are Llama 3's two, Qwen2.5-VL-7B's, Qwen3-30B-A3B's, and as many of DeepSeek-V3's layers as
fit in 80 GB. That and 8b-blocks are in FP8 with scales for blocks. All have Llama 3's tokens.
"""

import base64
import importlib.metadata
import json
import sys
from pathlib import Path
from typing import Any

LLAMA_SIZES = {
    "8b": {
        "hidden_size": 4096,
        "intermediate_size": 14336,
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
    },
    "70b": {
        "hidden_size": 8192,
        "intermediate_size": 28672,
        "num_hidden_layers": 80,
        "num_attention_heads": 64,
    },
}
LLAMA = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "num_key_value_heads": 8,
    "vocab_size": 128_256,
    "max_position_embeddings": 131_072,
    "hidden_act": "silu",
    "rms_norm_eps": 1e-5,
    "rope_theta": 500_000.0,
    "rope_scaling": {
        "rope_type": "llama3",
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 8192,
    },
    "tie_word_embeddings": False,
    "eos_token_id": 128_001,
}
QWEN_VL = {
    "architectures": ["Qwen2_5_VLForConditionalGeneration"],
    "model_type": "qwen2_5_vl",
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_hidden_layers": 28,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
    "vocab_size": 152_064,
    "max_position_embeddings": 128_000,
    "rms_norm_eps": 1e-6,
    "rope_theta": 1e6,
    "rope_scaling": {"type": "mrope", "mrope_section": [16, 24, 24]},
    "tie_word_embeddings": False,
    "eos_token_id": 151_645,
    "vision_start_token_id": 151_652,
    "image_token_id": 151_655,
    "vision_config": {
        "depth": 32,
        "hidden_size": 1280,
        "intermediate_size": 3420,
        "num_heads": 16,
        "out_hidden_size": 3584,
        "fullatt_block_indexes": [7, 15, 23, 31],
    },
}
QWEN_MOE = {
    "architectures": ["Qwen3MoeForCausalLM"],
    "model_type": "qwen3_moe",
    "hidden_size": 2048,
    "intermediate_size": 6144,
    "num_hidden_layers": 48,
    "num_attention_heads": 32,
    "num_key_value_heads": 4,
    "head_dim": 128,
    "moe_intermediate_size": 768,
    "num_experts": 128,
    "num_experts_per_tok": 8,
    "norm_topk_prob": True,
    "vocab_size": 151_936,
    "max_position_embeddings": 40_960,
    "rms_norm_eps": 1e-6,
    "rope_theta": 1e6,
    "tie_word_embeddings": False,
    "eos_token_id": 151_645,
}
BLOCK_FP8 = {
    "quantization_config": {
        "quant_method": "fp8",
        "fmt": "e4m3",
        "activation_scheme": "dynamic",
        "weight_block_size": [128, 128],
    },
}
# The whole model has 61 layers, of which the first 3 are dense.
DEEPSEEK = {
    "architectures": ["DeepseekV3ForCausalLM"],
    "model_type": "deepseek_v3",
    "hidden_size": 7168,
    "intermediate_size": 18432,
    "num_hidden_layers": 6,
    "first_k_dense_replace": 1,
    "num_attention_heads": 128,
    "num_key_value_heads": 128,
    "q_lora_rank": 1536,
    "kv_lora_rank": 512,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
    "moe_intermediate_size": 2048,
    "n_routed_experts": 256,
    "n_shared_experts": 1,
    "num_experts_per_tok": 8,
    "n_group": 8,
    "topk_group": 4,
    "norm_topk_prob": True,
    "routed_scaling_factor": 2.5,
    "vocab_size": 129_280,
    "max_position_embeddings": 163_840,
    "rms_norm_eps": 1e-6,
    "rope_theta": 10_000,
    "tie_word_embeddings": False,
    "eos_token_id": 128_001,
}
QWEN_MARKERS = {
    151_644: "im_start",
    151_645: "im_end",
    151_652: "vision_start",
    151_653: "vision_end",
    151_655: "image_pad",
    151_656: "video_pad",
}
QWEN_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}{{ '\\n' }}"
    "{% if message.content is string %}{{ message.content }}{% else %}"
    "{% for part in message.content %}{% if part.type == 'text' %}{{ part.text }}{% else %}"
    "<|vision_start|><|{{ part.type }}_pad|><|vision_end|>{% endif %}{% endfor %}{% endif %}"
    "<|im_end|>{{ '\\n' }}{% endfor %}<|im_start|>assistant{{ '\\n' }}"
)
QWEN_PREPROCESSOR = {"min_pixels": 4 * 28 * 28, "max_pixels": 16_384 * 28 * 28}
CONFIGS: dict[str, dict[str, Any]] = {
    "vl-7b": QWEN_VL,
    "30b-a3b": QWEN_MOE,
    "deepseek": DEEPSEEK | BLOCK_FP8,
    "8b-blocks": LLAMA | LLAMA_SIZES["8b"] | BLOCK_FP8,
} | {size: LLAMA | sizes for size, sizes in LLAMA_SIZES.items()}


def llama_tokenizer(vocabulary: int) -> dict[str, Any]:
    """Masks and detokenizing cost what they really do only over real tokens. Meta's package has them.

    There are no merges, so each byte of a prompt is one token.
    """
    package = importlib.metadata.distribution("llama-models")
    ranks = package.locate_file("llama_models/llama3/tokenizer.model").read_text()
    # The byte-level alphabet has visible bytes as themselves, and the others in order from U+0100.
    hidden = [
        byte for byte in range(256) if chr(byte) == " " or not chr(byte).isprintable()
    ]
    stand_ins = {byte: 256 + place for place, byte in enumerate(hidden)}
    words = {
        base64.b64decode(word).decode("latin-1").translate(stand_ins): int(rank)
        for word, rank in map(str.split, ranks.splitlines())
    }
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": i, "content": f"<|{QWEN_MARKERS.get(i, i)}|>", "special": True}
            | plain
            for i in range(len(words), vocabulary)
        ],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": words, "merges": []},
    }


config, folder = CONFIGS[sys.argv[1]], Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
(folder / "config.json").write_text(json.dumps(config, indent=2))
(folder / "tokenizer.json").write_text(
    json.dumps(llama_tokenizer(config["vocab_size"]))
)
if config is QWEN_VL:
    (folder / "chat_template.jinja").write_text(QWEN_TEMPLATE)
    (folder / "preprocessor_config.json").write_text(json.dumps(QWEN_PREPROCESSOR))
