"""The order of training. Each network learns from what the ones before it really answer."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.encoding import MemoryEncodings
from stack_pipeline.analysis.networks.features import Choices, Floats
from stack_pipeline.analysis.networks.ranker import (
    RANKERS,
    Networks,
)
from stack_pipeline.analysis.networks.text_features import PHRASES, ROLES, FeatureExtractor
from stack_pipeline.core.settings import Settings
from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.embedder import load_embedder
from stack_pipeline.models.files import RELEASES
from training.grouping.chats import Chat
from training.grouping.examples import Example, Recorder, episode_marker, link_marker, stack_marker
from training.grouping.filters import vector_filter
from training.grouping.fitting import Plan, fit
from training.grouping.replay import Replay
from training.grouping.roles import role_tables

PLANS = {
    "pairs": Plan(width=96, epochs=4, best_share=0.45),
    "groups": Plan(width=80, epochs=5, members=2, best_share=0.25),
    "stacks": Plan(width=64, epochs=7, members=6, dropout=0.25, best_share=0.1, decay=0.5),
    "episodes": Plan(width=32, epochs=2, members=2, decay=0.2),
}


class Trainer:
    def __init__(self, chats: Sequence[Chat], seed: int) -> None:
        """Fits the role table and the filters, which are quick and which every network reads."""
        self._seed = seed
        settings = {name: Settings(embedding=EmbeddingSettings(model=name)) for name in RELEASES}
        encodings = {name: MemoryEncodings(own) for name, own in settings.items()}
        filters = {name: vector_filter(chats, own) for name, own in encodings.items()}

        def extractor(role_table: Floats) -> FeatureExtractor:
            embedder, encode = load_embedder(EmbeddingSettings()), encodings["english"]
            return FeatureExtractor(embedder, encode, role_table, filters["english"], 200_000)

        unvaried = [chat for chat in chats if chat.kind in ("irc", "zulip", "team")]
        tables = role_tables(unvaried, extractor(np.zeros((PHRASES, len(ROLES)), np.float32)))
        extractors = [extractor(table) for table in tables]
        logging.info("encoding %d messages", sum(len(chat.messages) for chat in chats))
        for chat in chats:
            encodings["english"](chat.messages)
        self.replays = [(chat, Replay(chat.messages, extractors[chat.fold])) for chat in chats]
        self.networks = Networks(np.mean(tables, axis=0), filters, *[_never] * len(RANKERS))

    def train(self) -> Networks:
        self.learn("pairs", self.pair_examples())
        self.learn("groups", self.group_examples())
        self.link()
        # From the true stacks alone. Learning from its own as well scores lower.
        self.learn("stacks", self.stack_examples())
        for _, replay in self.replays:
            replay.stack(self.networks)
        self.learn("episodes", self.episode_examples())
        return self.networks

    def learn(self, name: str, examples: Iterable[Example]) -> None:
        logging.info("learning %s", name)
        ranker = fit(list(examples), PLANS[name], self._seed)
        self.networks = replace(self.networks, **{name: ranker})

    def pair_examples(self) -> Iterator[Example]:
        for chat, replay in self.replays:
            recorder = Recorder(link_marker(chat))
            replay.link(replace(self.networks, pairs=recorder))
            yield from recorder.examples.values()

    def group_examples(self) -> Iterator[Example]:
        for chat, replay in self.replays:
            recorder = Recorder(link_marker(chat), as_first_answered)
            replay.link(replace(self.networks, groups=recorder))
            yield from recorder.examples.values()

    def link(self) -> None:
        for _, replay in self.replays:
            replay.link(self.networks)

    def stack_examples(self) -> Iterator[Example]:
        for chat, replay in self.replays:
            recorder = Recorder(stack_marker(chat, replay))
            replay.stack(replace(self.networks, stacks=recorder))
            yield from recorder.examples.values()

    def episode_examples(self) -> Iterator[Example]:
        for chat, replay in self.replays:
            recorder = Recorder(episode_marker(chat))
            replay.cut(replace(self.networks, episodes=recorder))
            yield from recorder.examples.values()


def _never(choices: Choices) -> Floats:
    """Stands in for a network that is not trained yet."""
    return np.eye(choices.offered.shape[1] + 1, dtype=np.float32)[[-1] * len(choices.subjects)]


def as_first_answered(choices: Choices) -> Floats:
    """Answers the linker's second pass with the chances of the first."""
    logits = np.column_stack(
        [choices.pairs["groups.first_logit"], choices.own["groups.opens_logit"]]
    )
    logits[:, :-1][~choices.offered] = -np.inf
    chances: Floats = 1 / (1 + np.exp(-logits))
    return chances
