"""Writes the encoder's files, as `models/encoder.py` reads them."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from stack_pipeline.analysis.points.features import FEATURES
from stack_pipeline.models.files import EncoderFiles
from stack_pipeline.models.transformer import quantise
from training.encoder.network import ContextNetwork, MessageNetwork


def write_encoder(
    message: MessageNetwork, context: ContextNetwork, tokenizer: Path, files: EncoderFiles
) -> None:
    """Write both networks in 8 bits, with the pretrained model's tokenizer and token table."""
    settings = json.loads(tokenizer.read_bytes()) | {"padding": None, "truncation": None}
    files.tokenizer.write_text(json.dumps(settings, separators=(",", ":")) + "\n")
    table = message.tokens.numpy()
    scales = np.abs(table).max(axis=1, keepdims=True) / np.float32(127)
    save_file({"rows": np.rint(table / scales).astype(np.int8), "scales": scales}, files.tokens)
    tensors = message.state_dict() | context.state_dict(prefix="context.")
    weights = quantise({name: own.numpy() for name, own in tensors.items()})
    save_file(weights, files.weights, {"features": " ".join(FEATURES)})
