"""Fits the encoder's head for titles to model-written headlines, and writes its file in place."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch
from safetensors.numpy import save_file
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from stack_pipeline.models.files import ENCODER_FILES
from training.headlines.examples import Example, examples
from training.headlines.network import HeadlineNetwork

_EPOCHS = 8
_EXAMPLES_A_STEP = 32
_RATE, _DECAY = 2e-3, 0.1


def fit(train: Sequence[Example], dev: Sequence[Example], random: Random) -> HeadlineNetwork:
    network = HeadlineNetwork()
    epochs = [_batches(train, random) for _ in range(_EPOCHS)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATE, sum(map(len, epochs)), pct_start=0.1
    )
    for number, batches in enumerate(epochs, start=1):
        network.train()
        for batch in batches:
            chances, right = _predict(network, batch)
            optimiser.zero_grad()
            # Each of a message's headlines is right, so their mean is taken.
            (-(chances * right).sum(1) / right.sum(1)).mean().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
            schedule.step()
        print(f"epoch {number}: on dev, {_exact(network, dev):.1%} are the very words", flush=True)
    return network


@torch.no_grad()
def _exact(network: HeadlineNetwork, dev: Sequence[Example]) -> float:
    """Return the share of the messages with a headline whose likeliest span is one."""
    chances, right = _predict(network.eval(), [one for one in dev if one.right.any()])
    return float(right.gather(1, chances[:, :-1].argmax(1, keepdim=True)).float().mean())


def _predict(network: HeadlineNetwork, batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """Return the network's log chances, and which of them are right."""
    words, allowed, right = (
        pad_sequence([torch.from_numpy(own) for own in part], batch_first=True)
        for part in zip(*batch, strict=True)
    )
    is_word = torch.arange(words.shape[1]) < torch.tensor([[len(one.words)] for one in batch])
    right = right.flatten(1)
    has_none = ~right.any(1, keepdim=True)
    return network(words.float(), is_word, allowed), torch.cat([right, has_none], 1)


def _batches(train: Sequence[Example], random: Random) -> list[list[Example]]:
    """Return batches in random order, each of about one length, so that little is padded."""
    ordered = sorted(train, key=lambda one: len(one.words) * random.uniform(0.8, 1.2))
    starts = range(0, len(ordered), _EXAMPLES_A_STEP)
    return [ordered[at : at + _EXAMPLES_A_STEP] for at in random.sample(starts, len(starts))]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.headlines", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of the labelled corpora")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.manual_seed(arguments.seed)
    torch.set_num_threads(1)
    train, dev = (examples(arguments.corpora, split) for split in ("train", "dev"))
    print(f"{len(train):,} examples, and {len(dev):,} on dev")
    weights = fit(train, dev, Random(arguments.seed)).state_dict()
    save_file({name: own.numpy() for name, own in weights.items()}, ENCODER_FILES.headlines)


if __name__ == "__main__":
    main()
