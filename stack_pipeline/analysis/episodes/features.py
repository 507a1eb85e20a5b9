"""The episode detector's features: does each message break with the one before?"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from stack_pipeline.analysis.networks.features import (
    Choices,
    Features,
    Floats,
    Indexes,
    Named,
    named,
)
from stack_pipeline.analysis.networks.text_features import CUES, FeatureExtractor
from stack_pipeline.analysis.networks.window import pauses_around, vector_similarity, word_overlap
from stack_pipeline.core.records import Link, Message

SIDE = 6  # messages compared on each side of a place
PAST = 12  # messages that set the pace

# Sets of pairs of messages around a place, each as two ranges of distances from it.
_SPANS = {
    **{f"across_{k}": ((-k, 0), (0, k)) for k in (1, 2, 3, SIDE)},
    "past_to_this": ((-SIDE, 0), (0, 1)),
    "last_to_future": ((-1, 0), (0, SIDE)),
    "second_last_to_this": ((-2, -1), (0, 1)),
    "last_to_next": ((-1, 0), (1, 2)),
    "across_1_earlier": ((-2, -1), (-1, 0)),
    "across_1_later": ((0, 1), (1, 2)),
    "within_past": ((-4, 0), (-4, 0)),
    "within_future": ((0, 4), (0, 4)),
    "across_3_earlier": ((-4, -1), (-1, 2)),
    "across_3_later": ((-2, 1), (1, 4)),
}
_STEPS = {"last": -1, "this": 0, "next": 1}
_EVIDENCE = ("stays", "doubt", "leaves", "opens", "answers_last")


def _regions() -> Floats:
    """A column for each of `_SPANS`, which marks its pairs."""
    spans = _SPANS.values()
    regions = np.zeros((2 * SIDE, 2 * SIDE, len(spans)), np.float32)
    for column, ((top, bottom), (left, right)) in enumerate(spans):
        regions[SIDE + top : SIDE + bottom, SIDE + left : SIDE + right, column] = 1
    regions[range(2 * SIDE), range(2 * SIDE)] = 0
    return regions.reshape(-1, len(spans))


_REGIONS = _regions()


def episode_choices(
    messages: Sequence[Message],
    asked: Indexes,
    stack_of: Mapping[int, str],
    links: Mapping[int, Link],
    extractor: FeatureExtractor,
) -> Choices:
    """Each place has one option: that the message there breaks with the one before."""
    texts = extractor.of_messages(messages)
    around = asked[:, None] + np.arange(-SIDE, SIDE)
    exists = (around >= 0) & (around < len(messages))
    around = around.clip(0, len(messages) - 1)
    both_exist = (exists[:, :, None] & exists[:, None]).reshape(len(asked), -1)
    pair_counts = np.maximum(both_exist @ _REGIONS, 1)

    def by_region(similar: Floats) -> Named:
        pairs = similar[around[:, :, None], around[:, None]].reshape(len(asked), -1)
        return named("{}", _SPANS, np.transpose((pairs * both_exist) @ _REGIONS / pair_counts))

    _, overlap, rare = word_overlap(texts, 0)
    cues = np.array([own.cues for own in texts]).T
    stacks = np.array([stack_of[message.key] for message in messages])
    authors = np.array([message.author for message in messages])
    times = np.array([message.created_at.timestamp() for message in messages])
    keys = np.array([message.key for message in messages])
    pauses = pauses_around(times)
    same_stack = stacks[:, None] == stacks
    distance = asked[:, None] - np.arange(len(messages))
    past = (distance >= 0) & (distance < PAST)
    share = past / past.sum(axis=1, keepdims=True)
    switches = np.concatenate([[False], stacks[1:] != stacks[:-1]])

    def by_step(names: Sequence[str], rows: Floats) -> Named:
        return {
            f"{name}_of_{which}": row
            for which, step in _STEPS.items()
            for name, row in zip(names, rows[:, around[:, SIDE + step]], strict=True)
        }

    own = Features.of(
        meaning=by_region(vector_similarity(texts, 0)),
        words=by_region(np.sqrt(overlap)),
        rare_words=by_region(rare),
        people=by_region(authors[:, None] == authors),
        groups={
            **by_region(same_stack),
            "switching": share @ switches,
            "was_just_active": (same_stack[asked] & past).sum(axis=1) > 1,
        },
        links=by_step(_EVIDENCE, _by_linker(messages, stack_of, links).T),
        time={
            **{f"pause_of_{which}": pauses[asked + step] for which, step in _STEPS.items()},
            "pace": share @ pauses[:-1],
            **{f"has_{ahead}_ahead": exists[:, SIDE + ahead] for ahead in (1, 3, 5)},
        },
        cues=by_step(CUES, cues),
    )
    pairs = Features.of(
        groups={"switch": switches[asked, None]}, time={"pause": pauses[asked, None]}
    )
    return Choices(keys[asked], keys[asked - 1, None], np.ones((len(asked), 1), bool), own, pairs)


def _by_linker(
    messages: Sequence[Message], stack_of: Mapping[int, str], links: Mapping[int, Link]
) -> Floats:
    """For each message, how likely the linker found it to stay in the stack of the one before,
    to go to another, or to start something. All are 0 for the messages of earlier days."""
    evidence = np.zeros((len(messages), len(_EVIDENCE)), np.float32)
    for at, (before, message) in enumerate(pairwise(messages), 1):
        if link := links.get(message.key):
            ties = [(link.parent, link.confidence), (link.runner_up, link.runner_up_chance)]
            stacks = [(stack_of.get(key), chance) for key, chance in ties if key is not None]
            stays = sum(chance for stack, chance in stacks if stack == stack_of[before.key])
            leaves = sum(chance for _, chance in stacks) - stays
            doubt = max(0.0, 1 - stays) ** 0.5
            evidence[at] = stays, doubt, leaves, link.parent is None, link.parent == before.key
    return evidence
