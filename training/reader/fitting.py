"""The reader's training loop."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from stack_pipeline.models.reader import Tokens
from training.reader.network import ReaderNetwork

_EXAMPLES_A_STEP = 16
_RATE, _VERDICT_RATE = 1.2e-3, 2e-4
_DOUBT = 0.03  # of each label, as some are wrong


class Example(NamedTuple):
    tokens: Tokens
    answers: bool


def fit(network: ReaderNetwork, examples: Sequence[Example], random: Random) -> None:
    """Take the network once through the examples."""
    shuffled = random.sample(examples, len(examples))
    starts = range(0, len(shuffled), _EXAMPLES_A_STEP)
    groups = [[one for one in network.layers.parameters() if one.requires_grad]]
    groups.append(list(network.verdict.parameters()))
    optimiser = torch.optim.AdamW([{"params": group} for group in groups], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [_RATE, _VERDICT_RATE], len(starts), pct_start=0.06, anneal_strategy="linear"
    )
    losses = []
    for step, start in enumerate(starts, 1):
        texts, answers = zip(*shuffled[start : start + _EXAMPLES_A_STEP], strict=True)
        wanted = torch.tensor(answers).float().clamp(_DOUBT, 1 - _DOUBT)
        loss = binary_cross_entropy_with_logits(network(texts), wanted)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 25 == 0:
            print(f"step {step} of {len(starts)}: loss {sum(losses[-25:]) / 25:.3f}", flush=True)
