"""A BERT layer in PyTorch, whose tensors have the names of `models/transformer.py`."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_HEADS = 12


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv, self.attention_output = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.intermediate, self.output = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.attention_norm = nn.LayerNorm(width, 1e-12)
        self.output_norm = nn.LayerNorm(width, 1e-12)

    def forward(self, x: Tensor, is_token: Tensor) -> Tensor:
        """`x` holds the messages' tokens end to end, so that only attention works on padding."""
        by_head = padded(self.qkv(x), is_token).unflatten(-1, (3, _HEADS, -1))
        query, key, value = by_head.permute(2, 0, 3, 1, 4)
        # Written out, as PyTorch's own attention is slow to differentiate in bfloat16 on a CPU.
        scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
        attended = scores.masked_fill(~is_token[:, None, None], -torch.inf).softmax(-1) @ value
        attended = _unpadded(attended.transpose(1, 2).flatten(2), is_token)
        x = self.attention_norm(x + self.attention_output(attended))
        return self.output_norm(x + self.output(functional.gelu(self.intermediate(x))))


def as_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def padded(rows: Tensor, is_token: Tensor) -> Tensor:
    """From a row for each token to [message, position, column], with zeros after the ends."""
    empty = rows.new_zeros(is_token.numel(), rows.shape[1])
    return empty.index_copy(0, is_token.flatten().nonzero()[:, 0], rows).unflatten(
        0, is_token.shape
    )


def _unpadded(table: Tensor, is_token: Tensor) -> Tensor:
    return table.flatten(0, 1).index_select(0, is_token.flatten().nonzero()[:, 0])
