"""The matcher's question: which stack, or earlier unit of the day, is each unit's topic?"""

import numpy as np
from scipy.sparse import csr_array

from stack_pipeline.analysis.networks.network import Flags, Floats, Indexes, Question
from stack_pipeline.analysis.networks.traits import TERMS
from stack_pipeline.analysis.networks.window import best_columns, log_minutes
from stack_pipeline.analysis.stacks.board import Board
from stack_pipeline.analysis.stacks.profiles import Profiles, name_code, terms_in

_OPTIONS = 16
_UNITS_IN_VIEW = 1000  # of the day's earlier ones, which keeps the cost of a huge day linear


def stack_question(board: Board, asked: Indexes) -> tuple[Question, Indexes]:
    """The question for these entries of the board, and the entry of each option."""
    earliest = max(board.first_unit, asked[0] - _UNITS_IN_VIEW)
    seen = np.concatenate([np.arange(board.first_unit), np.arange(earliest, asked[-1] + 1)])
    own = np.searchsorted(seen, asked)
    profiles = board.profiles[seen]
    earlier = seen < asked[:, None]
    here = board.conversations[asked, None] == board.conversations[seen]
    silence = log_minutes(np.maximum(board.starts[asked, None] - board.ends[seen], 0))
    between = np.where(here, board.first_place[asked, None] - board.last_place[seen], 300)
    words, meaning = _words(profiles, own), _meaning(profiles, own)
    hints = _hints(board, asked, seen)
    took_part = _took_part(profiles, profiles["opener"][own]) & earlier

    priority = 8 * words[0] + 2 * meaning[1] + 5 * hints[0] + took_part + 0.5 * here
    priority -= 0.2 * silence + 0.3 * np.log1p(np.abs(between))
    options = best_columns(np.where(earlier, priority, -np.inf), _OPTIONS)
    at = np.arange(len(asked))[:, None], options
    entries, offered = seen[options], earlier[at]
    mine, theirs = profiles[own], profiles[options]

    def among_rivals(values: Floats) -> list[Floats]:
        return [values, values - np.where(offered, values, 0).max(axis=1, keepdims=True)]

    def more_recent(kind: Flags) -> Floats:
        ahead = silence[at][:, None] < silence[at][..., None]
        return np.asarray(np.log1p((ahead & (kind & offered)[:, None]).sum(axis=-1)))

    units = [board.units[entry - board.first_unit] for entry in asked]
    openings = [board.openings[entry - board.first_unit] for entry in asked]
    called = np.array([[*map(name_code, o.addressed[:3]), -1, -1, -1][:3] for o in openings])
    question = Question(
        subjects=board.keys[asked],
        options=board.keys[entries],
        offered=offered,
        own={
            "cues": np.array([opening.cues for opening in openings]).T,
            "time": [board.pause[asked], board.pace[asked], np.log1p(board.sizes[asked])],
            "people": [np.log1p(took_part.sum(axis=1)), np.log1p((took_part & here).sum(axis=1))],
            "groups": [
                np.array([u.links[0].runner_up_chance * (not u.messages[0].is_bot) for u in units]),
                np.log1p((mine["people"] > 0).sum(axis=1)),
                np.log1p(terms_in(mine)[1].sum(axis=1)),
                np.log1p(np.minimum(earlier.sum(axis=1), 100)),
            ],
        },
        pairs={
            "cues": np.moveaxis(theirs["ending"], -1, 0),
            "time": [
                here[at],
                silence[at],
                silence[at] * here[at],
                np.exp(-silence[at] / 2),
                between[at] == 1,
                np.log1p(np.clip(between[at], 0, 300)),
                np.log1p(np.clip(-between[at], 0, 300)),
                log_minutes(board.starts[asked, None] - board.starts[entries]),
                more_recent(here[at]),
                more_recent(took_part[at]),
            ],
            "people": _people(mine, theirs, called),
            "words": [row for values in words for row in among_rivals(values[at])],
            "meaning": [row for values in meaning for row in among_rivals(values[at])],
            "groups": [
                *np.sqrt(hints[:, at[0], options]),
                entries >= board.first_unit,
                board.continues[entries],
                np.log1p(np.minimum(board.sizes[entries], 200)),
                np.log1p(np.minimum(theirs["days"], 20)),
                np.log1p((theirs["people"] > 0).sum(axis=-1)),
                np.log1p(terms_in(theirs)[1].sum(axis=-1)),
            ],
        },
    )
    return question, entries


def _words(profiles: Profiles, own: Indexes) -> list[Floats]:
    """The cosine of terms, each weighed by how few entries have it; the weight of the shared
    terms; and that of the very rare ones among them."""
    terms, weights = terms_in(profiles)
    uses = np.bincount(terms.ravel(), minlength=TERMS)[terms].astype(np.float32)
    rarity = np.maximum(1 - np.log(uses) / np.float32(np.log(len(profiles) + 30)), 0)
    weights = np.sqrt(np.log1p(weights)) * rarity
    lengths = np.sqrt(np.einsum("ij,ij->i", weights, weights) + 0.2)

    # An inverted index of just the terms that the asking units have. Number 0 is any other term.
    numbers = np.zeros(TERMS, np.uint16)
    numbers[terms[own].ravel()] = np.arange(1, terms[own].size + 1)
    numbered = numbers[terms]
    found = np.flatnonzero((numbered > 0) & (weights > 0))
    starts = np.searchsorted(found, np.arange(len(terms) + 1) * terms.shape[1])
    shape = len(terms), terms[own].size + 1

    def products(values: Floats) -> Floats:
        index = csr_array((values.ravel()[found], numbered.ravel()[found], starts), shape)
        query = np.zeros((shape[1], len(own)), np.float32)
        query[numbered[own], np.arange(len(own))[:, None]] = values[own]
        result: Floats = (index @ query).T
        return result

    capped = np.minimum(weights, rarity)
    shared, rare = products(weights), products(capped * capped * capped)
    return [shared / lengths[own, None] / lengths, np.log1p(shared), np.log1p(4 * rare)]


def _meaning(profiles: Profiles, own: Indexes) -> list[Floats]:
    """The cosine of vectors, and again without what all topics of this community have in common."""
    vectors = _unit_rows(profiles["vector"].astype(np.float32))
    common = vectors.sum(axis=0) / (len(vectors) + 10)
    distinct = _unit_rows((vectors - common) * (profiles["vector_scale"] > 0)[:, None])
    return [vectors[own] @ vectors.T, distinct[own] @ distinct.T]


def _unit_rows(vectors: Floats) -> Floats:
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-9)[:, None]
    return vectors


def _hints(board: Board, asked: Indexes, seen: Indexes) -> Floats:
    """How nearly the linker tied the unit to each entry: by its first message, and by the rest."""
    hints = np.zeros((2, len(asked), len(seen)), np.float32)
    for row, entry in enumerate(asked):
        for other, position, chance in board.hints(entry):
            column = other if other < board.first_unit else other - seen[-1] + len(seen) - 1
            if other < board.first_unit or board.first_unit <= column < len(seen):
                hints[min(position, 1), row, column] += chance
    return np.minimum(hints, 2)


def _took_part(profiles: Profiles, persons: Indexes) -> Flags:
    found = np.zeros((len(persons), len(profiles)), bool)
    for column in np.ascontiguousarray(profiles["people"].T):
        found |= persons[:, None] == column
    return found


def _people(mine: Profiles, theirs: Profiles, called: Indexes) -> list[Floats]:
    opener = mine["opener"][:, None]
    is_opener = theirs["people"] == opener[..., None]
    # [unit, option, person of the unit, person of the option]
    same = mine["people"][:, None, :, None] == theirs["people"][:, :, None]
    same &= mine["people"][:, None, :, None] > 0
    in_theirs, in_mine = same.any(axis=3), same.any(axis=2)
    my_turns, their_turns = mine["turns"][:, None], theirs["turns"]
    is_called = (called[:, None, :, None] == theirs["aliases"][:, :, None]).any(axis=2)
    my_alias = (mine["aliases"] * (mine["people"] == opener)).max(axis=1)
    return [
        is_opener[..., 0],
        is_opener[..., 1],
        theirs["opener"] == opener,
        np.log1p((is_opener * their_turns).sum(axis=-1)),
        np.log1p(in_theirs.sum(axis=-1)),
        (in_theirs * my_turns).sum(axis=-1) / (my_turns.sum(axis=-1) + 0.1),
        (in_mine * their_turns).sum(axis=-1) / (their_turns.sum(axis=-1) + 0.1),
        in_mine[..., 0],
        (mine["people"][:, None] == theirs["opener"][..., None]).any(axis=-1),
        is_called[..., 0],
        is_called.any(axis=-1),
        (is_called & (theirs["people"] == theirs["opener"][..., None])).any(axis=-1),
        (theirs["called"] == np.maximum(my_alias, 1)[:, None, None]).any(axis=-1),
    ]
