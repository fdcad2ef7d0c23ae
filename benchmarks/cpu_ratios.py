"""Prints the table of cpu.sh from the files that its rounds left in a folder."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

Figures = dict[str, Any]
Rate = Callable[[Figures], float]
folder = Path(sys.argv[1])


def ours(name: str, workload: int, rate: Rate) -> list[float]:
    files = sorted(folder.glob(f"{name}-*.json"))
    return [rate(json.loads(f.read_text())["measurements"][workload]) for f in files]


def theirs(line: int, rate: Rate) -> list[float]:
    """The rounds of whichever attention kernel is faster on this work."""

    def rounds(name: str) -> list[float]:
        files = sorted(folder.glob(f"{name}-*.jsonl"))
        runs = [[x for x in f.read_text().splitlines() if x[:1] == "{"] for f in files]
        return [rate(json.loads(run[line])) for run in runs]

    return max(rounds("flash"), rounds("unfused"), key=median)


def output_rate(figures: Figures) -> float:
    return float(figures["output_tokens_per_second"])


def prompt_rate(figures: Figures) -> float:
    tokens = figures["workload"]["input_tokens"]
    return float(1000 * tokens / figures["first_token_ms"]["mean"])


def rate_after_first_token(figures: Figures) -> float:
    tokens = figures["output_tokens"] - figures["completed"]
    return float(tokens / (figures["decoding_streams"] * figures["seconds"]))


def peer_output_rate(run: Figures) -> float:
    return float(run["pl"] * (run["tg"] + 1) / run["t"])


def row(work: str, mine: list[float], other: list[float]) -> None:
    ratios = [a / b for a, b in zip(mine, other, strict=True)]
    print(
        f"{work:<44} {median(mine):>8.1f} {median(other):>8.1f}"
        f" {median(ratios):>6.2f}  {min(ratios):.2f} to {max(ratios):.2f}"
    )


def speculation(work: str, rate: Rate) -> None:
    row(
        f"Speculation against none, {work}",
        ours("lookup", 0, rate),
        ours("plain", 0, rate),
    )


print(f"{'Tokens a second':<44} {'Millrace':>8} {'other':>8} {'ratio':>6}  range")
# Lines 0 and 3 of llama.cpp's are its warm-ups.
row(
    "Decode, 1 stream, against llama.cpp",
    ours("ours", 0, output_rate),
    theirs(1, peer_output_rate),
)
row(
    "Decode, 16 streams, against llama.cpp",
    ours("ours", 1, output_rate),
    theirs(2, peer_output_rate),
)
row(
    "Prefill of 512 tokens, against llama.cpp",
    ours("ours", 2, prompt_rate),
    theirs(4, lambda run: float(run["speed_pp"])),
)
speculation("decoding", rate_after_first_token)
speculation("with the prompt", output_rate)

few, many = json.loads((folder / "scheduler.json").read_text())["measurements"]
print(
    f"Scheduling a sequence for a step: {few['nanos_per_sequence']:.0f} ns among"
    f" {few['sequences']}, {many['nanos_per_sequence']:.0f} ns among {many['sequences']};"
    f" ratio {many['nanos_per_sequence'] / few['nanos_per_sequence']:.2f}"
)
