"""The first pass of the linker: which earlier message does each message answer?"""

import numpy as np

from stack_pipeline.analysis.networks.features import (
    Choices,
    Features,
    Floats,
    Indexes,
    Named,
    named,
)
from stack_pipeline.analysis.networks.speakers import NOBODY
from stack_pipeline.analysis.networks.text_features import CUES
from stack_pipeline.analysis.networks.window import Window, best_columns, log_minutes
from stack_pipeline.analysis.units.atomic import JOINING_RULES
from stack_pipeline.core.records import Transcript

_OPTIONS = 20
_PACE = 24  # messages
_NEIGHBOURS = ("last_own", "last_naming", "last_named", "next_own", "next_naming", "next_named")
_PARTNERS = ("partner", "last_partner", "last_caller", "next_partner", "next_caller")
_FADING_SECONDS = (45, 300, 3600, 86400)


def pair_choices(window: Window, transcript: Transcript) -> tuple[Choices, Indexes]:
    """The choices for the window's new messages, and the place in the window of each option."""
    options = _shortlist(window)
    at = np.arange(len(options))[:, None], options
    messages = _messages(window)
    atomic = np.array([hash(transcript.atomic_unit_of[m.key]) for m in window.messages])
    rules = [transcript.atomic_rule_of[m.key] for m in window.messages[window.start :]]
    fired = named("{}", JOINING_RULES, np.array(rules) == np.array(JOINING_RULES)[:, None])
    pairs = Features.of(
        time=_time(window, at),
        people=_people(window, at),
        words=_similarity(window, at, window.overlap)
        | {
            "shared": np.log1p(window.shared[at]),
            "rare": window.rare[at],
            "quotes": window.quotes[at],
        },
        meaning=_similarity(window, at, window.meaning),
        rules={"same_atomic_unit": atomic[window.start :, None] == atomic[options]},
    )
    choices = Choices(
        subjects=window.keys[window.start :],
        options=window.keys[options],
        offered=window.distance[at] > 0,
        own=messages.at(slice(window.start, None))
        + Features.of(pace=_pace(window, messages), rules=fired),
        pairs=pairs + messages.at(options, suffix="_of_option"),
    )
    return choices, options


def _shortlist(window: Window) -> Indexes:
    """For each new message, the earlier ones that the network is to judge."""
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
        + 2.5 * window.meaning
        + 4 * window.quotes
        - np.log(np.maximum(window.distance, 1))
    )
    priority[window.distance <= 0] = -np.inf
    return best_columns(priority, _OPTIONS)


def _messages(window: Window) -> Features:
    people, index, times = window.people, window.index, window.times
    neighbours = np.concatenate([people.before.all, people.after.all])
    absent = neighbours == NOBODY
    own = neighbours[[0, 3]]
    distances = np.where(absent, 0, 1 / np.sqrt(np.abs(neighbours - index) + 1e-6))
    gaps = np.where(own == NOBODY, 0, log_minutes(times[own] - times))
    return Features.of(
        cues=named("{}", CUES, np.array([text.cues for text in window.texts]).T),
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


def _pace(window: Window, messages: Features) -> Named:
    """The conversation around each new message: its speed, its crowd and its use of names."""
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
        "length": share @ messages["cues.length"],
        "common_share": share @ messages["cues.common_share"],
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
    partner = np.where(before.partner == NOBODY, before.caller, before.partner)
    partner = np.where(people.target == NOBODY, partner, people.target)
    mine = np.array([partner, before.partner, before.caller, after.partner, after.caller])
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
        **named("they_are_my_{}", _PARTNERS, mine == them),
        **named("i_am_their_{}", _PARTNERS, theirs == me),
        **named("their_partner_is_my_{}", _PARTNERS, (mine == theirs[0]) & (mine != NOBODY)),
        **named("is_my_{}", _NEIGHBOURS[:3], before.all[:, start:, None] == options),
        **named("{}", ("called_before", "called_after", "calling_before", "calling_after"), calls),
        **named("{}_since", ("spoke", "was_named"), np.log1p(since[..., ::-1][:, at[0], options])),
        "is_their_latest": their_later <= 0,
        "their_turns_since": np.log1p(np.maximum(their_later, 0)),
        "their_turns_next": np.log1p(their_next - spoken[window.index[start:, None], them]),
    }


def _similarity(window: Window, at: tuple[Indexes, Indexes], similar: Floats) -> Named:
    """The similarity of the two messages, of the message and all that the option's author said,
    and of the author's neighbouring messages and the option."""
    people, start = window.people, window.start
    earlier = similar * (window.distance > 0)
    with_person = np.sqrt(earlier**2 @ people.wrote)
    following = people.after.own[start:]
    next_own = similar[np.maximum(following - start, 0)] * (following != NOBODY)[:, None]
    return {
        "similar": similar[at],
        "behind_best": similar[at] - earlier.max(axis=1, keepdims=True),
        "with_their_messages": with_person[at[0], people.author[at[1]]],
        "with_my_next": next_own[at],
    }
