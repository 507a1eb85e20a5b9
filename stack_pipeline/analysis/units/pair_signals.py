"""The first pass of the linker: which earlier message does each message answer?"""

import numpy as np

from stack_pipeline.analysis.networks.signals import Choices, Floats, Indexes, Named, Signals, named
from stack_pipeline.analysis.networks.speakers import NOBODY
from stack_pipeline.analysis.networks.traits import CUES
from stack_pipeline.analysis.networks.window import Window, best_columns, log_minutes

_OPTIONS = 20
_PACE = 24  # messages
_NEIGHBOURS = ("last_own", "last_naming", "last_named", "next_own", "next_naming", "next_named")
_COMPANY = ("company", "last_partner", "last_caller", "next_partner", "next_caller")
_FADING_SECONDS = (45, 300, 3600, 86400)


def pair_choices(window: Window) -> tuple[Choices, Indexes]:
    """The choices, and the place in the window of each option."""
    options = _shortlist(window)
    at = np.arange(len(options))[:, None], options
    messages = _messages(window)
    pairs = Signals.of(
        time=_time(window, at),
        people=_people(window, at),
        words=_likeness(window, at, window.overlap)
        | {
            "shared": np.log1p(window.shared[at]),
            "rare": window.rare[at],
            "quotes": window.quotes[at],
        },
        meaning=_likeness(window, at, window.meaning),
        sentences=_likeness(window, at, window.sentences),
    )
    choices = Choices(
        subjects=window.keys[window.start :],
        options=window.keys[options],
        offered=window.distance[at] > 0,
        own=messages.at(slice(window.start, None)) + Signals.of(pace=_pace(window)),
        pairs=pairs + messages.at(options, suffix="_of_option"),
    )
    return choices, options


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
        + 1.5 * window.sentences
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
    distances = np.where(absent, 0, 1 / np.sqrt(np.abs(neighbours - index) + 1e-6))
    gaps = np.where(own == NOBODY, 0, log_minutes(times[own] - times))
    return Signals.of(
        cues=named("{}", CUES, np.array([traits.cues for traits in window.traits]).T),
        people={
            **named("no_{}", _NEIGHBOURS, absent),
            **named("near_{}", _NEIGHBOURS, distances),
            "names_someone": people.names.max(axis=1),
            "names_several": np.minimum(people.names.sum(axis=1), 3),
            "turns_so_far": np.log(people.spoken[index, people.author]),
            "was_just_named": people.before.named > people.before.own,
            "names_partner": (people.target != NOBODY) & (people.target == people.before.partner),
            "names_caller": (people.target != NOBODY) & (people.target == people.before.caller),
        },
        time={
            "pause_before": window.pauses[:-1],
            "pause_after": window.pauses[1:],
            **named("to_{}", ("last_own", "next_own"), gaps),
        },
    )


def _pace(window: Window) -> Named:
    """What kind of place this is: how fast, how crowded, and how much people use names."""
    index = window.index[window.start :]
    recent = (window.distance >= 0) & (window.distance < _PACE)
    share = recent / recent.sum(axis=1, keepdims=True)
    people = window.people
    first_turns = recent & (people.before.own < np.maximum(index - _PACE + 1, 0)[:, None])
    return {
        "pause": share @ window.pauses[:-1],
        "naming": share @ (people.target != NOBODY),
        "same_author_runs": share @ (people.before.own == window.index - 1),
        "speakers": np.log(1 + first_turns.sum(axis=1)),
        "authors_share": (share * window.same_author).sum(axis=1),
        "is_small_team": np.full(len(index), window.is_small_team),
        "length": share @ np.log1p([len(own.words) for own in window.traits]),
        "everyday_share": share @ [own.cues[CUES.index("everyday_share")] for own in window.traits],
        "messages_before": np.log1p(np.minimum(index, _PACE)),
        "messages_after": np.log1p(np.minimum(index[-1] - index, 15)),
    }


def _time(window: Window, at: tuple[Indexes, Indexes]) -> Named:
    distance, gap = np.maximum(window.distance[at], 1), np.abs(window.gap[at])
    fading = {f"within_{seconds}s": np.exp(-gap / seconds) for seconds in _FADING_SECONDS}
    return {"distance": np.log(distance), "near": 1 / distance, "gap": log_minutes(gap), **fading}


def _people(window: Window, at: tuple[Indexes, Indexes]) -> Named:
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
    calls = np.log1p(np.concatenate([called, calling])[:, at[0], them])
    return {
        "same_author": window.same_author[at],
        "names": window.names[at],
        "named_by": window.named_by[at],
        "name_the_same": window.name_the_same[at],
        **named("they_are_my_{}", _COMPANY, mine == them),
        **named("i_am_their_{}", _COMPANY, theirs == me),
        **named("their_company_is_my_{}", _COMPANY, (mine == theirs[0]) & (mine != NOBODY)),
        **named("is_my_{}", _NEIGHBOURS[:3], before.all[:, start:, None] == options),
        **named("{}", ("called_before", "called_after", "calling_before", "calling_after"), calls),
        **named("{}_since", ("spoke", "was_named"), np.log1p(since[..., ::-1][:, at[0], options])),
        "is_their_latest": their_later <= 0,
        "their_turns_since": np.log1p(np.maximum(their_later, 0)),
        "their_turns_next": np.log1p(their_next - spoken[window.index[start:, None], them]),
    }


def _likeness(window: Window, at: tuple[Indexes, Indexes], alike: Floats) -> Named:
    """Of the two messages, of the message and all that the option's author said, and of the
    author's neighbouring messages and the option."""
    people, start = window.people, window.start
    earlier = alike * (window.distance > 0)
    with_person = np.sqrt(earlier**2 @ people.wrote)
    following = people.after.own[start:]
    next_own = alike[np.maximum(following - start, 0)] * (following != NOBODY)[:, None]
    return {
        "alike": alike[at],
        "behind_best": alike[at] - earlier.max(axis=1, keepdims=True),
        "with_their_messages": with_person[at[0], people.author[at[1]]],
        "with_my_next": next_own[at],
    }
