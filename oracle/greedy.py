"""Records what transformers generates greedily from real weights, in float32."""

import json
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

FOLDER = Path(__file__).parent / "greedy"
NEW_TOKENS = 64
RUNNERS_UP = 4
BATCH = 10
MODELS = {"openai-community/gpt2": False, "HuggingFaceTB/SmolLM2-135M-Instruct": True}


def encode(tokenizer: Any, prompt: str, chat: bool) -> list[int]:
    if not chat:
        return list(tokenizer.encode(prompt))
    message = {"role": "user", "content": prompt}
    encoded = tokenizer.apply_chat_template([message], add_generation_prompt=True)
    return list(encoded["input_ids"])


def generate(model: Any, prompts: list[list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
    """The best candidates by prompt, step and rank, and how far each trails the first."""
    longest = max(map(len, prompts))
    tokens = torch.tensor([[0] * (longest - len(p)) + p for p in prompts])
    mask = torch.tensor([[0] * (longest - len(p)) + [1] * len(p) for p in prompts])
    cache = None
    candidates, margins = [], []
    for _ in range(NEW_TOKENS):
        output = model(
            tokens,
            attention_mask=mask,
            position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            past_key_values=cache,
            use_cache=True,
            logits_to_keep=1,
        )
        best = output.logits[:, -1].topk(1 + RUNNERS_UP)
        candidates.append(best.indices)
        margins.append(best.values[:, :1] - best.values)
        cache, tokens = output.past_key_values, best.indices[:, :1]
        mask = torch.cat([mask, torch.ones_like(tokens)], dim=1)
    return torch.stack(candidates, dim=1), torch.stack(margins, dim=1)


def cases(model_id: str, chat: bool, prompts: list[str]) -> list[dict[str, Any]]:
    # AutoTokenizer rebuilds a tokenizer from its class, and so drops the step of SmolLM2's
    # tokenizer.json that splits digits. This one reads the file as it is.
    tokenizer: Any = PreTrainedTokenizerFast.from_pretrained(model_id)
    model = AutoModelForCausalLM.from_pretrained(model_id, dtype=torch.float32)
    encoded = {prompt: encode(tokenizer, prompt, chat) for prompt in prompts}
    by_length = sorted(prompts, key=lambda prompt: len(encoded[prompt]))
    found = {}
    for start in range(0, len(prompts), BATCH):
        batch = by_length[start : start + BATCH]
        candidates, margins = generate(model, [encoded[prompt] for prompt in batch])
        for prompt, ranked, behind in zip(batch, candidates, margins, strict=True):
            tokens = ranked[:, 0].tolist()
            found[prompt] = {
                "prompt": prompt,
                "chat": chat,
                "text": tokenizer.decode(
                    tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
                ),
                "promptTokens": encoded[prompt],
                "tokens": tokens,
                "runnersUp": ranked[:, 1:].tolist(),
                "margins": behind[:, 1:].double().round(decimals=5).tolist(),
            }
    return [found[prompt] for prompt in prompts]


def main() -> None:
    torch.set_grad_enabled(False)
    prompts = json.loads((FOLDER / "prompts.json").read_text(encoding="utf-8"))
    for model_id, chat in MODELS.items():
        chosen = [prompt["chat" if chat else "completion"] for prompt in prompts]
        lines = [
            json.dumps(case, ensure_ascii=False, separators=(",", ":")) + "\n"
            for case in cases(model_id, chat, chosen)
        ]
        path = FOLDER / (model_id.replace("/", "--") + ".jsonl")
        path.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
