"""The reader in PyTorch: the pretrained layers, frozen, each with low-rank changes beside it."""

from collections.abc import Sequence
from itertools import chain

import torch
from safetensors import safe_open
from torch import Tensor, nn

from stack_pipeline.models.files import ReaderFiles
from stack_pipeline.models.reader import LAYERS, Tokens, pretrained_weights
from stack_pipeline.models.transformer import BERT_TOKEN_TABLE
from training.layer import Layer, as_tensors, padded

_RANK = 8
_UNCHANGED_LAYERS = 5  # at the bottom; no gradient goes through them, which saves time
_FIRST_SLOPE = 0.25  # The pretrained margins run from about -20 to 20.


class _LowRank(nn.Module):
    def __init__(self, frozen: nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(_RANK, frozen.in_features) * frozen.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, _RANK))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.frozen(x), x @ self.down.T, self.up.T)


class ReaderNetwork(nn.Module):
    """Computes what `Reader.odds` does. The parameters that need gradients are the ones to ship."""

    def __init__(self, files: ReaderFiles) -> None:
        super().__init__()
        weights = as_tensors(pretrained_weights(files))
        self.tokens = safe_open(files.weights, "pt").get_tensor(f"roberta.{BERT_TOKEN_TABLE}")
        self.positions, width = weights.pop("positions"), self.tokens.shape[1]
        self.input_norm = nn.LayerNorm(width, 1e-12)
        self.layers = nn.ModuleList(Layer(width) for _ in range(LAYERS))
        self.span = nn.Linear(width, 2, bias=False)
        self.load_state_dict(weights)
        self.requires_grad_(False)
        for layer in self.layers[_UNCHANGED_LAYERS:]:
            for name in ("qkv", "attention_output", "intermediate", "output"):
                setattr(layer, name, _LowRank(getattr(layer, name)))
        self.verdict = nn.Linear(2 + width, 1)
        nn.init.zeros_(self.verdict.weight)
        nn.init.constant_(self.verdict.weight[0, :2], _FIRST_SLOPE)
        nn.init.ones_(self.verdict.bias)

    def forward(self, texts: Sequence[Tokens]) -> Tensor:
        lengths = torch.tensor([[len(text.ids)] for text in texts])
        places = torch.arange(int(lengths.max()))
        is_token = places < lengths
        ids = torch.tensor(list(chain.from_iterable(text.ids for text in texts)))
        x = self.input_norm(self.tokens[ids] + self.positions[is_token.nonzero()[:, 1]])
        for layer in self.layers:
            x = layer(x, is_token)
        states = padded(x, is_token)
        starts = torch.tensor([[text.message_start] for text in texts])
        is_outside = (places < starts) | (places >= lengths - 1)
        ends = self.span(states)
        margin = ends.masked_fill(is_outside[..., None], -torch.inf).logsumexp(1) - ends[:, 0]
        return self.verdict(torch.cat([margin, states[:, 0]], 1))[:, 0]
