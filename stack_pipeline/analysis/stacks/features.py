"""The matcher's features: which stack, or earlier unit of the day, is each unit's topic?"""

import numpy as np

from stack_pipeline.analysis.networks.features import (
    Choices,
    Features,
    Flags,
    Floats,
    Indexes,
    Named,
    named,
)
from stack_pipeline.analysis.networks.text_features import CUES
from stack_pipeline.analysis.networks.window import (
    best_columns,
    centred,
    count_terms,
    equal_pairs,
    log_minutes,
    unit_rows,
)
from stack_pipeline.analysis.stacks.day_table import DayTable
from stack_pipeline.analysis.stacks.profiles import ENDING, Profiles, terms_in

_OPTIONS = 16
_SIMILARITIES = ("cosine", "centred", "opening")
_UNITS_IN_VIEW = 1000  # of the day's earlier ones, which keeps the cost of a huge day linear


def stack_choices(table: DayTable, asked: Indexes) -> tuple[Choices, Indexes]:
    """The choices for these entries of the table, and the entry of each option."""
    earliest = max(table.first_unit, asked[0] - _UNITS_IN_VIEW)
    seen = np.concatenate([np.arange(table.first_unit), np.arange(earliest, asked[-1] + 1)])
    own = np.searchsorted(seen, asked)
    profiles = table.profiles[seen]
    earlier = seen < asked[:, None]
    here = table.conversations[asked, None] == table.conversations[seen]
    silence = log_minutes(np.maximum(table.starts[asked, None] - table.ends[seen], 0))
    between = np.where(here, table.first_place[asked, None] - table.last_place[seen], 300)
    units = [table.units[entry - table.first_unit] for entry in asked]
    first = table.unit_profiles[asked - table.first_unit]
    words = _words(profiles, own, first["first_terms"])
    meaning = _meaning(profiles["vector"], own, first["first_vector"])
    near_links = _near_links(table, asked, seen)
    took_part = _took_part(profiles, profiles["opener"][own]) & earlier

    priority = 8 * words[0] + 5 * meaning[1] + 5 * near_links[0] + took_part + 0.5 * here
    priority -= 0.2 * silence + 0.3 * np.log1p(np.abs(between))
    options = best_columns(np.where(earlier, priority, -np.inf), _OPTIONS)
    at = np.arange(len(asked))[:, None], options
    entries, offered = seen[options], earlier[at]
    mine, theirs = profiles[own], profiles[options]

    def beside_best(names: tuple[str, ...], similarities: list[Floats]) -> Named:
        found: Named = {}
        for name, similar in zip(names, similarities, strict=True):
            best = np.where(offered, similar[at], 0).max(axis=1, keepdims=True)
            found |= {name: similar[at], f"{name}_behind_best": similar[at] - best}
        return found

    def more_recent(kind: Flags) -> Floats:
        ahead = silence[at][:, None] < silence[at][..., None]
        return np.asarray(np.log1p((ahead & (kind & offered)[:, None]).sum(axis=-1)))

    sizes, in_small_team = (
        np.log1p(np.minimum(table.sizes[entries], 200)),
        table.in_small_team[asked],
    )
    recent = [table.recent_entries(entry) for entry in asked]
    turns = np.array(
        [[past.count(e) for e in row] for past, row in zip(recent, entries.tolist(), strict=True)]
    )
    choices = Choices(
        subjects=table.keys[asked],
        options=table.keys[entries],
        offered=offered,
        own=Features.of(
            cues=named("{}", CUES, first["first_cues"].T),
            time={
                "pause": table.pause[asked],
                "pace": table.pace[asked],
                "size": np.log1p(table.sizes[asked]),
                "span": log_minutes(table.ends[asked] - table.starts[asked]),
            },
            people={
                "openers_stacks": np.log1p(took_part.sum(axis=1)),
                "openers_stacks_here": np.log1p((took_part & here).sum(axis=1)),
            },
            place={
                "is_small_team": in_small_team,
                "speakers": np.log(table.speakers[asked]),
                "length": np.log1p(table.length[asked]),
                "recent_messages": np.log1p([len(past) for past in recent]),
                "recent_entries": np.log1p([len(set(past)) for past in recent]),
            },
            groups={
                "runner_up": np.array([unit.links[0].runner_up_chance for unit in units])
                * ~first["is_by_bots"],
                "speakers": np.log1p((mine["people"] > 0).sum(axis=1)),
                "term_weight": np.log1p(terms_in(mine)[1].sum(axis=1)),
                "earlier_entries": np.log1p(np.minimum(earlier.sum(axis=1), 100)),
            },
        ),
        pairs=Features.of(
            cues=named("ending_{}", ENDING, np.moveaxis(theirs["ending"], -1, 0)),
            time={
                "here": here[at],
                "silence": silence[at],
                "silence_here": silence[at] * here[at],
                "fresh": np.exp(-silence[at] / 2),
                "adjacent": between[at] == 1,
                "messages_between": np.log1p(np.clip(between[at], 0, 300)),
                "messages_overlapping": np.log1p(np.clip(-between[at], 0, 300)),
                "age": log_minutes(table.starts[asked, None] - table.starts[entries]),
                "fresher_here": more_recent(here[at]),
                "fresher_of_opener": more_recent(took_part[at]),
            },
            people=_people(mine, theirs, first["first_called"]),
            words=beside_best(("cosine", "shared", "rare", "opening"), words),
            meaning=beside_best(_SIMILARITIES, meaning)
            | named(
                "{}_in_small_team",
                _SIMILARITIES,
                (one[at] * in_small_team[:, None] for one in meaning),
            ),
            groups={
                **named(
                    "near_link_of_{}", ("first", "rest"), np.sqrt(near_links[:, at[0], options])
                ),
                "recent_turns": np.log1p(turns),
                "is_unit": entries >= table.first_unit,
                "continues": table.continues[entries],
                "size": sizes,
                "size_in_small_team": sizes * in_small_team[:, None],
                "days": np.log1p(np.minimum(theirs["days"], 20)),
                "speakers": np.log1p((theirs["people"] > 0).sum(axis=-1)),
                "term_weight": np.log1p(terms_in(theirs)[1].sum(axis=-1)),
            },
        ),
    )
    return choices, entries


def _words(profiles: Profiles, own: Indexes, in_first: Flags) -> list[Floats]:
    """The cosine of terms, each weighed by how few entries have it; the weight of the shared
    terms; that of the very rare ones among them; and that of those in the first message."""
    terms, weights = terms_in(profiles)
    numbered, counts = count_terms(terms.ravel())
    numbered = numbered.reshape(terms.shape)
    uses = counts[numbered].astype(np.float32)
    rarity = np.maximum(1 - np.log(uses) / np.float32(np.log(len(profiles) + 30)), 0)
    weights = np.sqrt(np.log1p(weights)) * rarity
    lengths = np.sqrt(np.einsum("ij,ij->i", weights, weights) + 0.2)

    # Each term of an asking unit is paired with the same term in every entry that has it.
    asking = np.where(weights[own] > 0, numbered[own], len(counts))  # No entry has that number.
    mine, theirs = equal_pairs(asking.ravel(), numbered.ravel())
    cells = mine // terms.shape[1] * len(terms) + theirs // terms.shape[1]

    def products(values: Floats, asked: Floats) -> Floats:
        each = values.take(theirs) * asked.take(mine)
        sums = np.bincount(cells, each, len(own) * len(terms))
        return sums.astype(np.float32).reshape(len(own), -1)

    cubed = np.minimum(weights, rarity)
    cubed *= cubed * cubed
    shared, rare = products(weights, weights[own]), products(cubed, cubed[own])
    opening = products(weights, cubed[own] * in_first)
    cosine = shared / lengths[own, None] / lengths
    return [cosine, np.log1p(shared), np.log1p(4 * rare), np.log1p(4 * opening)]


def _meaning(stored: Indexes, own: Indexes, first: Floats) -> list[Floats]:
    """The cosine of vectors; again without what all topics of this community have in common; and
    that of the unit's first message alone."""
    if not stored[own].any():
        return [np.zeros((len(own), len(stored)), np.float32)] * len(_SIMILARITIES)
    vectors = unit_rows(stored.astype(np.float32))
    apart = centred(vectors)
    return [vectors[own] @ vectors.T, apart[own] @ apart.T, first @ apart.T]


def _near_links(table: DayTable, asked: Indexes, seen: Indexes) -> Floats:
    """How nearly the linker tied the unit to each entry: by its first message, and by the rest."""
    near_links = np.zeros((2, len(asked), len(seen)), np.float32)
    for row, entry in enumerate(asked):
        for other, position, chance in table.near_links(entry):
            column = other if other < table.first_unit else other - seen[-1] + len(seen) - 1
            if other < table.first_unit or table.first_unit <= column < len(seen):
                near_links[min(position, 1), row, column] += chance
    return np.minimum(near_links, 2)


def _took_part(profiles: Profiles, persons: Indexes) -> Flags:
    found = np.zeros((len(persons), len(profiles)), bool)
    for column in np.ascontiguousarray(profiles["people"].T):
        found |= persons[:, None] == column
    return found


def _people(mine: Profiles, theirs: Profiles, called: Indexes) -> Named:
    opener = mine["opener"][:, None]
    is_opener = theirs["people"] == opener[..., None]
    # [unit, option, person of the unit, person of the option]
    same = mine["people"][:, None, :, None] == theirs["people"][:, :, None]
    same &= mine["people"][:, None, :, None] > 0
    in_theirs, in_mine = same.any(axis=3), same.any(axis=2)
    my_turns, their_turns = mine["turns"][:, None], theirs["turns"]
    is_called = (called[:, None, :, None] == theirs["aliases"][:, :, None]).any(axis=2)
    my_alias = (mine["aliases"] * (mine["people"] == opener)).max(axis=1)
    is_their_opener = theirs["people"] == theirs["opener"][..., None]
    return {
        "opener_spoke_last": is_opener[..., 0],
        "opener_spoke_second_last": is_opener[..., 1],
        "same_opener": theirs["opener"] == opener,
        "openers_turns": np.log1p((is_opener * their_turns).sum(axis=-1)),
        "shared": np.log1p(in_theirs.sum(axis=-1)),
        "share_of_mine": (in_theirs * my_turns).sum(axis=-1) / (my_turns.sum(axis=-1) + 0.1),
        "share_of_theirs": (in_mine * their_turns).sum(axis=-1) / (their_turns.sum(axis=-1) + 0.1),
        "has_their_last": in_mine[..., 0],
        "has_their_opener": (mine["people"][:, None] == theirs["opener"][..., None]).any(axis=-1),
        "calls_their_last": is_called[..., 0],
        "calls_any": is_called.any(axis=-1),
        "calls_their_opener": (is_called & is_their_opener).any(axis=-1),
        "was_called": (theirs["called"] == np.maximum(my_alias, 1)[:, None, None]).any(axis=-1),
    }
