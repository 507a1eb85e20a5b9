"""The order of training. Each network learns from what the ones before it really answer."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from stack_pipeline.analysis.networks.network import Networks, Ranker, Scorer
from stack_pipeline.analysis.networks.signals import Choices, Floats
from stack_pipeline.analysis.networks.traits import PHRASES, ROLES, TraitExtractor
from stack_pipeline.models.embedding import Embedder
from training.grouping.chats import Chat
from training.grouping.examples import Example, Recorder, episode_marker, link_marker, stack_marker
from training.grouping.fitting import Plan, fit
from training.grouping.replay import Replay
from training.grouping.roles import role_tables

PLANS = {
    "pairs": Plan(width=96, epochs=4, best_share=0.45),
    "groups": Plan(width=80, epochs=5, members=2, best_share=0.25),
    "stacks": Plan(width=48, epochs=7, members=2, best_share=0.1, decay=0.2),
    "episodes": Plan(width=32, epochs=2, members=2, decay=0.2),
}


class Trainer:
    def __init__(self, chats: Sequence[Chat], tables: Sequence[Floats], embedder: Embedder) -> None:
        extractors = [TraitExtractor(embedder, table, remember=200_000) for table in tables]
        self.replays = [(chat, Replay(chat.messages, extractors[chat.fold])) for chat in chats]
        self.networks = Networks(np.mean(tables, axis=0), _never, _never, _never, _never)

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

    def stack_examples(self, pupil: Scorer | None) -> Iterator[Example]:
        for chat, replay in self.replays:
            recorder = Recorder(stack_marker(chat, replay), pupil)
            replay.stack(replace(self.networks, stacks=recorder))
            yield from recorder.examples.values()

    def episode_examples(self) -> Iterator[Example]:
        for chat, replay in self.replays:
            recorder = Recorder(episode_marker(chat))
            replay.cut(replace(self.networks, episodes=recorder))
            yield from recorder.examples.values()


def train(chats: Sequence[Chat], embedder: Embedder, seed: int) -> Networks:
    trainer = Trainer(chats, learn_roles(chats, embedder), embedder)

    def learn(name: str, examples: Iterable[Example]) -> Ranker:
        logging.info("learning %s", name)
        ranker = fit(list(examples), PLANS[name], seed)
        trainer.networks = replace(trainer.networks, **{name: ranker})
        return ranker

    learn("pairs", trainer.pair_examples())
    learn("groups", trainer.group_examples())
    trainer.link()
    # First from the true stacks, then from its own too. The two together beat either.
    true_past = list(trainer.stack_examples(pupil=None))
    first = learn("stacks", true_past)
    second = learn("stacks", [*true_past, *trainer.stack_examples(pupil=first)])
    both = {name: np.concatenate([w, second.weights[name]]) for name, w in first.weights.items()}
    trainer.networks = replace(trainer.networks, stacks=Ranker(both, first.own, first.pairs))
    learn("episodes", trainer.episode_examples())
    return trainer.networks


def learn_roles(chats: Sequence[Chat], embedder: Embedder) -> list[Floats]:
    blank = TraitExtractor(embedder, np.zeros((PHRASES, len(ROLES)), np.float32))
    return role_tables([chat for chat in chats if chat.kind in ("irc", "zulip")], blank)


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
