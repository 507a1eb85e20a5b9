"""The second pass of the linker: the first again, now that whole groups are in view.

The first answers give each message a chance of being in each group. So a message can be compared
with all of an option's group, and what follows from the message can be compared with it too.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from stack_pipeline.analysis.networks.features import (
    Choices,
    Features,
    Floats,
    Indexes,
    Named,
    named,
)
from stack_pipeline.analysis.networks.window import Window, best_columns

_OPTIONS = 10
_RELATIONS = (
    *("size", "same_author", "names", "named_by", "name_the_same"),
    *("words", "strong_words", "rare_words", "meaning"),
)
_MEANS = ("same_author", "words", "meaning")


def group_choices(
    window: Window, first: Choices, places: Indexes, chances: Floats, units: Sequence[Hashable]
) -> tuple[Choices, Indexes]:
    """`places` and `chances` belong to the first pass; `units` to the window's old messages."""
    rows = np.arange(len(places))[:, None]
    kept = best_columns(np.where(first.offered, chances[:, :-1], -1), _OPTIONS)
    options = places[rows, kept]
    links = np.zeros(window.distance.shape, np.float32)
    links[rows, places] = chances[:, :-1]
    groups = _Groups(window, links, chances[:, -1], units)
    own, pairs = groups.features(options)
    choices = Choices(
        first.subjects,
        window.keys[options],
        first.offered[rows, kept],
        own=first.own + Features.of(groups=own),
        pairs=first.pairs.at(rows, kept) + Features.of(groups=pairs),
    )
    return choices, options


class _Groups:
    def __init__(
        self, window: Window, links: Floats, opens: Floats, units: Sequence[Hashable]
    ) -> None:
        self._window, self._links, self._opens = window, links, opens
        start, size = window.start, len(window.index)
        # A group is named by the place of its first message in the window.
        first: dict[Hashable, int] = {}
        member = np.zeros((size, size), np.float32)
        member[range(start), [first.setdefault(unit, at) for at, unit in enumerate(units)]] = 1
        descends = np.eye(size - start, dtype=np.float32)
        for row in range(1, size - start):
            descends[row] += links[row, start : start + row] @ descends[:row]
        member[start:] = descends @ (links[:, :start] @ member[:start])
        member[start:, start:] = descends * opens
        self._member = member
        self._together = member @ member.T
        np.fill_diagonal(self._together, 1)
        self._follows = descends.T - np.eye(size - start, dtype=np.float32)  # [message, later one]

    def features(self, options: Indexes) -> tuple[Named, Named]:
        window, together, follows, links = self._window, self._together, self._follows, self._links
        start, rows = window.start, np.arange(len(options))[:, None]
        earlier, later = window.distance > 0, window.distance < 0
        relations = np.array(
            [
                np.ones_like(links),
                window.same_author,
                window.names,
                window.named_by,
                window.name_the_same,
                window.overlap,
                window.overlap**2 * 4,
                window.rare,
                np.maximum(window.meaning, 0) ** 2 * 4,
            ],
            np.float32,
        )
        near = np.exp(np.abs(window.distance) / -8, dtype=np.float32)
        fresh = np.exp(np.abs(window.gap) / -600, dtype=np.float32)
        group_of_option = together[options]  # [message, option, member]

        def with_group(weights: Floats) -> Floats:
            return (weights.transpose(1, 0, 2) @ group_of_option.transpose(0, 2, 1)).swapaxes(0, 1)

        joined = together[start:][rows, options]
        past = with_group(relations * earlier)
        recent = with_group(np.concatenate([relations[:4] * near, relations[:2] * fresh]) * earlier)
        # What follows from the message, beside the option's group before the message.
        replies = with_group(follows @ relations * earlier)
        # What the option's group says later, apart from what follows from the message.
        own_replies = (relations[:, :, start:] * follows).sum(axis=-1)
        future = np.maximum(with_group(relations * later) - own_replies[..., None] * joined, 0)
        since = (group_of_option * (earlier[:, None] & (window.index > options[..., None]))).sum(-1)
        opener = (relations[1:] * earlier) @ self._member.T
        answers = np.cumsum(links, axis=0) - links
        # Where the messages that follow would go if not to this one.
        reply_links = with_group((follows @ links * earlier)[None])
        averaged = [_RELATIONS.index(relation) for relation in _MEANS]
        pairs = {
            "first_logit": _logit(links[rows, options]),
            "joined_logit": _logit(joined),
            "joined": joined,
            **named("past_{}", _RELATIONS, np.log1p(past)),
            **named("near_{}", _RELATIONS[:4], np.log1p(recent[:4])),
            **named("fresh_{}", _RELATIONS[:2], np.log1p(recent[4:])),
            **named("replies_{}", _RELATIONS, np.log1p(replies)),
            **named("future_{}", _RELATIONS, np.log1p(future)),
            "reply_links": np.log1p(reply_links[0]),
            **named("mean_past_{}", _MEANS, past[averaged] / (past[0] + 0.1)),
            **named("mean_replies_{}", _MEANS, replies[averaged] / (replies[0] + 0.5)),
            **named("opener_{}", _RELATIONS[1:], opener[:, rows, options]),
            "messages_since": np.log1p(since),
            "earlier_answers": np.log1p(answers[rows, options]),
            "later_answers": np.log1p((links.sum(axis=0) - answers - links)[rows, options].clip(0)),
            "option_opens": self._member.diagonal()[options],
        }
        own = named("replies_{}", _RELATIONS, np.log1p(own_replies))
        return {"opens_logit": _logit(self._opens), **own}, pairs


def _logit(chances: Floats) -> Floats:
    return np.log((chances + 1e-3) / (1.001 - np.minimum(chances, 1)))
