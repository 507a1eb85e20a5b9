"""Fits a `Ranker` with PyTorch. The network here mirrors the numpy one that ships."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from stack_pipeline.analysis.networks.features import Floats
from stack_pipeline.analysis.networks.ranker import Ranker
from training.grouping.examples import BEST, RIGHT, Example

_PADDING = -1
_EXAMPLES_PER_STEP = 256


class Plan(NamedTuple):
    width: int
    epochs: int
    members: int = 1
    dropout: float = 0.1
    best_share: float = 0.5  # of the loss: for the best option, beside any right one
    decay: float = 0.05
    rate: float = 6e-3


class Network(nn.Module):
    def __init__(self, own: int, pair: int, plan: Plan) -> None:
        super().__init__()
        wide, narrow = plan.width, plan.width // 2
        self.own, self.pair = nn.Linear(own, wide), nn.Linear(pair, wide)
        self.own_to_pair = nn.Linear(wide, wide, bias=False)
        self.second, self.pooled = nn.Linear(wide, narrow, bias=False), nn.Linear(2 * wide, narrow)
        self.score = nn.Linear(narrow, 1, bias=False)
        self.none, self.none_score = nn.Linear(2 * wide, narrow), nn.Linear(narrow, 1, bias=False)
        self.drop = nn.Dropout(plan.dropout)

    def forward(self, own: Tensor, pairs: Tensor, offered: Tensor) -> Tensor:
        own = self.drop(self.own(own).relu())
        first = (self.pair(pairs) + self.own_to_pair(own)[:, None]).relu() * offered[..., None]
        pooled = self.drop(torch.cat([own, first.amax(dim=1)], dim=-1))
        scores = self.score((self.second(first) + self.pooled(pooled)[:, None]).relu())[..., 0]
        none = self.none_score(self.none(pooled).relu())
        return torch.cat([scores.masked_fill(~offered, -1e4), none], dim=-1).log_softmax(-1)

    def arrays(self) -> dict[str, Floats]:
        arrays = {}
        for name, layer in self.named_children():
            if isinstance(layer, nn.Linear):
                arrays[name] = layer.weight.detach().numpy().T.copy()
                if layer.bias is not None:
                    arrays[f"{name}_bias"] = layer.bias.detach().numpy()[None].copy()
        return arrays


def fit(examples: Sequence[Example], plan: Plan, seed: int) -> Ranker:
    torch.set_num_threads(1)
    sample = examples[:: max(1, len(examples) // 20_000)]
    scales = {
        "own": _scale(np.array([example.own for example in sample])),
        "pair": _scale(np.concatenate([example.pairs for example in sample])),
    }
    data = _tensors(examples, scales)
    members = [_fit_one(data, plan, 10 * seed + member).arrays() for member in range(plan.members)]
    for arrays in members:
        # So that the shipped network takes raw features.
        for name, (mean, spread) in scales.items():
            arrays[name] /= spread[:, None]
            arrays[f"{name}_bias"] -= mean @ arrays[name]
    weights = {name: np.array([arrays[name] for arrays in members]) for name in members[0]}
    return Ranker(weights, *examples[0].names)


def _scale(rows: Floats) -> tuple[Floats, Floats]:
    rows = rows.astype(np.float64)
    return rows.mean(axis=0).astype(np.float32), (rows.std(axis=0) + 0.05).astype(np.float32)


def _tensors(examples: Sequence[Example], scales: dict[str, tuple[Floats, Floats]]) -> list[Tensor]:
    options = max(len(example.marks) for example in examples)
    pairs = np.zeros((len(examples), options, examples[0].pairs.shape[1]), np.float16)
    marks = np.full((len(examples), options), _PADDING, np.int8)
    for row, example in enumerate(examples):
        pairs[row, : len(example.marks)] = example.pairs
        marks[row, : len(example.marks)] = example.marks
    tensors = []
    for name, raw in (("own", np.array([example.own for example in examples])), ("pair", pairs)):
        mean, spread = map(torch.from_numpy, scales[name])
        tensors.append(torch.from_numpy(raw))
        for part in tensors[-1].split(512):  # in place: these are gigabytes
            part.copy_((part - mean) / spread)
    return [*tensors, torch.from_numpy(marks)]


def _fit_one(data: Sequence[Tensor], plan: Plan, seed: int) -> Network:
    torch.manual_seed(seed)
    own, pairs, marks = data
    network = Network(own.shape[-1], pairs.shape[-1], plan)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=plan.decay, fused=True)
    steps = plan.epochs * -(-len(own) // _EXAMPLES_PER_STEP)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, plan.rate, total_steps=steps, pct_start=0.1, anneal_strategy="linear"
    )
    for _ in range(plan.epochs):
        losses = []
        for batch in torch.randperm(len(own)).split(_EXAMPLES_PER_STEP):
            features = (part.index_select(0, batch).float() for part in (own, pairs))
            logs = network(*features, marks[batch] != _PADDING)
            loss = _loss(logs, marks[batch], plan.best_share)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
    logging.info("%d examples, loss %.4f", len(own), np.mean(losses))
    return network


def _loss(logs: Tensor, marks: Tensor, best_share: float) -> Tensor:
    def missed(wanted: Tensor) -> Tensor:
        wanted = torch.cat([wanted, ~wanted.any(dim=1, keepdim=True)], dim=1)
        return -logs.masked_fill(~wanted, -1e4).logsumexp(dim=1).mean()

    right, best = marks >= RIGHT, marks == BEST
    best = torch.where(best.any(dim=1, keepdim=True), best, right)
    return best_share * missed(best) + (1 - best_share) * missed(right)
