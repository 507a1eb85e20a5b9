"""The encoder's two networks in PyTorch."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from stack_pipeline.analysis.points.inputs import FEATURES
from stack_pipeline.models.encoder import WIDTH
from training.points.topics import LABELS

_HIDDEN, _HEADS, _LAYERS = 384, 12, 6
_FROZEN_LAYERS = 2
_POSITIONS = 128
_NEIGHBOUR_WIDTH = 32


class _Product(torch.autograd.Function):
    """A matrix product by numpy, whose BLAS is half again as fast as PyTorch's on AMD's CPUs."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        context.arrays = x.detach().numpy(), weight.detach().numpy()
        return torch.from_numpy(context.arrays[0] @ context.arrays[1].T)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        (x, weight), slope = context.arrays, gradient.contiguous().numpy()
        return torch.from_numpy(slope @ weight), torch.from_numpy(slope.T @ x)


class _Dense(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        if torch.jit.is_tracing():
            return x @ self.weight.T + self.bias
        return _Product.apply(x, self.weight) + self.bias


class _Layer(nn.Module):
    def __init__(self, weights: Mapping[str, Tensor], prefix: str) -> None:
        super().__init__()

        def loaded(module: nn.Module, *names: str) -> nn.Module:
            parts = ("weight", "bias")
            module.load_state_dict(
                {p: torch.cat([weights[f"{prefix}.{name}.{p}"] for name in names]) for p in parts}
            )
            return module

        roles = (f"attention.self.{role}" for role in ("query", "key", "value"))
        self.roles = loaded(_Dense(_HIDDEN, 3 * _HIDDEN), *roles)
        self.mix = loaded(_Dense(_HIDDEN, _HIDDEN), "attention.output.dense")
        self.first_norm = loaded(nn.LayerNorm(_HIDDEN, 1e-12), "attention.output.LayerNorm")
        self.widen = loaded(_Dense(_HIDDEN, 4 * _HIDDEN), "intermediate.dense")
        self.narrow = loaded(_Dense(4 * _HIDDEN, _HIDDEN), "output.dense")
        self.second_norm = loaded(nn.LayerNorm(_HIDDEN, 1e-12), "output.LayerNorm")

    def forward(self, x: Tensor, lengths: list[int] | None) -> Tensor:
        """`x` holds the messages' tokens end to end, so no work is spent on padding."""
        roles = self.roles(x)
        heard = torch.cat([_attend(own) for own in (roles.split(lengths) if lengths else [roles])])
        x = self.first_norm(x + self.mix(heard))
        return self.second_norm(x + self.narrow(functional.gelu(self.widen(x))))


def _attend(roles: Tensor) -> Tensor:
    by_head = roles.view(1, -1, 3, _HEADS, _HIDDEN // _HEADS).permute(2, 0, 3, 1, 4)
    heard = functional.scaled_dot_product_attention(*by_head.unbind())
    return heard.transpose(1, 2).reshape(-1, _HIDDEN)


class MessageNetwork(nn.Module):
    """MiniLM with the `kept` rows of its token table: tokens in, a vector and token scores out."""

    def __init__(self, weights: Mapping[str, Tensor], kept: list[int]) -> None:
        super().__init__()
        table, places, types = (
            weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        self.table = nn.Embedding.from_pretrained(table[kept])
        self.places = nn.Embedding.from_pretrained(places[:_POSITIONS] + types[0])
        self.norm = nn.LayerNorm(_HIDDEN, 1e-12).requires_grad_(False)
        self.norm.load_state_dict(
            {p: weights[f"embeddings.LayerNorm.{p}"] for p in ("weight", "bias")}
        )
        self.layers = nn.ModuleList(_Layer(weights, f"encoder.layer.{n}") for n in range(_LAYERS))
        self.layers[:_FROZEN_LAYERS].requires_grad_(False)
        self.pool = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * _HIDDEN, WIDTH), nn.Tanh())
        self.scores = nn.Linear(_HIDDEN, 2)  # a token's, as part of a quotation and of a title

    def forward(self, ids: Tensor, lengths: list[int] | None = None) -> tuple[Tensor, Tensor]:
        """Of one message, or of several with these `lengths`."""
        places = torch.cat([torch.arange(length) for length in lengths or [ids.size(0)]])
        x = self.norm(self.table(ids) + self.places(places))
        for layer in self.layers:
            x = layer(x, lengths)
        messages = x.split(lengths) if lengths else [x]
        # The maximum lets one telling sentence speak for a long message.
        pooled = torch.stack([torch.cat([own.mean(0), own.amax(0) / 2]) for own in messages])
        return self.pool(pooled), self.scores(x)


class ContextNetwork(nn.Module):
    """A message's vector, its three neighbours' and its features in; a logit a label out."""

    def __init__(self) -> None:
        super().__init__()
        self.neighbours = nn.Sequential(nn.Dropout(0.2), nn.Linear(WIDTH, _NEIGHBOUR_WIDTH))
        size = WIDTH + 3 * _NEIGHBOUR_WIDTH + len(FEATURES)
        self.deep = nn.Sequential(
            nn.Linear(size, 192), nn.GELU(), nn.Dropout(0.15), nn.Linear(192, len(LABELS))
        )
        self.direct = nn.Linear(WIDTH + len(FEATURES), len(LABELS))
        nn.init.constant_(self.direct.bias, -2.5)  # every label is rare

    def forward(self, vectors: Tensor, features: Tensor) -> Tensor:
        own = torch.cat([vectors[:, 0], features], 1)
        around = self.neighbours(vectors[:, 1:]).flatten(1)
        return self.direct(own) + self.deep(torch.cat([own, around], 1))
