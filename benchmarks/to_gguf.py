"""Writes a bf16 Llama model's weights as GGUF, for llama.cpp to be timed on.

The file is good for speed alone: it has no tokenizer, and rotary columns keep their order.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize

model, target = sys.argv[1:]
config = json.loads(Path(hf_hub_download(model, "config.json")).read_text())
weights = Path(hf_hub_download(model, "model.safetensors"))

writer = gguf.GGUFWriter(target, "llama")
writer.add_file_type(gguf.LlamaFileType.MOSTLY_BF16)
writer.add_tokenizer_model("none")
writer.add_vocab_size(config["vocab_size"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(config["num_attention_heads"])
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

BF16 = gguf.GGMLQuantizationType.BF16
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
tensors = deserialize(weights.read_bytes())  # type: ignore[no-untyped-call, unused-ignore]
for stored, tensor in sorted(tensors):
    if tensor["dtype"] != "BF16":
        sys.exit(f"{stored} is in {tensor['dtype']}; expected BF16")
    name = names.get_name(stored, try_suffixes=(".weight",))
    data = np.frombuffer(tensor["data"], np.uint8).reshape(*tensor["shape"][:-1], -1)
    if data.ndim == 1:  # llama.cpp takes norm scales as floats.
        writer.add_tensor(name, gguf.dequantize(data, BF16))
    else:
        writer.add_tensor(name, data, raw_dtype=BF16)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
