"""Records the tokens of prose.txt, and its perplexity under real weights in float32."""

import json
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

TEXT = Path(__file__).with_suffix(".txt")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def main() -> None:
    torch.set_grad_enabled(False)
    tokenizer: Any = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    tokens = tokenizer.encode(TEXT.read_text(encoding="utf-8"))
    batch = torch.tensor([tokens])
    perplexity = round(model(batch, labels=batch).loss.exp().item(), 3)
    record = {"model": MODEL, "perplexity": perplexity, "tokens": tokens}
    TEXT.with_suffix(".json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    main()
