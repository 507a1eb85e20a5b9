"""The writer against a real llama.cpp server: `python -m benchmarks.llama [--model FILE.gguf]`.

It needs `llama-server` on the PATH. With no model, it converts SmolLM2-135M-Instruct, which needs
the package `gguf`. So small a model shows that the wire works and what a weak model does to a
digest, and nothing about quality.
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize

from stack_pipeline.services.digest import build_digest
from stack_pipeline.services.digest.formats import as_text
from stack_pipeline.services.digest.written import written_digest
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, record

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHAT = (
    ("Ann", "Which database shall we use for the orders?"),
    ("Bob", "Let's go with Postgres. I will set it up on Friday."),
    ("Ann", "Agreed, Postgres it is."),
)


def convert(target: Path) -> Path:
    import gguf

    def fetched(name: str) -> bytes:
        return Path(hf_hub_download(REPOSITORY, name)).read_bytes()

    config, tokenizer = (json.loads(fetched(name)) for name in ("config.json", "tokenizer.json"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    kinds = (gguf.TokenType.NORMAL, gguf.TokenType.CONTROL)
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([kinds[number in special] for number in range(len(vocabulary))])
    writer.add_token_merges([one if isinstance(one, str) else " ".join(one) for one in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(fetched("tokenizer_config.json"))["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in deserialize(fetched("model.safetensors")):
        widened = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16  # from bf16
        weights = widened.view(np.float32).reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves each head's halves.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        own_name = names.get_name(name, try_suffixes=(".weight",))
        writer.add_tensor(own_name, weights.astype(np.float16) if weights.ndim > 1 else weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target


@contextmanager
def serving(model: Path, threads: int) -> Iterator[str]:
    """The address of a server on loopback, once it is ready."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = (
        f"--host 127.0.0.1 --port {port} -c 8192 -np 1 -t {threads} --seed 1 --no-warmup -lv 1"
    )
    with subprocess.Popen(["llama-server", "-m", model, *options.split()]) as server:
        try:
            while server.poll() is None:
                with suppress(httpx2.TransportError):
                    if httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(1)
            else:
                sys.exit("llama-server did not start")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.llama", description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch, "workspace"))
        workspace.change_settings({"engine": "rules"})
        analyse(workspace, [record(f"m{n}", n, said, who) for n, (who, said) in enumerate(CHAT)])
        model = arguments.model or convert(Path(scratch, "smollm2.gguf"))
        with serving(model, arguments.threads) as address:
            writer = {"provider": "openai", "base_url": address, "model": model.stem}
            short = {"thinking_tokens": 0, "retries": 0}
            workspace.change_settings(
                {"writer": writer | {"timeout_seconds": 1800}, "claude": short}
            )
            digest = written_digest(workspace, build_digest(workspace, lines=2))
        log = "".join(path.read_text(encoding="utf-8") for path in workspace.logs.iterdir())
    print(log, as_text(digest), sep="\n")
    if "(0 in," in log:
        sys.exit("the server gave no completion")


if __name__ == "__main__":
    main()
