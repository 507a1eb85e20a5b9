"""Writes the encoder's files: a shortened vocabulary, and the two networks as ONNX."""

import json
import tempfile
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from stack_pipeline.analysis.points.inputs import FEATURES
from stack_pipeline.models.encoder import WIDTH
from training.points.layers import write_layers
from training.points.network import ContextNetwork, MessageNetwork
from training.points.topics import LABELS

_WORDS_KEPT = 13_500  # with the pieces of words, which spell the rest, the table is under 8 MB


def write_vocabulary(pretrained: Path, folder: Path) -> list[int]:
    """Keep the commonest English tokens of a tokenizer, and return their old ids."""
    tokenizer = json.loads(pretrained.read_bytes())
    ids = tokenizer["model"]["vocab"]
    usable = [t for t in sorted(ids, key=ids.get) if t.isascii() and not t.startswith("[unused")]
    whole = [token for token in usable if not token.startswith("##")]
    kept = whole[:_WORDS_KEPT] + [token for token in usable if token.startswith("##")]
    renumbered = tokenizer["model"]["vocab"] = {token: at for at, token in enumerate(kept)}
    for added in tokenizer["added_tokens"]:
        added["id"] = renumbered[added["content"]]
    for token, special in tokenizer["post_processor"]["special_tokens"].items():
        special["ids"] = [renumbered[token]]
    tokenizer["padding"] = tokenizer["truncation"] = None
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer, separators=(",", ":")) + "\n")
    return [ids[token] for token in kept]


class _Chances(nn.Module):
    def __init__(self, context: ContextNetwork) -> None:
        super().__init__()
        self.context = context

    def forward(self, vectors: Tensor, features: Tensor) -> Tensor:
        return self.context(vectors, features).sigmoid()


def write_networks(message: MessageNetwork, context: ContextNetwork, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        exact, small = Path(scratch) / "exact.onnx", Path(scratch) / "small.onnx"
        _export(message, {"ids": torch.arange(9)}, exact)
        # Seven bits, as eight overflow on CPUs that have AVX2 and no VNNI.
        quantize_dynamic(
            exact,
            small,
            op_types_to_quantize=["MatMul", "Gather"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
        write_layers(small, folder)
    inputs = {"vectors": torch.zeros(2, 4, WIDTH), "features": torch.zeros(2, len(FEATURES))}
    _export(_Chances(context).eval(), inputs, path := folder / "context.onnx")
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"labels": " ".join(LABELS), "features": " ".join(FEATURES)})
    onnx.save(model, path)


def _export(network: nn.Module, inputs: dict[str, Tensor], path: Path) -> None:
    torch.onnx.export(
        network,
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        dynamic_axes={name: {0: "rows"} for name in inputs},
        opset_version=20,
        dynamo=False,
    )
