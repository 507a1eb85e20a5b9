"""Cuts the message network into a file for each layer, which `models/layers.py` runs faster."""

from itertools import pairwise
from pathlib import Path

import onnx
from onnx.utils import Extractor

from stack_pipeline.models.embedding.transformer import WIDTH


def write_layers(whole: Path, folder: Path) -> None:
    model = onnx.load(whole)
    graph = model.graph
    norms = [node.output[0] for node in graph.node if node.op_type == "LayerNormalization"]
    cuts = norms[2:-1:2]  # The embeddings have one, and each layer two.
    graph.value_info.extend(
        onnx.helper.make_tensor_value_info(cut, onnx.TensorProto.FLOAT, ["rows", WIDTH])
        for cut in cuts
    )
    ends = [[graph.input[0].name], *([cut] for cut in cuts), [out.name for out in graph.output]]
    extractor = Extractor(model)
    for number, (inputs, outputs) in enumerate(pairwise(ends), 1):
        onnx.save(extractor.extract_model(inputs, outputs), folder / f"layer-{number}.onnx")
