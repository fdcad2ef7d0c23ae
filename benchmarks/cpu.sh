#!/usr/bin/env bash
# Measures the CPU back end against llama.cpp, speculation against none, and the scheduler's cost.
# Usage: benchmarks/cpu.sh FOLDER, where FOLDER has llama-batched-bench, built for this processor.
set -euo pipefail

root=$(dirname "$(readlink -f "$0")")/..
# shellcheck source=scripts/toolchain.sh
source "$root/scripts/toolchain.sh"

peer=${1-}/llama-batched-bench
[[ $# == 1 && -x $peer ]] || fail "Give the folder that has llama.cpp's llama-batched-bench."
millrace=${MILLRACE-$root/millrace}
rounds=${ROUNDS-3}
model=HuggingFaceTB/SmolLM2-135M-Instruct
threads=$(nproc)
export MILLRACE_JAVA_OPTIONS="${MILLRACE_JAVA_OPTIONS-} -XX:ActiveProcessorCount=$threads"

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT

tools=$tools/benchmarks need_python "$root/benchmarks/requirements.txt"
python "$root/benchmarks/to_gguf.py" "$model" "$work/model.gguf"

# Shows a command's chatter only if it fails.
quietly() {
  "$@" 2>"$work/log" || { cat "$work/log" >&2 && return 1; }
}

ours() {
  quietly "$millrace" bench --engine --device cpu --model "$model" --no-prefix-cache \
    --json "$work/$1.json" "${@:2}" >&2
}

# Its first token comes from the prompt, as ours does, so 127 steps make 128.
theirs() {
  local run=("$peer" --model "$work/model.gguf" --threads "$threads" --n-gpu-layers 0
    --ctx-size 4096 --flash-attn "$2" --output-format jsonl)
  {
    quietly "${run[@]}" -npp 8 -ntg 127 -npl 1,1,16
    quietly "${run[@]}" -npp 512 -ntg 1 -npl 1,1
  } >"$work/$1.jsonl"
}

# The contestants take turns, so that a slow minute of the machine falls on all of them.
copying=(--prompts "$root/benchmarks/copy-editing.jsonl" --output-tokens 200 --requests 4 --warmup 1)
for ((round = 1; round <= rounds; round++)); do
  say "round $round of $rounds"
  ours "ours-$round" --input-tokens 8,8,512 --output-tokens 128,128,1 \
    --concurrency 1,16,1 --requests 2,16,2 --warmup 1,16,1
  theirs "flash-$round" on
  theirs "unfused-$round" off
  ours "plain-$round" "${copying[@]}"
  ours "lookup-$round" "${copying[@]}" --prompt-lookup
done
quietly "$millrace" bench scheduler --json "$work/scheduler.json" >&2

echo "$model in bf16, $threads threads, the engine alone, the median of $rounds rounds"
echo "llama.cpp $("$peer" --version 2>&1 | grep '^version')"
python "$root/benchmarks/cpu_ratios.py" "$work"
