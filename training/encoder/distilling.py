"""Teaches a shallow encoder to give, in one pass, what two deep ones give.

The teacher of points is MiniLM tuned on the labelled messages, and the teacher of meaning is MiniLM
as it is. Neither needs a label here, so a new head needs only a teacher that has it.
"""

import logging
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from stack_pipeline.analysis.points.features import FEATURES
from training.encoder.network import ContextNetwork, MessageNetwork, Outputs

STUDENT_LAYERS = (0, 2, 4)
_EPOCHS = 3
_TOKENS_PER_STEP = 1500
_RATE, _HEAD_RATE = 4e-4, 1e-3
_WARM_UP = 0.03
_LOSS_WEIGHTS = torch.tensor([1.0, 1.5, 0.05, 1.0])  # in the order of `_losses`
_ENGLISH = FEATURES.index("english")

Tokens = tuple[int, ...]


class Target(NamedTuple):
    sentence_vector: Tensor
    point_vector: Tensor | None = None  # Only chat has these two.
    token_scores: Tensor | None = None


@torch.no_grad()
def teach(
    points: MessageNetwork, meaning: MessageNetwork, chat: Sequence[Tokens], other: Sequence[Tokens]
) -> dict[Tokens, Target]:
    """What the two teachers give for each text."""
    points.eval(), meaning.eval()
    targets = {}
    for batch in _batches(sorted({*chat, *other}), Random(0)):
        vectors = meaning(batch).sentence_vectors
        targets |= {text: Target(vector) for text, vector in zip(batch, vectors, strict=True)}
    for batch in _batches(sorted(set(chat)), Random(0)):
        given = points(batch)
        scores = given.token_scores.split([len(text) for text in batch])
        for text, vector, own in zip(batch, given.point_vectors, scores, strict=True):
            targets[text] = Target(targets[text].sentence_vector, vector, own)
    return targets


def distil(
    student: MessageNetwork,
    context: ContextNetwork,
    texts: Sequence[Tokens],
    targets: dict[Tokens, Target],
    random: Random,
) -> Iterator[int]:
    """Train the student in place, and yield the number of each epoch as it ends."""
    student.eval()  # Dropout only slows the copying of a teacher.
    context.eval().requires_grad_(False)
    epochs = [_batches(texts, random) for _ in range(_EPOCHS)]
    heads = [weight for name, weight in student.named_parameters() if "_head" in name]
    groups = [{"params": student.layers.parameters()}, {"params": heads, "lr": _HEAD_RATE}]
    optimiser = torch.optim.AdamW(groups, _RATE, betas=(0.9, 0.98), fused=True)
    steps = sum(map(len, epochs))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
    )
    for number, batches in enumerate(epochs, start=1):
        totals = torch.zeros(4)
        for step, batch in enumerate(batches, start=1):
            losses = _losses(student(batch), batch, [targets[text] for text in batch], context)
            optimiser.zero_grad()
            (losses @ _LOSS_WEIGHTS).backward()
            torch.nn.utils.clip_grad_norm_(student.parameters(), 1.0, foreach=True)
            optimiser.step()
            schedule.step()
            totals += losses.detach()
            if step % 200 == 0:
                means = (totals / 200).numpy().round(4)
                logging.info("epoch %d, step %d of %d: %s", number, step, len(batches), means)
                totals.zero_()
        yield number


def _batches(texts: Sequence[Tokens], random: Random) -> list[list[Tokens]]:
    """In random order, each of texts of about one length, so that little is padded."""
    batches: list[list[Tokens]] = [[]]
    for text in sorted(texts, key=lambda text: len(text) * random.uniform(0.8, 1.2)):
        if sum(map(len, batches[-1])) >= _TOKENS_PER_STEP:
            batches.append([])
        batches[-1].append(text)
    random.shuffle(batches)
    return batches


def _losses(
    given: Outputs, batch: Sequence[Tokens], targets: Sequence[Target], context: ContextNetwork
) -> Tensor:
    """Of the sentence vectors, the point vectors, the tokens' scores and the labels' chances."""
    wanted = torch.stack([target.sentence_vector for target in targets])
    meaning = 1 - (given.sentence_vectors * wanted).sum(1).mean()
    chat = [target for target in targets if target.point_vector is not None]
    if not chat:
        return torch.stack([meaning, *torch.zeros(3)])
    is_chat = torch.tensor([target.point_vector is not None for target in targets])
    of_chat = is_chat.repeat_interleave(torch.tensor([len(text) for text in batch]))
    ours, theirs = given.point_vectors[is_chat], torch.stack([one.point_vector for one in chat])
    scores = torch.cat([target.token_scores for target in chat])
    return torch.stack(
        [
            meaning,
            functional.mse_loss(ours, theirs),
            functional.mse_loss(given.token_scores[of_chat], scores),
            _label_loss(ours, theirs, context),
        ]
    )


def _label_loss(ours: Tensor, theirs: Tensor, context: ContextNetwork) -> Tensor:
    """How far the labels' chances are from the teacher's, among the same made-up neighbours.

    Rare kinds, such as decisions, hardly count in the vectors' mean error.
    """
    neighbours = [theirs.roll(by, 0) for by in (1, 2, 3)]
    features = torch.zeros(len(ours), len(FEATURES)).index_fill(1, torch.tensor(_ENGLISH), 1)
    logits, wanted = (
        context(torch.stack([own, *neighbours], 1), features) for own in (ours, theirs)
    )
    divergence = functional.binary_cross_entropy_with_logits
    return 6 * (divergence(logits, wanted.sigmoid()) - divergence(wanted, wanted.sigmoid()))
