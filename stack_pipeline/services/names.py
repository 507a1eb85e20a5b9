"""Resolves the names that a user types to the archive's people and conversations."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import search as store
from stack_pipeline.text.cleaning import shorten

_LONGEST_NAME = 200
_CHOICES = 5
# What people add to their names: a role, pronouns, an employer, Discord's number.
_ADDITION = re.compile(r"(?<=.)(?:[(\[][^)\]]*[)\]]?|\s[|–—-]\s.*|#\d{4}$|\b(?:s?he|they)/\w+)")
_STROKED = str.maketrans("øłđħı", "oldhi")  # Unicode does not take these apart.


@dataclass(frozen=True)
class Person:
    name: str
    authors: tuple[str, ...]  # every name that they wrote under; none if they never wrote
    called: tuple[str, ...]  # the names by which others can only mean them, the fullest first
    note: str = ""  # says so, if nobody has the name

    def is_named(self, name: str | None) -> bool:
        return name is not None and _folded(name) in map(_folded, self.called)


def find_person(connection: Connection, name: str) -> Person:
    """Return the author with this name or word of a name. Raise if that fits several people."""
    return match_person(store.authors(connection), name)


def match_person(authors: Iterable[str], name: str) -> Person:
    """Match a name to an author, ignoring case, accents and additions such as a role.

    "ann" is Ann Ash if no other name has that word.
    """
    name = " ".join(name.encode(errors="replace").decode().split()).removeprefix("@")
    if not name or len(name) > _LONGEST_NAME:
        raise InputError(f"a person's name has 1 to {_LONGEST_NAME} characters")
    people = group_aliases(authors)
    wanted = _folded(name)
    matches = [one for one, own in people.items() if wanted in map(_folded, own)] or [
        one for one in people if f" {wanted} " in f" {one} "
    ]
    if len(matches) > 1:
        choices = " or ".join(_without_additions(people[one][0]) for one in matches[:_CHOICES])
        raise InputError(f"{name!r} could be {choices}; give the whole name")
    if not matches:
        near = _suggestion(wanted, {_folded(one): one for own in people.values() for one in own})
        return Person(
            name, (), (name,), f"Nobody named {shorten(name, 40)} has written here.{near}"
        )
    [whole] = matches
    called = list(dict.fromkeys(map(_without_additions, people[whole])))
    first = whole.split()[0]
    if len(first) > 1 and sum(one.split()[0] == first for one in people) == 1:
        called.append(called[0].split()[0])
    return Person(called[0], tuple(people[whole]), tuple(dict.fromkeys(called)))


def find_conversations(connection: Connection, names: Collection[str]) -> tuple[str, ...]:
    """Return the ids of the conversations with these names or ids, or else with these words."""
    known = store.conversations(connection) if names else []
    ids: list[str] = []
    for name in names:
        wanted = _normalise(name)
        found = (
            [id_ for id_, own in known if name.strip().lstrip("#") in (id_, own.lstrip("#"))]
            or [id_ for id_, own in known if _normalise(own) == wanted]
            or [id_ for id_, own in known if f" {wanted} " in f" {_normalise(own)} "]
        )
        if not found:
            near = _suggestion(wanted, {_normalise(own): own for _, own in known})
            raise NotFoundError(f"the archive has no conversation named {name[:80]!r}.{near}")
        ids += found
    return tuple(sorted(set(ids)))


def group_aliases(authors: Iterable[str]) -> dict[str, list[str]]:
    """Map each person's folded whole name to the names that they used, the shortest first."""
    people: dict[str, list[str]] = {}
    for author in sorted(authors, key=lambda author: (len(author), author)):
        if folded := _folded(author):
            people.setdefault(folded, []).append(author)
    fuller: dict[str, list[str]] = {}
    for whole in (one for one in people if " " in one):
        for short in (whole.split()[0], whole.replace(" ", "")):
            fuller.setdefault(short, []).append(whole)
    for short, (whole, *others) in fuller.items():
        if short in people and not others:
            people[whole] += people.pop(short)
    return people


def _suggestion(wanted: str, names: dict[str, str]) -> str:
    by_word = {word: name for folded, name in names.items() for word in folded.split()} | names
    close = dict.fromkeys(by_word[one] for one in get_close_matches(wanted, by_word, cutoff=0.75))
    return f" Did you mean {' or '.join(shorten(one, 40) for one in close)}?" if close else ""


def _without_additions(name: str) -> str:
    return " ".join(_ADDITION.sub(" ", name).split()) or name


@lru_cache(maxsize=100_000)  # A page looks its reader up among all authors.
def _folded(name: str) -> str:
    return _normalise(_without_additions(name))


def _normalise(name: str) -> str:
    """Return the name in lower case, without accents or signs. One of signs alone is unchanged."""
    letters = unicodedata.normalize("NFKD", name.casefold()).translate(_STROKED)
    kept = (
        letter if unicodedata.category(letter)[0] in "LMN" else " "
        for letter in letters
        if not "\u0300" <= letter <= "\u036f"
    )
    return " ".join("".join(kept).split()) or name.strip()
