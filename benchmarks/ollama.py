"""The writer against a real Ollama: `python -m benchmarks.ollama [--model FILE.gguf]`.

It needs `ollama` on the PATH, and starts a server of its own on loopback. With no model, it
converts a SmolLM2, which needs the package `gguf`. So small a model shows that the wire works and
what the check does with a weak model's text, and nothing about quality.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize

from benchmarks.process import STACKS

REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
CHAT = (
    ("Ann", "Which database shall we use for the orders?"),
    ("Bob", "Let's go with Postgres. I will set it up on Friday."),
    ("Ann", "Agreed, Postgres it is."),
)


def convert(repository: str, target: Path) -> Path:
    import gguf

    def fetched(name: str) -> bytes:
        return Path(hf_hub_download(repository, name)).read_bytes()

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
def serving(model: Path, folder: Path, context: int) -> Iterator[str]:
    """The address of an Ollama on loopback that has the model, under the name `small`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    environment = os.environ | {
        "HOME": str(folder),
        "OLLAMA_HOST": host,
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_CONTEXT_LENGTH": str(context),
        "OLLAMA_NO_CLOUD": "1",
    }
    quiet = {"env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    (recipe := folder / "Modelfile").write_text(f"FROM {model.resolve()}\n")
    with subprocess.Popen(["ollama", "serve"], **quiet) as server:
        try:
            while server.poll() is None:
                with suppress(httpx2.TransportError):
                    if httpx2.get(f"http://{host}/api/version", trust_env=False).is_success:
                        break
                time.sleep(1)
            subprocess.run(["ollama", "create", "small", "-f", recipe], check=True, **quiet)
            yield f"http://{host}"
        finally:
            server.terminate()


def write_chat(path: Path) -> Path:
    start = datetime.now(UTC) - timedelta(days=1)
    rows = (
        {"id": f"m{n}", "created_at": str(start + timedelta(seconds=n)), "author": who}
        | {"content": said, "conversation_name": "general"}
        for n, (who, said) in enumerate(CHAT)
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ollama", description=__doc__)
    parser.add_argument("--model", type=Path, help="a GGUF file")
    parser.add_argument("--repository", default=REPOSITORY, help="the SmolLM2 to convert")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model = arguments.model or convert(arguments.repository, folder / "small.gguf")

        def stacks(*words: object, status: int = 0) -> None:
            print("\n$ stacks", *words, flush=True)
            command = [STACKS, *map(str, words), "--workspace", folder / "workspace"]
            if subprocess.run(command, stdin=subprocess.DEVNULL, check=False).returncode != status:
                sys.exit(f"that should have ended with status {status}")

        with serving(model, folder, context=4096) as address:
            stacks("writer", "openai", "--url", address, "--yes", status=1)  # It lacks /v1.
            stacks("writer", "ollama", "--url", address, "--yes", status=2)  # too small a context
        with serving(model, folder, context=8192) as address:
            stacks("writer", "ollama", "--url", address, "--yes")
            stacks("run", write_chat(folder / "chat.jsonl"))
            stacks("decisions")
        logs = (folder / "workspace" / "logs").iterdir()
        log = "".join(path.read_text(encoding="utf-8") for path in logs)
    print("", *re.findall(r"^=== .*|(?<=^--- reply\n).*", log, re.MULTILINE), sep="\n")
    if "(0 in," in log:
        sys.exit("the server gave no completion to a request")


if __name__ == "__main__":
    main()
