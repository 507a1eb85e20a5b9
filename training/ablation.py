"""Shows on the dev corpora what each family of signals adds, and how true the confidences are."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.corpora import read_corpus, score
from stack_pipeline.analysis.networks.network import (
    Floats,
    Judge,
    Model,
    Question,
    Signals,
    load_model,
)
from stack_pipeline.analysis.networks.traits import Reader
from stack_pipeline.core.settings.grouping import EmbeddingSettings
from stack_pipeline.models.embedding import load_embedder
from training.chats import Chat
from training.course import as_first_answered
from training.replay import Replay

_FAMILIES = ("people", "time", "cues", "words", "meaning")
_NETWORKS = ("pairs", "groups", "stacks")
_BANDS = (0, 0.5, 0.7, 0.9, 0.99, 1.01)


class Blindfold:
    """A judge that sees only the usual values of one family. It learns those with none hidden."""

    def __init__(self, judge: Judge) -> None:
        self.hidden = ""
        self._judge = judge
        self._sums: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(1))
        self._counts: dict[tuple[str, str], int] = defaultdict(int)

    def __call__(self, question: Question) -> Floats:
        own = dict(self._shown("own", question.own, slice(None)))
        pairs = dict(self._shown("pairs", question.pairs, question.offered))
        return self._judge(question._replace(own=own, pairs=pairs))

    def _shown(self, side: str, signals: Signals, real: object) -> Iterator[tuple[str, Floats]]:
        for family, rows in signals.items():
            values, name = np.asarray(rows, np.float32), (side, family)
            if not self.hidden:
                self._sums[name] = self._sums[name] + values[:, real].sum(axis=1)
                self._counts[name] += values[0][real].size
            elif family.startswith(self.hidden):
                values = (np.ones_like(values.T) * self._sums[name] / self._counts[name]).T
            yield family, values


def figures(folder: Path, corpus: str, field: str, measure: str) -> dict[str, float]:
    rows, model = read_corpus(folder, corpus), load_model()
    chat = Chat.of(rows)
    replay = Replay(chat.messages, Reader(load_embedder(EmbeddingSettings()), model.manner))

    def figure(changed: Model) -> float:
        replay.link(changed)
        replay.stack(changed)
        group_of: Mapping[int, str] = getattr(replay, field)
        return score(rows, {m.id: group_of[m.key] for m in chat.messages})[measure]

    judges = {name: Blindfold(getattr(model, name)) for name in _NETWORKS}
    found = {"all signals": figure(replace(model, **judges))}
    print(f"{corpus}, links by confidence:", "; ".join(calibration(chat, replay)))
    for family in _FAMILIES:
        for judge in judges.values():
            judge.hidden = family
        found[f"without {family}"] = figure(replace(model, **judges))
    found["without the second pass"] = figure(replace(model, groups=as_first_answered))
    return found


def calibration(chat: Chat, replay: Replay) -> Iterator[str]:
    """Of the links to a labelled parent: how many in each band stay within their true topic."""
    links = [k for k in replay.links.values() if k.key in chat.topic and k.parent in chat.topic]
    right = np.array([chat.topic[link.key] == chat.topic[link.parent] for link in links])
    bands = np.digitize([link.confidence for link in links], _BANDS) - 1
    for band in np.unique(bands):
        yield f"from {_BANDS[band]}: {right[bands == band].mean():.0%} of {sum(bands == band)}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.ablation", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of the labelled corpora")
    folder = parser.parse_args().corpora
    units = figures(folder, "irc-ubuntu-dev", "unit_of", "one_to_one")
    stacks = figures(folder, "zulip-dev", "stack_of", "bcubed_f")
    print("| | IRC units, one-to-one | Zulip stacks, B³ F |\n| --- | --: | --: |")
    for name in units:
        print(f"| {name} | {units[name]} | {stacks[name]} |")


if __name__ == "__main__":
    main()
