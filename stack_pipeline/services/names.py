"""From a name that a user types to the people and conversations of the archive."""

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
    """The author with this name or word of a name. It is an error if that fits several people."""
    return person_among(store.authors(connection), name)


def person_among(authors: Iterable[str], name: str) -> Person:
    """Case, accents and additions do not count. "ann" is Ann Ash if no other name begins so."""
    name = " ".join(name.encode(errors="replace").decode().split()).removeprefix("@")
    if not name or len(name) > _LONGEST_NAME:
        raise InputError(f"a person's name has 1 to {_LONGEST_NAME} characters")
    people = _people(authors)
    wanted = _folded(name)
    matches = [one for one, own in people.items() if wanted in map(_folded, own)] or [
        one for one in people if f" {wanted} " in f" {one} "
    ]
    if len(matches) > 1:
        choices = " or ".join(_bare(people[one][0]) for one in matches[:_CHOICES])
        raise InputError(f"{name!r} could be {choices}; give the whole name")
    if not matches:
        near = _near(wanted, {_folded(one): one for own in people.values() for one in own})
        return Person(
            name, (), (name,), f"Nobody named {shorten(name, 40)} has written here.{near}"
        )
    [whole] = matches
    called = list(dict.fromkeys(map(_bare, people[whole])))
    first = whole.split()[0]
    if len(first) > 1 and sum(one.split()[0] == first for one in people) == 1:
        called.append(called[0].split()[0])
    return Person(called[0], tuple(people[whole]), tuple(dict.fromkeys(called)))


def find_conversations(connection: Connection, names: Collection[str]) -> tuple[str, ...]:
    """The ids of the conversations with these names or ids, or else with these words in a name."""
    known = store.conversations(connection) if names else []
    ids: list[str] = []
    for name in names:
        wanted = _words(name)
        found = (
            [id_ for id_, own in known if name.strip().lstrip("#") in (id_, own.lstrip("#"))]
            or [id_ for id_, own in known if _words(own) == wanted]
            or [id_ for id_, own in known if f" {wanted} " in f" {_words(own)} "]
        )
        if not found:
            near = _near(wanted, {_words(own): own for _, own in known})
            raise NotFoundError(f"the archive has no conversation named {name[:80]!r}.{near}")
        ids += found
    return tuple(sorted(set(ids)))


def _people(authors: Iterable[str]) -> dict[str, list[str]]:
    """Each person's folded whole name, with the names that they wrote under, the plainest first."""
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


def _near(wanted: str, names: dict[str, str]) -> str:
    by_word = {word: name for folded, name in names.items() for word in folded.split()} | names
    close = dict.fromkeys(by_word[one] for one in get_close_matches(wanted, by_word, cutoff=0.75))
    return f" Did you mean {' or '.join(shorten(one, 40) for one in close)}?" if close else ""


def _bare(name: str) -> str:
    return " ".join(_ADDITION.sub(" ", name).split()) or name


@lru_cache(maxsize=100_000)  # A page looks its reader up among all authors.
def _folded(name: str) -> str:
    return _words(_bare(name))


def _words(name: str) -> str:
    """In lower case, without accents or signs. A name of signs alone stays as it is."""
    letters = unicodedata.normalize("NFKD", name.casefold()).translate(_STROKED)
    kept = (
        letter if unicodedata.category(letter)[0] in "LMN" else " "
        for letter in letters
        if not "\u0300" <= letter <= "\u036f"
    )
    return " ".join("".join(kept).split()) or name.strip()
