#!/usr/bin/env bash
# Reproduces the GPU figures of docs/performance.md, on real shapes with random weights.
# Usage: benchmarks/gpu.sh [peer] [bf16] [fp8] [blocks] [features] [split] [70b] [experts]
#   [deepseek] [load] [batch]
# Set CARD=h200 on that card, for the shares of its floor. Only it has room for 70b.
# Needs python3 with llama-models, and for peer, load and batch PyTorch,
# transformers and Pillow.
set -euo pipefail
cd "$(dirname "$0")/.."

millrace=${MILLRACE:-./millrace}
work=$(mktemp -d)
server=
trap 'stop; rm -rf "$work"' EXIT
shape=(--model "$work/llama-3.1-8b-shape" --random-weights --device cuda --max-model-len 8192)
floor=(--model "$work/llama-3.1-8b-shape" --card "${CARD:-h100}")

start() {
  "$millrace" serve --port 0 --kafka-port 0 "$@" >"$work/serve.log" &
  server=$!
  until grep -q '^curl' "$work/serve.log"; do
    kill -0 $server
    sleep 0.2
  done
  grep -E 'Layout|KV transport' "$work/serve.log"
  url=$(awk '$1 == "HTTP" { print $2 }' "$work/serve.log")
  kafka=$(awk '$1 == "Kafka" { print $2 }' "$work/serve.log")
}

stop() {
  if [[ -n $server ]]; then
    kill "$server"
    wait "$server"
    server=
  fi
}

# The first workload of each run only warms up the JIT, the client's too. Full load is as many
# requests at once as the KV pool holds.
bf16() {
  local workloads=(--input-tokens "32,1000,128,7000" --output-tokens "32,1000,128,8"
    --concurrency "128,220,1,1" --requests "2048,220,8,12" --warmup "0,0,1,2")
  "$millrace" bench --engine "${shape[@]}" "${workloads[@]}"
  start "${shape[@]}"
  "$millrace" bench --url "$url" "${floor[@]}" "${workloads[@]}"
  "$millrace" bench --url "$url" --seed 1 --repeat-prompt \
    --input-tokens 7000 --output-tokens 2 --requests 50 --warmup 50
  stop
}

fp8() {
  local flags=(--quantize fp8 --kv-cache-dtype fp8)
  start "${shape[@]}" "${flags[@]}" --max-sequences 512
  "$millrace" bench --url "$url" "${floor[@]}" "${flags[@]}" \
    --input-tokens 32,1000,2048,128,7000 --output-tokens 32,1000,128,128,8 \
    --concurrency 128,480,448,1,1 --requests 2048,480,448,8,12 --warmup 0,0,0,1,2
  stop
}

# FP8 with scales for blocks, which has kernels of its own, beside FP8 with scales for rows.
blocks() {
  local workloads=(--input-tokens "128,128,128,128,128,7000" --output-tokens "64,64,64,64,64,8"
    --concurrency "1,16,32,64,256,1" --requests "2,16,32,64,256,4" --warmup "1,0,0,0,0,1")
  python3 benchmarks/shape.py 8b-blocks "$work/llama-3.1-8b-blocks-shape"
  "$millrace" bench --engine --model "$work/llama-3.1-8b-blocks-shape" --random-weights \
    --device cuda --max-model-len 8192 "${workloads[@]}"
  "$millrace" bench --engine "${shape[@]}" --quantize fp8 "${workloads[@]}"
}

# Short prompts leave the steps short, where a feature's share of them is largest.
features() {
  local all=none,schema,logprobs,penalties streams=256,256,256,256,1,1,1,1
  local workloads=(--input-tokens 32 --output-tokens 256 --concurrency "$streams" --requests "$streams"
    --feature "$all,$all" --schema benchmarks/schema.json)
  "$millrace" bench --engine "${shape[@]}" "${workloads[@]}"
  start "${shape[@]}"
  "$millrace" bench --url "$url" --input-tokens 32 --output-tokens 32 --concurrency 128 \
    --requests 1024 --warmup 0
  "$millrace" bench --url "$url" --seed 1 "${workloads[@]}"
  stop
}

large() {
  local model=(--model "$work/llama-3.3-70b-shape" --quantize fp8 --kv-cache-dtype fp8)
  python3 benchmarks/shape.py 70b "$work/llama-3.3-70b-shape"
  start "${model[@]}" --random-weights --device cuda
  "$millrace" bench --url "$url" --card h200 "${model[@]}" \
    --input-tokens 8,7000,1000,3000,3000,128000 --output-tokens 32,128,1000,149,149,16 \
    --concurrency 192,1,192,1,32,1 --requests 1536,4,192,2,64,1 --warmup 0,1,0,0,0,0
  stop
}

# The shape $1, with $2 experts in a layer. Only the last workload has steps of 64 rows, so the
# server's count of the experts that those touch is that workload's alone.
experts() {
  local model=(--model "$work/$1-shape") log=$work/experts.log
  python3 benchmarks/shape.py "$1" "$work/$1-shape"
  start "${model[@]}" --random-weights --device cuda --max-model-len 8192 2> >(tee "$log" >&2)
  "$millrace" bench --url "$url" --card "${CARD:-h100}" "${model[@]}" --json "$work/experts.json" \
    --input-tokens 8,128,4000,1000 --output-tokens 16,128,8,512 \
    --concurrency 48,1,1,64 --requests 1536,4,6,64 --warmup 0,1,1,0
  stop
  python3 benchmarks/experts_share.py "$work/experts.json" "$log" "$2"
}

# Drops the files of the folder $1 from the page cache.
forget() {
  local file
  for file in "$1"/*.safetensors; do
    sync "$file"
    dd if="$file" iflag=nocache count=0 status=none
  done
}

load() {
  local folder=$work/checkpoint TIMEFORMAT='One reader took %R s'
  python3 benchmarks/shape.py 70b "$folder"
  python3 benchmarks/checkpoint.py "$folder" "${LAYERS:-8}"
  forget "$folder"
  time cat "$folder"/*.safetensors >/dev/null
  forget "$folder"
  start --model "$folder" --device cuda
  grep VmHWM "/proc/$server/status"
  stop
}

split() {
  start "${shape[@]}" --layout split --processes
  "$millrace" bench --url "$url" --input-tokens 32,128,7000 --output-tokens 8,128,8 \
    --concurrency 128,1,1 --requests 2048,4,12 --warmup 0,1,2
  stop
}

# Labels the rows or images of $1 with 64 tokens each.
label() {
  echo "${1##*/}"
  "$millrace" batch "$1" --output "$1.labels.jsonl" --bootstrap-servers "$kafka" \
    --max-tokens 64 --ignore-eos "${@:2}"
}

# The first run of each kind only warms up the server's JIT.
batch() {
  local folder=$work/qwen2.5-vl-7b-shape rows=$work/rows input
  local model=(--model "$folder" --random-weights --device cuda --max-model-len 8192)
  python3 benchmarks/shape.py vl-7b "$folder"
  python3 benchmarks/rows.py "$rows"
  "$millrace" bench --engine "${model[@]}" --input-tokens 256 --output-tokens 64 \
    --concurrency 384 --requests 384,2048 --warmup 0
  start "${model[@]}" --allowed-media "$rows"
  for input in warm-up.jsonl text.jsonl; do
    label "$rows/$input"
  done
  for input in warm-up 640x360 1280x720; do
    label "$rows/$input" --prompt 'Describe the weather and the road.'
  done
  stop
  python3 benchmarks/images_peer.py "$folder" 640x360:128,512 1280x720:32,128
}

peer() {
  python3 benchmarks/transformers_peer.py "$work/llama-3.1-8b-shape"
}

python3 benchmarks/shape.py 8b "$work/llama-3.1-8b-shape"
[[ $# -gt 0 ]] || set -- peer bf16 fp8 features split
for part in "$@"; do
  echo "== $part"
  case $part in
  peer) peer ;;
  bf16) bf16 ;;
  fp8) fp8 ;;
  blocks) blocks ;;
  features) features ;;
  split) split ;;
  70b) large ;;
  experts) experts 30b-a3b 128 ;;
  deepseek) experts deepseek 256 ;;
  load) load ;;
  batch) batch ;;
  *) echo "The parts are peer, bf16, fp8, blocks, features, split, 70b, experts, deepseek, load and batch." >&2 && exit 2 ;;
  esac
done
