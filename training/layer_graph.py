"""Writes the graph of one BERT layer of each width, without weights, for `models/transformer.py`.

python -m training.layer_graph
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from stack_pipeline.models.transformer import LAYER_GRAPHS

_HEADS = 12


class _Graph:
    """Each method adds an operator, and returns the name of its result."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[TensorProto] = []

    def apply(self, operator: str, *inputs: str, **attributes: object) -> str:
        result = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [result], **attributes))
        return result

    def weight(self, name: str, *shape: int, kind: int = TensorProto.FLOAT) -> str:
        """A tensor that is supplied on loading."""
        tensor = TensorProto(name=name, data_type=kind, dims=shape)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="supplied")
        self.tensors.append(tensor)
        return name

    def reshaped(self, x: str, *shape: int) -> str:
        self.tensors.append(numpy_helper.from_array(np.array(shape), f"{x}.shape"))
        return self.apply("Reshape", x, f"{x}.shape")

    def dense(self, x: str, name: str, rows: int, columns: int) -> str:
        matrix = self.weight(f"{name}.weight", rows, columns, kind=TensorProto.INT8)
        scale, bias = (self.weight(f"{name}.{part}", columns) for part in ("scale", "bias"))
        inputs = x, matrix, scale, "", bias
        return self.apply("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")

    def norm(self, x: str, added: str, name: str) -> str:
        scale, shift = (self.weight(f"{name}.{p}", self.width) for p in ("weight", "bias"))
        total = self.apply("Add", x, added)
        return self.apply("LayerNormalization", total, scale, shift, epsilon=1e-12)

    def attention(self, x: str) -> str:
        roles = ("query", "key", "value")
        projected = self.dense(x, "qkv", self.width, 3 * self.width)
        self.nodes.append(helper.make_node("Split", [projected], roles, axis=1, num_outputs=3))

        def by_head(role: str, *order: int) -> str:
            return self.apply("Transpose", self.reshaped(role, 0, _HEADS, -1), perm=order)

        scores = self.apply(
            "FusedMatMul",
            by_head("query", 1, 0, 2),
            by_head("key", 1, 2, 0),
            alpha=(self.width // _HEADS) ** -0.5,
            domain="com.microsoft",
        )
        attended = self.apply("MatMul", self.apply("Softmax", scores), by_head("value", 1, 0, 2))
        return self.reshaped(self.apply("Transpose", attended, perm=(1, 0, 2)), 0, -1)


def layer(width: int) -> onnx.ModelProto:
    """A row for each token of one text, in and out. Weights are named as `from_bert` does."""
    graph = _Graph(width)
    attended = graph.dense(graph.attention("tokens"), "attention_output", width, width)
    x = graph.norm("tokens", attended, "attention_norm")
    wide = graph.apply("Gelu", graph.dense(x, "intermediate", width, 4 * width))
    result = graph.norm(x, graph.dense(wide, "output", 4 * width, width), "output_norm")
    given, returned = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["length", width])]
        for name in ("tokens", result)
    )
    return helper.make_model(
        helper.make_graph(graph.nodes, "layer", given, returned, graph.tensors),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )


if __name__ == "__main__":
    for width, file in LAYER_GRAPHS.items():
        file.write_bytes(layer(width).SerializeToString())
