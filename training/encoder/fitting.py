"""Fits the teacher and the context network together on the labelled messages."""

import logging
from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stack_pipeline.analysis.points.features import FEATURES
from stack_pipeline.models.encoder import LABELS, POINT_WIDTH
from training.encoder.network import ContextNetwork, MessageNetwork
from training.encoder.topics import Example, Labelled, Topic, pieces, regrouped

_EPOCHS = 3
_FROZEN_LAYERS = 2
_EXAMPLES_A_STEP = 48
_ENCODER_RATE, _HEAD_RATE = 1.6e-4, 1.5e-3
_WARM_UP = 0.06
_PLAIN_KEPT = 0.4  # in an epoch, of the pieces with no rare label
_RARE = [LABELS.index(label) for label in ("decision", "action", "essential")]
_LABEL_WEIGHTS = torch.tensor(
    [{"decision": 2.5, "action": 1.5, "reverses": 2.5}.get(name, 1.0) for name in LABELS]
)
_ENGLISH = FEATURES.index("english")

Batch = list[Example]


def fit(
    message: MessageNetwork,
    context: ContextNetwork,
    corpus: Sequence[Topic],
    teams: Sequence[Topic],
    random: Random,
) -> None:
    """Train both in place."""
    message.layers[:_FROZEN_LAYERS].requires_grad_(False)
    epochs = [_batches(corpus, teams, random) for _ in range(_EPOCHS)]
    heads = [
        *message.point_head.parameters(),
        *message.token_head.parameters(),
        *context.parameters(),
    ]
    tuned = [weight for weight in message.layers.parameters() if weight.requires_grad]
    groups = [{"params": tuned, "lr": _ENCODER_RATE}, {"params": heads, "lr": _HEAD_RATE}]
    optimiser = torch.optim.AdamW(groups, fused=True)
    steps = sum(map(len, epochs))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
    )
    for number, batches in enumerate(epochs, start=1):
        message.train(), context.train()
        for step, batch in enumerate(batches):
            loss = _loss(message, context, batch)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(tuned + heads, 2.0)
            optimiser.step()
            schedule.step()
            if step % 50 == 0:
                logging.info(
                    "epoch %d, step %d of %d: %.2f", number, step, len(batches), loss.item()
                )


def _batches(corpus: Sequence[Topic], teams: Sequence[Topic], random: Random) -> list[Batch]:
    chosen = [
        piece
        for topic in regrouped(corpus, random, share=0.12)
        for piece in pieces(topic)
        if any(e.window[0].targets[at] == 1 for e in piece for at in _RARE)
        or random.random() < _PLAIN_KEPT
    ]
    chosen += [piece for topic in regrouped(teams, random, share=0.25) for piece in pieces(topic)]
    # Decisions are the rarest and matter most, so each is seen once more, with its neighbours.
    chosen += [
        piece[max(at - 1, 0) : at + 2]
        for piece in list(chosen)
        for at, example in enumerate(piece)
        if example.window[0].targets[LABELS.index("decision")] and len(piece) > 3
    ]
    random.shuffle(chosen)
    batches: list[Batch] = [[]]
    for piece in chosen:
        if len(batches[-1]) >= _EXAMPLES_A_STEP:
            batches.append([])
        batches[-1] += piece
    return batches


def _loss(message: MessageNetwork, context: ContextNetwork, batch: Batch) -> Tensor:
    read = {id(one): one for e in batch for one in e.window if one and one.is_english}
    lengths = [len(one.tokens.ids) for one in read.values()]
    vectors, loss = torch.zeros(1, POINT_WIDTH), torch.zeros(())
    if read:
        encoded, _, scores = message([one.tokens.ids for one in read.values()])
        vectors = torch.cat([vectors, encoded])
        for one, own in zip(read.values(), scores.split(lengths), strict=True):
            loss = loss + 0.7 * _quote_loss(one, own[:, 0]) + 0.15 * _title_loss(one, own[:, 1])
    row = {key: at for at, key in enumerate(read, start=1)}
    windows = vectors[torch.tensor([[row.get(id(one), 0) for one in e.window] for e in batch])]
    features = torch.from_numpy(np.stack([example.features for example in batch]))
    targets = torch.tensor([example.window[0].targets for example in batch])
    loss = loss + _label_loss(context(windows, features), targets)
    # The same messages once more as if in another language, where only their places can be read.
    blind = features.index_fill(1, torch.tensor(_ENGLISH), 0)
    loss = loss + 0.25 * _label_loss(context(torch.zeros_like(windows), blind), targets)
    return loss / _EXAMPLES_A_STEP


def _label_loss(logits: Tensor, targets: Tensor) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(
        logits, targets.nan_to_num(), reduction="none"
    )
    return (losses * _LABEL_WEIGHTS * ~targets.isnan()).sum()


def _title_loss(one: Labelled, scores: Tensor) -> Tensor | float:
    if not one.in_title:
        return 0.0
    targets = torch.tensor(list(one.in_title.values()), dtype=torch.float)
    return functional.binary_cross_entropy_with_logits(
        scores[list(one.in_title)], targets, reduction="sum"
    )


def _quote_loss(one: Labelled, scores: Tensor) -> Tensor | float:
    if one.quote < 0:
        return 0.0
    owners = torch.tensor(one.tokens.sentences[1:-1])
    counts = torch.bincount(owners)
    means = torch.zeros(len(counts)).index_add(0, owners, scores[1:-1]) / counts.clamp(min=1)
    return -functional.log_softmax(means, 0)[one.quote]
