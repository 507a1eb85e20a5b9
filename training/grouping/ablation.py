"""Shows on the dev corpora what each family of features adds, and how true the confidences are."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.corpora import read_corpus, score
from benchmarks.encoding import MemoryEncodings
from stack_pipeline.analysis.networks.features import Choices, Features, Floats
from stack_pipeline.analysis.networks.ranker import Networks, Scorer, load_networks
from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.pipeline.groupers.local import load_extractor
from training.grouping.chats import Chat
from training.grouping.replay import Replay
from training.grouping.trainer import as_first_answered

_FAMILIES = ("people", "time", "cues", "words", "meaning", "rules")
_NETWORKS = ("pairs", "groups", "stacks")
_BANDS = (0, 0.5, 0.7, 0.9, 0.99, 1.01)


class Ablated:
    """A scorer that sees only the usual values of one family. It learns those with none hidden."""

    def __init__(self, scorer: Scorer) -> None:
        self.hidden = ""
        self._scorer = scorer
        self._sums: dict[str, Floats] = defaultdict(lambda: np.zeros(1))
        self._counts: dict[str, int] = defaultdict(int)

    def __call__(self, choices: Choices) -> Floats:
        own = self._shown("own", choices.own, slice(None))
        pairs = self._shown("pairs", choices.pairs, choices.offered)
        return self._scorer(replace(choices, own=own, pairs=pairs))

    def _shown(self, side: str, features: Features, real: object) -> Features:
        if not self.hidden:
            self._sums[side] = self._sums[side] + features.values[:, real].sum(axis=1)
            self._counts[side] += features.values[0][real].size
            return features
        hidden = [name.startswith(f"{self.hidden}.") for name in features.names]
        usual = np.float32(self._sums[side] / self._counts[side])
        return Features(features.names, np.where(hidden, usual, features.values.T).T)


def figures(folder: Path, corpus: str, field: str, measure: str) -> dict[str, float]:
    rows, networks = read_corpus(folder, corpus), load_networks()
    chat = Chat.of(rows)
    replay = Replay(chat.messages, load_extractor(EmbeddingSettings(), MemoryEncodings()))

    def figure(changed: Networks) -> float:
        replay.link(changed)
        replay.stack(changed)
        group_of: Mapping[int, str] = getattr(replay, field)
        return score(rows, {m.id: group_of[m.key] for m in chat.messages})[measure]

    scorers = {name: Ablated(getattr(networks, name)) for name in _NETWORKS}
    found = {"all features": figure(replace(networks, **scorers))}
    print(f"{corpus}, links by confidence:", "; ".join(calibration(chat, replay)))
    for family in _FAMILIES:
        for scorer in scorers.values():
            scorer.hidden = family
        found[f"without {family}"] = figure(replace(networks, **scorers))
    found["without the second pass"] = figure(replace(networks, groups=as_first_answered))
    return found


def calibration(chat: Chat, replay: Replay) -> Iterator[str]:
    """Of the links to a labelled parent: how many in each band stay within their true topic."""
    links = [k for k in replay.links.values() if k.key in chat.topic and k.parent in chat.topic]
    right = np.array([chat.topic[link.key] == chat.topic[link.parent] for link in links])
    bands = np.digitize([link.confidence for link in links], _BANDS) - 1
    for band in np.unique(bands):
        yield f"from {_BANDS[band]}: {right[bands == band].mean():.0%} of {sum(bands == band)}"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m training.grouping.ablation", description=__doc__
    )
    parser.add_argument("corpora", type=Path, help="the folder of the labelled corpora")
    folder = parser.parse_args().corpora
    units = figures(folder, "irc-ubuntu-dev", "unit_of", "one_to_one")
    stacks = figures(folder, "zulip-dev", "stack_of", "bcubed_f")
    print("| | IRC units, one-to-one | Zulip stacks, B³ F |\n| --- | --: | --: |")
    for name in units:
        print(f"| {name} | {units[name]} | {stacks[name]} |")


if __name__ == "__main__":
    main()
