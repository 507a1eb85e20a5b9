"""The encoder's two networks in PyTorch. Their tensors have the product's names."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.numpy import load_file
from torch import Tensor, nn
from torch.nn import functional

from stack_pipeline.analysis.points.features import FEATURES
from stack_pipeline.models.encoder import LABELS, POINT_WIDTH, TOKEN_SCORES
from stack_pipeline.models.transformer import BERT_TOKEN_TABLE, POSITIONS, WIDTH, from_bert
from training.layer import Layer, as_tensors, padded

_NEIGHBOUR_WIDTH = 32


class Outputs(NamedTuple):
    point_vectors: Tensor  # a row for each message
    sentence_vectors: Tensor  # likewise, of length 1
    token_scores: Tensor  # a row of `TOKEN_SCORES` for each token of each message in turn


class MessageNetwork(nn.Module):
    """Some of MiniLM's layers over its frozen token table, with a head for each output."""

    def __init__(self, pretrained: Path, layers: Sequence[int] = range(6)) -> None:
        super().__init__()
        bert = load_file(pretrained)
        self.register_buffer("tokens", torch.from_numpy(bert[BERT_TOKEN_TABLE]), persistent=False)
        self.register_buffer("positions", torch.zeros(POSITIONS, WIDTH))
        self.input_norm = nn.LayerNorm(WIDTH, 1e-12).requires_grad_(False)
        self.layers = nn.ModuleList(Layer(WIDTH) for _ in layers)
        self.dropout = nn.Dropout(0.1)
        self.point_head = nn.Linear(2 * WIDTH, POINT_WIDTH)
        self.sentence_head = nn.Linear(WIDTH, WIDTH)
        self.token_head = nn.Linear(WIDTH, len(TOKEN_SCORES))
        nn.init.eye_(self.sentence_head.weight)
        nn.init.zeros_(self.sentence_head.bias)
        self.load_state_dict(as_tensors(from_bert(bert.__getitem__, layers)), strict=False)

    def forward(self, messages: Sequence[Sequence[int]]) -> Outputs:
        """`messages` holds each one's tokens."""
        lengths = torch.tensor([len(tokens) for tokens in messages])
        is_token = torch.arange(int(lengths.max())) < lengths[:, None]
        tokens = torch.tensor(list(chain.from_iterable(messages)))
        x = self.input_norm(self.tokens[tokens] + self.positions[is_token.nonzero()[:, 1]])
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            for layer in self.layers:
                x = layer(x, is_token)
        table = padded(x := x.float(), is_token)
        mean = table.sum(1) / lengths[:, None]
        # The maximum lets one important sentence speak for a long message.
        maximum = table.masked_fill(~is_token[..., None], -torch.inf).max(1).values
        return Outputs(
            self.point_head(self.dropout(torch.cat([mean, maximum / 2], 1))).tanh(),
            functional.normalize(self.sentence_head(mean)),
            self.token_head(x),
        )


class ContextNetwork(nn.Module):
    """A message's point vector, its three neighbours' and its features in; a logit a label out."""

    def __init__(self) -> None:
        super().__init__()
        self.neighbours = nn.Linear(POINT_WIDTH, _NEIGHBOUR_WIDTH)
        self.hidden = nn.Linear(POINT_WIDTH + len(FEATURES) + 3 * _NEIGHBOUR_WIDTH, 192)
        self.output = nn.Linear(192, len(LABELS))
        self.direct = nn.Linear(POINT_WIDTH + len(FEATURES), len(LABELS))
        nn.init.constant_(self.direct.bias, -2.5)  # Every label is rare.

    def forward(self, vectors: Tensor, features: Tensor) -> Tensor:
        own = torch.cat([vectors[:, 0], features], 1)
        around = self.neighbours(functional.dropout(vectors[:, 1:], 0.2, self.training)).flatten(1)
        hidden = functional.gelu(self.hidden(torch.cat([own, around], 1)), approximate="tanh")
        return self.direct(own) + self.output(functional.dropout(hidden, 0.15, self.training))
