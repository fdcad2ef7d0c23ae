"""Makes small random checkpoints with experts, and their logits in float32.

They are stored as the hub has the real ones, whatever transformers holds in memory.
Rounding can flip a near-tie between experts, after which logits differ widely. So each
token of the sequences is one whose experts stay the same under far more noise than that.
"""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fp8
import tiny
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForCausalLM, DynamicCache

# Relative to a router's input. Rounding to bf16 moves it by about 0.01. With weights, rows and KV
# all in FP8, that is nearer 0.1.
NOISE = 0.2
TRIALS = 48
CANDIDATES = 16

COMMON = {
    "bos_token_id": 1,
    "eos_token_id": 2,
    "hidden_act": "silu",
    "intermediate_size": 256,
    "max_position_embeddings": 512,
    "moe_intermediate_size": 64,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
    "rms_norm_eps": 1e-6,
    "rope_theta": 1000,
    "tie_word_embeddings": False,
    "torch_dtype": "bfloat16",
    "vocab_size": 128,
}
QWEN = COMMON | {
    "architectures": ["Qwen3MoeForCausalLM"],
    "model_type": "qwen3_moe",
    "decoder_sparse_step": 1,
    "head_dim": 64,
    "hidden_size": 64,
    "mlp_only_layers": [],
    "norm_topk_prob": True,
    "num_experts": 8,
    "num_experts_per_tok": 2,
    "num_key_value_heads": 2,
    "rope_scaling": None,
}
DEEPSEEK = COMMON | {
    "architectures": ["DeepseekV3ForCausalLM"],
    "model_type": "deepseek_v3",
    "first_k_dense_replace": 1,
    "hidden_size": 64,
    "kv_lora_rank": 128,
    "moe_layer_freq": 1,
    "n_group": 4,
    "n_routed_experts": 16,
    "n_shared_experts": 2,
    "norm_topk_prob": True,
    "num_experts_per_tok": 3,
    "num_key_value_heads": 4,
    "num_nextn_predict_layers": 1,
    "q_lora_rank": 64,
    "qk_nope_head_dim": 64,
    "qk_rope_head_dim": 64,
    # The original context is short, so that all three bands act within 300 tokens.
    "rope_scaling": {
        "type": "yarn",
        "factor": 4,
        "beta_fast": 8,
        "beta_slow": 1,
        "mscale": 1.0,
        "mscale_all_dim": 1.0,
        "original_max_position_embeddings": 128,
    },
    "routed_scaling_factor": 2.5,
    "scoring_func": "sigmoid",
    "topk_group": 2,
    "topk_method": "noaux_tc",
    "v_head_dim": 64,
}


@dataclass(frozen=True)
class Checkpoint:
    name: str
    config: dict[str, Any]


# In FP8, widths of 192 give a whole block and one that is cut short.
CHECKPOINTS = (
    Checkpoint("qwen3-moe", QWEN),
    Checkpoint("deepseek-v3", DEEPSEEK),
    Checkpoint(
        "deepseek-v3-plain",
        DEEPSEEK
        | {
            "first_k_dense_replace": 0,
            "kv_lora_rank": 64,
            "n_group": 1,
            "n_routed_experts": 4,
            "norm_topk_prob": False,
            "num_experts_per_tok": 2,
            "q_lora_rank": None,
            "qk_rope_head_dim": 32,
            "rope_interleave": False,
            "rope_scaling": None,
            "topk_group": 1,
            "v_head_dim": 128,
        },
    ),
    Checkpoint(
        "fp8-qwen3-moe",
        QWEN | {"hidden_size": 192, "mlp_only_layers": [1], "norm_topk_prob": False},
    ),
    Checkpoint(
        "fp8-deepseek-v3",
        DEEPSEEK | {"hidden_size": 192, "n_routed_experts": 8, "q_lora_rank": 192},
    ),
)


def published(name: str, tensor: torch.Tensor) -> Iterator[tuple[str, torch.Tensor]]:
    """Takes apart the tensors in which transformers holds all of a layer's experts."""
    module, _, kind = name.rpartition(".")
    if not module.endswith(".experts"):
        yield name, tensor
        return
    parts = ["gate_proj", "up_proj"] if kind == "gate_up_proj" else [kind]
    for number, expert in enumerate(tensor):
        for part, matrix in zip(parts, expert.chunk(len(parts)), strict=True):
            yield f"{module}.{number}.{part}.weight", matrix


def save(config: dict[str, Any], folder: Path) -> None:
    folder.mkdir()
    fp8.write_json(folder / "config.json", config)
    model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder))  # type: ignore[no-untyped-call, unused-ignore]
    tensors = {}
    for held in model.state_dict().items():
        for name, tensor in published(*held):
            numbers = tiny.random_like(name, tensor.float())
            exact = name.endswith("e_score_correction_bias")
            tensors[name] = numbers / 2 if exact else numbers.bfloat16()
    if "num_nextn_predict_layers" in config:
        further = f"model.layers.{config['num_hidden_layers']}.enorm.weight"
        tensors[further] = torch.ones(config["hidden_size"]).bfloat16()
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})


def flips(router: torch.nn.Module, rows: torch.Tensor) -> torch.Tensor:
    """For each row, in how many trials noise changes its experts."""
    size = rows.square().mean(-1, keepdim=True).sqrt()
    noisy = rows + NOISE * size * torch.randn(TRIALS, *rows.shape)
    exact = router.forward(rows)[2].sort().values
    changed = router.forward(noisy)[2].sort().values.view(TRIALS, *exact.shape)
    return torch.ne(changed, exact).any(-1).sum(0)


def steady_tokens(model: Any, length: int) -> torch.Tensor:
    """Tries a few tokens at each position, side by side, until one is steady."""
    counts: list[torch.Tensor] = []
    hooks = [
        router.register_forward_hook(
            lambda module, rows, _: counts.append(flips(module, rows[0].flatten(0, -2)))
        )
        for name, router in model.named_modules()
        if name.endswith(".mlp.gate")
    ]
    tokens: list[torch.Tensor] = []
    cache = DynamicCache()
    while len(tokens) < length:
        candidates = torch.randint(model.config.vocab_size, (1, CANDIDATES))
        seen = torch.cat(
            [torch.ones(CANDIDATES, len(tokens)), torch.eye(CANDIDATES)], 1
        )
        counts.clear()
        model(
            candidates,
            attention_mask=seen.log()[None, None],
            position_ids=torch.full_like(candidates, len(tokens)),
            past_key_values=cache,
        )
        cache.crop(-CANDIDATES)
        steady = candidates[0, torch.stack(counts).sum(0) == 0]
        if len(steady) > 0:
            tokens.append(steady[0])
            model(steady[None, :1], past_key_values=cache)
    for hook in hooks:
        hook.remove()
    return torch.stack(tokens)


def make(checkpoint: Checkpoint, folder: Path) -> None:
    save(checkpoint.config, folder)
    file = folder / "model.safetensors"
    stored = None
    if checkpoint.name.startswith("fp8"):
        # The logits are those of the rounded weights, with exact activations.
        stored, widened = fp8.in_blocks(load_file(file))
        file.unlink()
        save_file(widened, file, {"format": "pt"})
    model, loading = AutoModelForCausalLM.from_pretrained(
        folder,
        dtype=torch.float32,
        attn_implementation="eager",
        experts_implementation="eager",
        output_loading_info=True,
    )
    assert not loading["missing_keys"], loading
    sequences = [steady_tokens(model, length) for length in tiny.SEQUENCE_LENGTHS]
    tiny.write_logits(model, sequences, folder)
    if stored:
        file.unlink()
        save_file(stored, file, {"format": "pt"})
        config = checkpoint.config | {"quantization_config": fp8.BLOCK_SETTINGS}
        fp8.write_json(folder / "config.json", config)


def main() -> None:
    torch.set_grad_enabled(False)
    for seed, checkpoint in enumerate(CHECKPOINTS):
        torch.manual_seed(seed)
        folder = tiny.FOLDER / checkpoint.name
        shutil.rmtree(folder, ignore_errors=True)
        make(checkpoint, folder)


if __name__ == "__main__":
    main()
