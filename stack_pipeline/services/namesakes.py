"""Finds the person that `forget --person` means. It never chooses between people of one name."""

import shlex
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import combinations

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.core.formatting import counted
from stack_pipeline.store.archive.authors import ACCOUNT, UNATTRIBUTED, Author, authors
from stack_pipeline.store.archive.forgetting import Subject
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.merge.pairing import text_hash

_PLACES_SHOWN = 3
_HAVE_IDS = ("slack", "discord", "teams", "gchat", "mattermost", "zulip", "matrix", "telegram")


class AmbiguousPersonError(InputError):
    """A name that may stand for several people. `choices` has a line for each."""

    def __init__(self, name: str, candidates: Sequence[Author]) -> None:
        self.choices = [*map(_describe, candidates)]
        self.advice = (
            f"{name!r} may be more than one person, so nothing was forgotten; "
            "give --person as listed, once for each that you mean"
        )
        super().__init__(f"{self.advice}: {'; '.join(self.choices)}")


def find_people(connection: Connection, wanted: Sequence[str]) -> Subject:
    """Each of `wanted` is a name, an id, or a choice as `AmbiguousPersonError` spells it."""
    known = authors(connection, [*wanted, *(one.removeprefix(UNATTRIBUTED) for one in wanted)])
    chosen = list(dict.fromkeys(_find_author(known, one) for one in wanted))
    names = list(dict.fromkeys(name for one in chosen for name in one.names))
    namesakes = [one for one in known if one not in chosen and one.is_called(*names)]
    # What is left over under a name is theirs, unless someone who stays has that name too.
    staying = [name for one in namesakes if not _is_leftovers(one) for name in one.names]
    chosen += [one for one in namesakes if not one.is_called(*staying)]
    notes = [
        f"This stays, under the same name: {_describe(n)}" for n in namesakes if n not in chosen
    ]
    if any(one.who.partition(":")[0] in _HAVE_IDS for one in chosen):
        notes.append(
            "Some of these messages have no author id, so they may be a namesake's, and those "
            "under another name are not found. To add the ids, import the export again first."
        )
    name, *other_names = names or wanted[:1]
    return Subject(
        "person",
        name,
        past=frozenset(key for one in chosen for key in one.deleted),
        people=tuple(one.who for one in chosen),
        other_names=tuple(other_names),
        notes=tuple(notes),
    )


def _find_author(known: Sequence[Author], wanted: str) -> Author:
    account = ACCOUNT + text_hash(wanted.removeprefix(ACCOUNT))
    for one in known:
        if one.who.lower() == wanted.lower() or (wanted.startswith(ACCOUNT) and one.who == account):
            return one
    matches = [one for one in known if one.who == account or one.is_called(wanted)]
    if not matches:
        raise _not_found(known, wanted)
    first, *others = [one for one in matches if not _is_leftovers(one)] or matches
    if first.who == account and not others and not first.is_called(wanted):
        return first
    # Messages without an id, under any name that they have had, may be theirs too.
    names = [name for one in matches for name in one.names]
    doubtful = [o for o in known if not o.who.startswith(ACCOUNT) and o.is_called(*names)]
    if (
        others
        or any(o is not first and not _is_leftovers(o) for o in doubtful)
        or _may_be_two_people(first)
    ):
        raise AmbiguousPersonError(wanted, list(dict.fromkeys([*matches, *doubtful])))
    return first


def _may_be_two_people(author: Author) -> bool:
    """Return whether two people may share the id, as when two files number their people from 1."""
    places = filter(None, author.names.values())
    is_number = (author.author_id or "").isdigit()
    return is_number and any(one.isdisjoint(other) for one, other in combinations(places, 2))


def _is_leftovers(author: Author) -> bool:
    return author.who.startswith(UNATTRIBUTED)


def _describe(author: Author) -> str:
    """Return the option that selects this author, with enough facts to recognise them."""
    app, _, rest = author.who.partition(":")
    is_account = author.who.startswith(ACCOUNT)
    choice = f"{app}:{author.author_id or rest if is_account else next(iter(author.names))}"
    facts = [" and ".join(map(repr, author.names)) + ("" if is_account else " with no id")]
    if author.latest:
        places = sorted({place for used in author.names.values() for place in used})
        where = ", ".join(places[:_PLACES_SHOWN]) + " and more" * (len(places) > _PLACES_SHOWN)
        facts.append(f"{counted(author.messages, 'message')} in {where}")
        facts.append(f"the last on {author.latest:%Y-%m-%d}")
    if author.deleted:
        facts.append(counted(len(author.deleted), "deleted message"))
    if author.set_aside:
        facts.append(counted(author.set_aside, "set-aside record"))
    return f"--person {shlex.quote(choice)} ({', '.join(facts)})"


def _not_found(known: Sequence[Author], wanted: str) -> NotFoundError:
    names = {name.lower(): name for one in known for name in one.names}
    containing = sorted(name for name in names if wanted.lower() in name)
    similar = containing[:3] or get_close_matches(wanted.lower(), names)
    hint = f"; did you mean {' or '.join(repr(names[s]) for s in similar)}?" if similar else ""
    return NotFoundError(f"the archive has no author called {wanted!r}{hint}")
