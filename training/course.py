"""The order of training. Each network learns from what the ones before it really answer."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from stack_pipeline.analysis.networks.network import Floats, Judge, Model, Question, Ranker
from stack_pipeline.analysis.networks.traits import PHRASES, ROLES, Reader
from stack_pipeline.models.embedding import Embedder
from training.chats import Chat
from training.fitting import Plan, fit
from training.lessons import Example, Teacher, episode_marker, link_marker, stack_marker
from training.manner import manner_tables
from training.replay import Replay

PLANS = {
    "pairs": Plan(width=96, epochs=4, best_share=0.45),
    "groups": Plan(width=80, epochs=5, members=2, best_share=0.25),
    "stacks": Plan(width=48, epochs=7, members=2, best_share=0.1, decay=0.2),
    "episodes": Plan(width=32, epochs=2, members=2, decay=0.2),
}


class Course:
    def __init__(self, chats: Sequence[Chat], tables: Sequence[Floats], embedder: Embedder) -> None:
        readers = [Reader(embedder, table, remember=200_000) for table in tables]
        self.lessons = [(chat, Replay(chat.messages, readers[chat.fold])) for chat in chats]
        self.model = Model(np.mean(tables, axis=0), _never, _never, _never, _never)

    def pair_examples(self) -> Iterator[Example]:
        for chat, replay in self.lessons:
            teacher = Teacher(link_marker(chat))
            replay.link(replace(self.model, pairs=teacher))
            yield from teacher.examples.values()

    def group_examples(self) -> Iterator[Example]:
        for chat, replay in self.lessons:
            teacher = Teacher(link_marker(chat), as_first_answered)
            replay.link(replace(self.model, groups=teacher))
            yield from teacher.examples.values()

    def link(self) -> None:
        for _, replay in self.lessons:
            replay.link(self.model)

    def stack_examples(self, pupil: Judge | None) -> Iterator[Example]:
        for chat, replay in self.lessons:
            teacher = Teacher(stack_marker(chat, replay), pupil)
            replay.stack(replace(self.model, stacks=teacher))
            yield from teacher.examples.values()

    def episode_examples(self) -> Iterator[Example]:
        for chat, replay in self.lessons:
            teacher = Teacher(episode_marker(chat))
            replay.cut(replace(self.model, episodes=teacher))
            yield from teacher.examples.values()


def train(chats: Sequence[Chat], embedder: Embedder, seed: int) -> Model:
    course = Course(chats, learn_manner(chats, embedder), embedder)

    def learn(name: str, examples: Iterable[Example]) -> Ranker:
        logging.info("learning %s", name)
        ranker = fit(list(examples), PLANS[name], seed)
        course.model = replace(course.model, **{name: ranker})
        return ranker

    learn("pairs", course.pair_examples())
    learn("groups", course.group_examples())
    course.link()
    # First from the true stacks, then from its own too. The two together beat either.
    true_past = list(course.stack_examples(pupil=None))
    first = learn("stacks", true_past)
    second = learn("stacks", [*true_past, *course.stack_examples(pupil=first)])
    both = {name: np.concatenate([w, second.weights[name]]) for name, w in first.weights.items()}
    course.model = replace(course.model, stacks=Ranker(both))
    learn("episodes", course.episode_examples())
    return course.model


def learn_manner(chats: Sequence[Chat], embedder: Embedder) -> list[Floats]:
    blank = Reader(embedder, np.zeros((PHRASES, len(ROLES)), np.float32))
    return manner_tables([chat for chat in chats if chat.kind in ("irc", "zulip")], blank)


def _never(question: Question) -> Floats:
    """Stands in for a network that is not trained yet."""
    return np.eye(question.offered.shape[1] + 1, dtype=np.float32)[[-1] * len(question.subjects)]


def as_first_answered(question: Question) -> Floats:
    """Answers the linker's second question with the first's chances, which lead its signals."""
    logits = np.column_stack([question.pairs["groups"][0], question.own["groups"][0]])
    logits[:, :-1][~question.offered] = -np.inf
    chances: Floats = 1 / (1 + np.exp(-logits))
    return chances
