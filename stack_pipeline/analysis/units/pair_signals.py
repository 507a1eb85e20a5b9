"""The first question of the linker: which earlier message does each message answer?"""

import numpy as np

from stack_pipeline.analysis.networks.network import Floats, Indexes, Question, Signals
from stack_pipeline.analysis.networks.people import NOBODY
from stack_pipeline.analysis.networks.window import Window, best_columns, log_minutes

_OPTIONS = 20
_PACE = 24  # messages


def pair_question(window: Window) -> tuple[Question, Indexes]:
    """The question, and the place in the window of each option."""
    options = _shortlist(window)
    at = np.arange(len(options))[:, None], options
    messages = {name: np.asarray(rows, np.float32) for name, rows in _messages(window).items()}
    own = {name: rows[:, window.start :] for name, rows in messages.items()}
    pairs = {
        "time": _time(window, at),
        "people": _people(window, at),
        "words": [
            *_likeness(window, at, window.overlap),
            np.log1p(window.shared[at]),
            window.quotes[at],
        ],
        "meaning": _likeness(window, at, window.meaning),
    }
    question = Question(
        subjects=window.keys[window.start :],
        options=window.keys[options],
        offered=window.distance[at] > 0,
        own=own | {"pace": _pace(window)},
        pairs={name: np.asarray(rows, np.float32) for name, rows in pairs.items()}
        | {f"{name} of the option": rows[:, options] for name, rows in messages.items()},
    )
    return question, options


def _shortlist(window: Window) -> Indexes:
    people, start = window.people, window.start
    next_own = people.after.own
    still_latest = (next_own == NOBODY) | (next_own >= window.index[start:, None])
    partner = people.before.partner[start:, None] == people.author
    involved = np.maximum(window.same_author, np.maximum(window.names, window.named_by))
    priority = (
        1.5 * involved
        + 0.5 * partner
        + still_latest * (0.7 + involved)
        + 4 * window.overlap
        + 1.5 * window.meaning
        + 4 * window.quotes
        - np.log(np.maximum(window.distance, 1))
    )
    priority[window.distance <= 0] = -np.inf
    return best_columns(priority, _OPTIONS)


def _messages(window: Window) -> Signals:
    people, index, times = window.people, window.index, window.times
    neighbours = np.concatenate([people.before.all, people.after.all])
    absent = neighbours == NOBODY
    own = neighbours[[0, 3]]
    return {
        "cues": np.array([traits.cues for traits in window.traits]).T,
        "people": [
            *absent,
            *np.where(absent, 0, 1 / np.sqrt(np.abs(neighbours - index) + 1e-6)),
            people.names.max(axis=1),
            np.minimum(people.names.sum(axis=1), 3),
            np.log(people.spoken[index, people.author]),
            people.before.named > people.before.own,
            (people.target != NOBODY) & (people.target == people.before.partner),
            (people.target != NOBODY) & (people.target == people.before.caller),
        ],
        "time": [
            window.pauses[:-1],
            window.pauses[1:],
            *np.where(own == NOBODY, 0, log_minutes(times[own] - times)),
        ],
    }


def _pace(window: Window) -> list[Floats]:
    """What kind of place this is: how fast, how crowded, and how much people use names."""
    index = window.index[window.start :]
    recent = (window.distance >= 0) & (window.distance < _PACE)
    share = recent / recent.sum(axis=1, keepdims=True)
    people = window.people
    return [
        share @ window.pauses[:-1],
        share @ (people.target != NOBODY),
        share @ (people.before.own == window.index - 1),
        np.log(
            1
            + (recent & (people.before.own < np.maximum(index - _PACE + 1, 0)[:, None])).sum(axis=1)
        ),
        (share * window.same_author).sum(axis=1),
        np.log1p(np.minimum(index, _PACE)),
        np.log1p(np.minimum(index[-1] - index, 15)),
    ]


def _time(window: Window, at: tuple[Indexes, Indexes]) -> list[Floats]:
    distance, gap = np.maximum(window.distance[at], 1), np.abs(window.gap[at])
    fading = [np.exp(-gap / seconds) for seconds in (45, 300, 3600, 86400)]
    return [np.log(distance), 1 / distance, log_minutes(gap), *fading]


def _people(window: Window, at: tuple[Indexes, Indexes]) -> list[Floats]:
    people, start, options = window.people, window.start, at[1]
    before, after = people.before, people.after
    me, them = people.author[start:, None], people.author[options]
    earlier = window.distance > 0
    # Whom each of the two speaks with: by name, else the last one named, else the last to call.
    company = np.where(before.partner == NOBODY, before.caller, before.partner)
    company = np.where(people.target == NOBODY, company, people.target)
    mine = np.array([company, before.partner, before.caller, after.partner, after.caller])
    theirs = mine[:, options]
    mine = mine[:, start:, None]
    nearness = np.exp(np.abs(window.distance) / -30, dtype=np.float32)
    sides = np.array([earlier, window.distance < 0])
    # How much each person has called the author, and the author them, before and after.
    called = (window.named_by * nearness * sides) @ people.wrote
    calling = (window.same_author * nearness * sides) @ people.names[:, :-1]
    involving = np.array([window.same_author, window.named_by]) * earlier
    since = np.cumsum(involving[..., ::-1], axis=-1)
    spoken = people.spoken
    their_later = spoken[window.index[start:, None] - 1, them] - spoken[options, them]
    their_next = spoken[np.minimum(window.index[start:] + 10, len(spoken) - 1)[:, None], them]
    return [
        window.same_author[at],
        window.names[at],
        window.named_by[at],
        window.name_the_same[at],
        *(mine == them),
        *(theirs == me),
        *((mine == theirs[0]) & (mine != NOBODY)),
        *(before.all[:, start:, None] == options),
        *np.log1p(np.concatenate([called, calling])[:, at[0], them]),
        *np.log1p(since[..., ::-1][:, at[0], options]),
        their_later <= 0,
        np.log1p(np.maximum(their_later, 0)),
        np.log1p(their_next - spoken[window.index[start:, None], them]),
    ]


def _likeness(window: Window, at: tuple[Indexes, Indexes], alike: Floats) -> list[Floats]:
    """Of the two messages, of the message and all that the option's author said, and of the
    author's neighbouring messages and the option."""
    people, start = window.people, window.start
    earlier = alike * (window.distance > 0)
    with_person = np.sqrt(earlier**2 @ people.wrote)
    following = people.after.own[start:]
    next_own = alike[np.maximum(following - start, 0)] * (following != NOBODY)[:, None]
    return [
        alike[at],
        alike[at] - earlier.max(axis=1, keepdims=True),
        with_person[at[0], people.author[at[1]]],
        next_own[at],
    ]
