"""Turns the choices that the grouping makes into examples, by marking their right answers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stack_pipeline.analysis.networks.features import Choices, Flags, Floats
from stack_pipeline.analysis.networks.ranker import Scorer
from training.grouping.chats import Chat
from training.grouping.replay import Replay

WRONG, RIGHT, BEST = 0, 1, 2
# The mark of each of a subject's options, or None if the subject has no label.
Marker = Callable[[int, Sequence[int]], list[int] | None]
_EPISODE_SIDE = 4
_TANGLED_SWITCHES, _TANGLED_SECONDS = 6, 600  # among the messages near a place


class Example(NamedTuple):
    own: Floats  # [feature]
    pairs: Floats  # [option, feature]
    marks: Flags  # [option]
    names: tuple[tuple[str, ...], tuple[str, ...]]  # of the own features, and of the pairs'


class Recorder:
    """A scorer that notes all choices with its marks. It answers as the pupil does, so that later
    choices arise from the pupil's own mistakes; with no pupil it gives the right answer."""

    def __init__(self, mark: Marker, pupil: Scorer | None = None) -> None:
        self._mark = mark
        self._pupil = pupil
        self._names = None
        self.examples: dict[int, Example] = {}

    def __call__(self, choices: Choices) -> Floats:
        self._names = self._names or (choices.own.names, choices.pairs.names)
        own = choices.own.values.T.astype(np.float16, order="C")
        pairs = choices.pairs.values.transpose(1, 2, 0).astype(np.float16, order="C")
        answers = np.zeros((len(own), choices.offered.shape[1] + 1), np.float32)
        for row, subject in enumerate(choices.subjects.tolist()):
            offered = np.flatnonzero(choices.offered[row])
            marks = self._mark(subject, choices.options[row, offered].tolist())
            answers[row, offered[np.argmax(marks)] if marks and any(marks) else -1] = 1
            if marks:
                example = Example(own[row], pairs[row, offered], np.int8(marks), self._names)
                self.examples[subject] = example
        return self._pupil(choices) if self._pupil else answers


def link_marker(chat: Chat) -> Marker:
    """Any message of the same topic is right. The stated parent is best, or else the latest."""
    place = {message.key: at for at, message in enumerate(chat.messages)}

    def mark(subject: int, options: Sequence[int]) -> list[int] | None:
        if subject not in chat.topic:
            return None
        right = [key for key in options if chat.topic.get(key) == chat.topic[subject]]
        best = chat.parents.get(subject, sorted(right, key=place.__getitem__)[-1:])
        return [BEST if key in best else RIGHT if key in right else WRONG for key in options]

    return mark


def stack_marker(chat: Chat, replay: Replay) -> Marker:
    """A stack or unit is right if most of it is the topic, and best if it holds most of that."""
    day = {message.key: message.created_at.date() for message in chat.messages}
    units: dict[tuple[str, object], list[int]] = defaultdict(list)
    for message in chat.messages:
        units[replay.unit_of[message.key], day[message.key]].append(message.key)
    stacks: dict[str, list[int]] = defaultdict(list)
    waiting = [message.key for message in reversed(chat.messages)]

    def mark(subject: int, options: Sequence[int]) -> list[int] | None:
        while waiting and waiting[-1] in replay.stack_of:
            stacks[replay.stack_of[waiting[-1]]].append(waiting.pop())

        def topics(key: int) -> list[str | None]:
            placed = key in replay.stack_of
            keys = stacks[replay.stack_of[key]] if placed else units[replay.unit_of[key], day[key]]
            return [chat.topic.get(member) for member in keys[-30:]]

        topic = Counter(topics(subject)).most_common(1)[0][0]
        if topic is None:
            return None
        held = []
        for own in map(topics, options):
            count = own.count(topic)
            held.append(count if 2 * count >= len(own) - own.count(None) else 0)
        return [WRONG if not count else BEST if count == max(held) else RIGHT for count in held]

    return mark


def episode_marker(chat: Chat) -> Marker:
    """A change of topic is a boundary. Where people talk over each other it is one only if no
    topic goes on across it."""
    conversations = defaultdict(list)
    for message in chat.messages:
        if message.key in chat.topic:
            conversations[message.conversation_id].append(message)
    boundary = {}
    for messages in conversations.values():
        topics = [chat.topic[message.key] for message in messages]
        for at in range(1, len(messages)):
            first, end = max(0, at - _EPISODE_SIDE), min(len(topics), at + _EPISODE_SIDE)
            near = range(max(1, at - 2 * _EPISODE_SIDE), min(len(topics), at + 2 * _EPISODE_SIDE))
            switches = sum(
                topics[other] != topics[other - 1]
                for other in near
                if abs(messages[other].created_at - messages[at].created_at).total_seconds()
                < _TANGLED_SECONDS
            )
            clean = set(topics[first:at]).isdisjoint(topics[at:end])
            changes = topics[at] != topics[at - 1]
            boundary[messages[at].key] = clean or (changes and switches < _TANGLED_SWITCHES)
    return lambda subject, _: [BEST * boundary[subject]] if subject in boundary else None
