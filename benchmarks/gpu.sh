#!/usr/bin/env bash
# Reproduces the GPU figures of docs/performance.md, on Llama 3.1 8B's shape with random weights.
# Usage: benchmarks/gpu.sh [peer] [bf16] [fp8] [split]
# Set CARD=h200 on that card, for the shares of its floor.
# Needs python3 with tokenizers, and for the peer PyTorch and transformers.
set -euo pipefail
cd "$(dirname "$0")/.."

millrace=${MILLRACE:-./millrace}
work=$(mktemp -d)
server=
trap 'stop; rm -rf "$work"' EXIT
python3 benchmarks/shape.py "$work/llama-3.1-8b-shape"
shape=(--model "$work/llama-3.1-8b-shape" --random-weights --device cuda --max-model-len 8192)
floor=(--model "$work/llama-3.1-8b-shape" --card "${CARD:-h100}")

start() {
  "$millrace" serve "${shape[@]}" --port 0 --kafka-port 0 "$@" >"$work/serve.log" &
  server=$!
  until grep -q '^curl' "$work/serve.log"; do
    kill -0 $server
    sleep 0.2
  done
  grep -E 'Layout|KV transport' "$work/serve.log"
  url=$(awk '$1 == "HTTP" { print $2 }' "$work/serve.log")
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
  start
  "$millrace" bench --url "$url" "${floor[@]}" "${workloads[@]}"
  "$millrace" bench --url "$url" --seed 1 --repeat-prompt \
    --input-tokens 7000 --output-tokens 2 --requests 50 --warmup 50
  stop
}

fp8() {
  local flags=(--quantize fp8 --kv-cache-dtype fp8)
  start "${flags[@]}" --max-sequences 512
  "$millrace" bench --url "$url" "${floor[@]}" "${flags[@]}" \
    --input-tokens 32,1000,2048,128,7000 --output-tokens 32,1000,128,128,8 \
    --concurrency 128,480,448,1,1 --requests 2048,480,448,8,12 --warmup 0,0,0,1,2
  stop
}

split() {
  start --layout split --processes
  "$millrace" bench --url "$url" --input-tokens 32,128,7000 --output-tokens 8,128,8 \
    --concurrency 128,1,1 --requests 2048,4,12 --warmup 0,1,2
  stop
}

peer() {
  python3 benchmarks/transformers_peer.py "$work/llama-3.1-8b-shape"
}

[[ $# -gt 0 ]] || set -- peer bf16 fp8 split
for part in "$@"; do
  echo "== $part"
  case $part in
  peer) peer ;;
  bf16) bf16 ;;
  fp8) fp8 ;;
  split) split ;;
  *) echo "The parts are peer, bf16, fp8 and split." >&2 && exit 2 ;;
  esac
done
