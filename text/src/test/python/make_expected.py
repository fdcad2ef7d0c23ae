"""Writes what transformers gives for the inputs in ../resources, to ../resources/expected.

Run it with transformers and jinja2 installed, whenever an input changes.
"""

import copy
import json
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import tokenizers
from transformers import AutoTokenizer
from transformers.utils.chat_template_utils import render_jinja_template

RESOURCES = Path(__file__).resolve().parents[1] / "resources"
GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = [
    "",
    "The sky is",
    "  two spaces, a tab\t, and lines\r\n\n end . n't ",
    "Repeat exactly: 닭갈비 🦩 鬱蒼",
    "nul \0 in the middle\0",
    "𝔘𝔫𝔦 👩\u200d👩\u200d👧 e\u0301 \ufffd \U0010ffff ▁",
    "<|endoftext|>a<|im_start|>user\nb<|im_end|><s>c</s>",
    "<added> 12345 3.14",
    "a. " * 300,
]


def read(name: str) -> Any:
    return json.loads((RESOURCES / name).read_text(encoding="utf-8"))


def write(name: str, rows: list[dict[str, Any]]) -> None:
    lines = ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    (RESOURCES / "expected" / name).write_text(f"[\n{lines}\n]\n", encoding="utf-8")


def sentence_piece() -> Any:
    """Saves a tiny tokenizer of Llama 2's form. Its file asks to be cut and padded."""
    merges = [("▁", "s"), ("k", "y"), ("▁s", "ky"), ("i", "s"), ("▁", "is"), ("▁", "▁")]
    specials = ["<unk>", "<s>", "</s>"]
    pieces = specials + [f"<0x{byte:02X}>" for byte in range(256)]
    pieces += list("▁Thesikya닭") + ["".join(pair) for pair in merges]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    model = tokenizers.models.BPE(
        vocabulary, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True
    )
    tokenizer = tokenizers.Tokenizer(model)
    normalizers, decoders = tokenizers.normalizers, tokenizers.decoders
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", 1, 0),
        ]
    )
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 1)]
    )
    tokenizer.add_special_tokens(specials)
    tokenizer.add_tokens([tokenizers.AddedToken("<added>", normalized=False)])
    tokenizer.enable_truncation(8)
    tokenizer.enable_padding(length=8)
    file = RESOURCES / "sentence-piece" / "tokenizer.json"
    file.parent.mkdir(exist_ok=True)
    tokenizer.save(str(file), pretty=False)
    return AutoTokenizer.from_pretrained(file.parent)


def encodings(name: str, tokenizer: Any) -> list[dict[str, Any]]:
    rows = []
    for text in TEXTS:
        with_special = tokenizer.encode(text)
        rows.append(
            {
                "model": name,
                "text": text,
                "plain": tokenizer.encode(text, add_special_tokens=False),
                "withSpecial": with_special,
                "decoded": tokenizer.decode(with_special, skip_special_tokens=True),
            }
        )
    return rows


def decodings(name: str, tokenizer: Any) -> list[dict[str, Any]]:
    """Random tokens, most of them parts of characters."""
    chance = random.Random(1)
    every = range(len(tokenizer))
    parts = [token for token in every if "\ufffd" in tokenizer.decode([token])]
    rows = []
    for _ in range(20):
        ids = chance.choices(parts, k=30) + chance.choices(every, k=5)
        chance.shuffle(ids)
        decoded = tokenizer.decode(ids, skip_special_tokens=True)
        rows.append({"model": name, "ids": ids, "decoded": decoded})
    return rows


def text_or_none(render: Callable[[], str]) -> str | None:
    try:
        return render()
    except Exception:  # noqa: BLE001 - a template can raise any of Python's errors.
        return None


def render_snippet(source: str, variables: dict[str, Any]) -> str:
    result = render_jinja_template([[]], chat_template=source, **variables)
    return str(result[0][0])


def snippets() -> list[dict[str, Any]]:
    variables = read("snippet-variables.json")
    rows = []
    for line in (RESOURCES / "snippets.txt").read_text(encoding="utf-8").split("\n"):
        if line and not line.startswith("# "):
            source = line.replace("⏎", "\n").replace("␍", "\r")
            text = text_or_none(partial(render_snippet, source, variables))
            rows.append({"source": source, "text": text})
    return rows


def render_chat(tokenizer: Any, template: str | None, chat: dict[str, Any]) -> str:
    """transformers takes a tool call's arguments as an object, where clients send text."""
    messages = copy.deepcopy(chat["messages"])
    for message in messages:
        for call in message.get("tool_calls") or []:
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    options = {"add_generation_prompt": True, **chat["variables"]}
    return str(
        tokenizer.apply_chat_template(
            messages, chat_template=template, tokenize=False, **options
        )
    )


def chats(tokenizer: Any) -> list[dict[str, Any]]:
    templates: dict[str, str | None] = {SMOLLM2: None}
    for file in sorted((RESOURCES / "templates").glob("*.jinja")):
        templates[file.name] = file.read_text(encoding="utf-8")
    rows = []
    for name, template in templates.items():
        for title, chat in read("chats.json").items():
            text = text_or_none(partial(render_chat, tokenizer, template, chat))
            row: dict[str, Any] = {"template": name, "chat": title, "text": text}
            if template is None:
                if text is None:
                    continue  # It knows nothing of tools.
                row["ids"] = tokenizer.encode(text, add_special_tokens=False)
            rows.append(row)
    return rows


def main() -> None:
    (RESOURCES / "expected").mkdir(exist_ok=True)
    real = {name: AutoTokenizer.from_pretrained(name) for name in (GPT2, SMOLLM2)}
    every = {**real, "sentence-piece": sentence_piece()}
    write("encodings.json", [r for item in every.items() for r in encodings(*item)])
    write("decodings.json", [r for item in real.items() for r in decodings(*item)])
    write("snippets.json", snippets())
    write("chats.json", chats(real[SMOLLM2]))


if __name__ == "__main__":
    main()
