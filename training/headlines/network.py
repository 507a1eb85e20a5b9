"""The head for titles in PyTorch. Its tensors have the names that `models/headlines.py` reads."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stack_pipeline.models.headlines import DILATIONS, LONGEST, SHAPES
from stack_pipeline.models.transformer import WIDTH

_HIDDEN, _PAIR = 128, 16


class HeadlineNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.input, self.whole = nn.Linear(WIDTH + SHAPES, _HIDDEN), nn.Linear(_HIDDEN, _HIDDEN)
        self.layers = nn.ModuleList(nn.Linear(_HIDDEN, 3 * _HIDDEN) for _ in DILATIONS)
        self.roles, self.none = nn.Linear(_HIDDEN, 3), nn.Linear(_HIDDEN, 1)
        self.opens, self.closes = nn.Linear(_HIDDEN, _PAIR), nn.Linear(_HIDDEN, _PAIR)
        self.lengths = nn.Parameter(torch.zeros(LONGEST))
        self.dropout = nn.Dropout(0.3)

    def forward(self, words: Tensor, is_word: Tensor, allowed: Tensor) -> Tensor:
        """Return each message's log chances: of each span, flattened, and last of having none."""

        def pooled(x: Tensor) -> Tensor:
            return x.masked_fill(~is_word[..., None], -torch.inf).max(1).values

        x = self.input(self.dropout(words))
        x = (x + self.whole(pooled(x))[:, None]).relu()
        size = x.shape[1]
        for layer, step in zip(self.layers, DILATIONS, strict=True):
            before, own, after = (layer(self.dropout(x)) * is_word[..., None]).chunk(3, -1)
            before = functional.pad(before, (0, 0, step, 0))[:, :size]
            x = x + (own + before + functional.pad(after, (0, 0, 0, step))[:, step:]).relu()
        x = self.dropout(x)
        start, end, inside = self.roles(x).unbind(-1)
        through = inside.cumsum(1)
        last = (torch.arange(size)[:, None] + torch.arange(LONGEST)).clamp(max=size - 1)
        pairs = (self.opens(x) @ self.closes(x).transpose(1, 2)).gather(2, last.expand_as(allowed))
        scores = (start - through + inside)[..., None] + (end + through)[:, last] + pairs
        scores = (scores + self.lengths).masked_fill(~allowed, -1e4)
        return torch.cat([scores.flatten(1), self.none(pooled(x))], 1).log_softmax(1)
