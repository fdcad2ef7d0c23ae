"""Times transformers on a model's shape with random bf16 weights: one stream, and one long prompt."""

import argparse
import statistics
import time
from collections.abc import Callable

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, StaticCache

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder")
parser.add_argument("--device", default="cuda")
parser.add_argument("--long-prompt", type=int, default=7000)
arguments = parser.parse_args()

SHORT_PROMPT = 128
WARM_UPS = 5
STEPS = 100

torch.set_default_device(arguments.device)
torch.set_grad_enabled(False)
config = AutoConfig.from_pretrained(arguments.folder)
model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()


def median_ms(next_token: Callable[[], int], repeats: int) -> float:
    """Reading each token on the host waits for the device, as a streaming server must."""
    times = []
    for _ in range(WARM_UPS + repeats):
        start = time.perf_counter()
        next_token()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[WARM_UPS:])


def first_token() -> int:
    prompt = torch.randint(config.vocab_size, (1, arguments.long_prompt))
    return int(model(prompt, logits_to_keep=1).logits.argmax())


def compiled_stream() -> Callable[[], int]:
    cache = StaticCache(config=config, max_cache_len=2 * SHORT_PROMPT)
    prompt = torch.randint(config.vocab_size, (1, SHORT_PROMPT))
    token = model(prompt, past_key_values=cache, logits_to_keep=1).logits.argmax(-1)
    position = torch.tensor([[SHORT_PROMPT]])
    forward = torch.compile(model.forward, mode="reduce-overhead", fullgraph=True)

    def step() -> int:
        output = forward(token, position_ids=position, past_key_values=cache)
        token.copy_(output.logits.argmax(-1))
        position.add_(1)
        return int(token)

    return step


device = torch.cuda.get_device_name() if arguments.device == "cuda" else "CPU"
print(f"transformers {transformers.__version__} on {device}", flush=True)
prefill = median_ms(first_token, 8)
print(f"{arguments.long_prompt} tokens in, first token: {prefill:.1f} ms", flush=True)
decode = median_ms(compiled_stream(), STEPS)
print(f"1 stream, compiled, between tokens: {decode:.2f} ms")
