"""Carries out a model's lookups, and ranks what each finds, as only the first part will fit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from itertools import accumulate
from operator import attrgetter

from stack_pipeline.analysis.search.questions import subject_words
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.core.errors import InputError
from stack_pipeline.core.formatting import counted
from stack_pipeline.core.records import Message
from stack_pipeline.llm.citations import WHOLE_CHARACTERS, Finding, Outline, Reference
from stack_pipeline.llm.prompt import token_upper_bound
from stack_pipeline.llm.quoting import clean_model_text, quote, quote_name
from stack_pipeline.llm.tasks.research import Lookup, OnStep, Result, in_turn, unwatched
from stack_pipeline.services.finding.browsing import LONGEST_PAGE, list_channels, read_messages
from stack_pipeline.services.finding.filters import Filters, parse_filters, scope_of
from stack_pipeline.services.finding.search import (
    LONGEST_QUERY,
    Hit,
    Results,
    matches_in_stack,
    search,
)
from stack_pipeline.store.archive.messages import fetch_messages, messages_on
from stack_pipeline.store.queries.search import stacks_of
from stack_pipeline.store.queries.stacks import stack_members, stack_titles
from stack_pipeline.store.readers.feedback import PointFeedback
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.cleaning import shorten

_HITS = 20  # Beyond these a stack seldom has more than one of the words.
_EXCERPT_CHARACTERS = 500
_FULLER_HITS, _FULLER_CHARACTERS = 3, 1200  # for their best match and the message after it
_DATED_HITS, _DATED_MATCHES = 10, 4
_FIELD_CHARACTERS = 120
_LATEST_HITS, _LIKELY_ANSWERS, _DECISIONS = 3, 14, 5  # in the opening
_ANCHORS = 3  # the matches in a stack around which it is read
_REACH = 20  # how far a search reads on from a stack's best match, if there is room
_TIME = attrgetter("created_at")


class Lookups:
    """The lookups for one question, in a model's `view` and within the user's own `filters`."""

    def __init__(
        self, view: Workspace, filters: Filters | None = None, on_step: OnStep = unwatched
    ) -> None:
        self._view, self._filters, self._on_step = view, filters or Filters(), on_step
        self.searched: list[str] = []  # in words for the user
        self._outlines: dict[str, Outline] = {}
        self._members: dict[str, dict[int, date]] = {}
        self._matches: set[int] = set()  # the best of each hit so far
        self._notes: dict[int, str] = {}
        with view.database.read() as connection:
            self._discredited = PointFeedback(connection).discredited_keys()

    def describe(self, room: int) -> str:
        """Return notes on the date, and on the archive's span and channels, in `room` tokens."""
        today = f"Today is {datetime.now(self._view.settings.zone):%A %Y-%m-%d}"
        page = list_channels(self._view, self._filters, LONGEST_PAGE)
        if not (channels := sorted(page.items, key=lambda one: -one.message_count)):
            return f"[{today}. The archive is empty]"
        first, last = min(c.first_day for c in channels), max(c.last_day for c in channels)
        names = [quote_name(one.name) for one in channels]
        fitting = sum(size <= room for size in accumulate(map(token_upper_bound, names)))
        more = f" and {page.total - fitting} more" * (page.total > fitting)
        limits = _limits(self._filters, quote_name)
        return (
            f"[{today}. The archive runs from {first} to {last}. "
            f"Its channels: {' '.join(names[:fitting])}{more}]"
        ) + f"\n[The user allows only messages{limits}]" * bool(limits)

    def opening(self, question: str, sources: Sequence[Reference]) -> list[Result]:
        """Return the best and the latest hits for a question, and the first of `sources`."""
        question = question[:LONGEST_QUERY]
        self._begin(question, self._filters)
        noted = [one for one in sources if one.note]
        self._notes |= {one.message.key: one.note for one in noted}
        results = search(self._view, question, self._filters, _HITS)
        hits = results.hits
        best = self._around(hits, self._filters, question)
        latest = self._around(_by_time(hits, "latest")[:_LATEST_HITS], self._filters, question)
        likely = [one.message for one in in_turn([sources[:_LIKELY_ANSWERS], noted[:_DECISIONS]])]
        lately = in_turn(own[:2] for own in latest.values())
        others = in_turn([self._findings(likely, question), lately])
        return [
            Result(f"A search for the question {_tally(results)}", _best_first(best.values())),
            Result("Likely answers, and the latest of those stacks", others),
        ]

    def in_period(self, words: str, within: Filters, period: str) -> Result:
        """Return the hits for the rest of a question within the period that it names."""
        self._begin(words := " ".join(words.split()), within)
        results = search(self._view, words, within, _HITS)
        found = _best_first(self._around(results.hits, within, words).values())
        return Result(f"The question's period is {period}. A search in it {_tally(results)}", found)

    def recall(self, question: str, keys: Sequence[int]) -> Result:
        """Return an earlier question, with those of its answer's messages that may be shown now."""
        with self._view.database.read() as connection:
            found = fetch_messages(connection, keys)
        cited = self._findings([found[key] for key in keys if key in found], question)
        whence = ". Our reply cited these messages, in this order" * bool(cited)
        note = f"The user may be following up their earlier question {quote(question)}{whence}"
        return Result(note, cited, names_messages=True)

    def look_up(self, lookup: Lookup, stacks: Mapping[str, Outline]) -> Result:
        """Carry out a lookup, given the stacks by handle. A bad one gives only a note."""
        given = {
            name: text
            for name, value in lookup.model_dump(exclude_defaults=True).items()
            if (text := clean_model_text(value, _FIELD_CHARACTERS))
        }
        fields = ", ".join(f"{name} {quote(text)}" for name, text in given.items())
        try:
            result = self._carry_out(Lookup.model_validate(given), stacks)
        except InputError as error:
            result = Result(f"failed with {quote(str(error), 2 * _FIELD_CHARACTERS)}")
        return replace(result, note=f"Your lookup ({fields}) {result.note}")

    def _carry_out(self, lookup: Lookup, stacks: Mapping[str, Outline]) -> Result:
        filters = self._narrowed(lookup)
        if lookup.stack:
            if not (stack := stacks.get(f"s{lookup.stack.lower().removeprefix('s')}")):
                raise InputError("there is no such stack: give a handle such as s1")
            self._on_step(f"Reading “{shorten(stack.title, _FIELD_CHARACTERS)}”")
            return self._read(lookup, filters, stack)
        self._begin(lookup.words, filters)
        if not lookup.words:
            return self._read(lookup, filters)
        results = search(self._view, lookup.words, filters, _HITS)
        found = self._around(_by_time(results.hits, lookup.order), filters, lookup.words)
        return Result(_tally(results), _best_first(found.values()))

    def _narrowed(self, lookup: Lookup) -> Filters:
        zone, user = self._view.settings.zone, self._filters
        own = parse_filters(zone, lookup.person, lookup.channel, lookup.since, lookup.until)
        return replace(
            user.within(own.since, own.until),
            person=user.person or own.person,
            conversation=user.conversation or own.conversation,
        )

    def _begin(self, words: str, filters: Filters) -> None:
        """Tell of a search or a reading. One with a bad filter raises, and is not told."""
        with self._view.database.read() as connection:
            scope_of(connection, filters)
        subject = f"“{shorten(words, _FIELD_CHARACTERS)}”" if words else "messages"
        what = subject + _limits(filters, str)
        self._on_step(f"{'Searching for' if words else 'Reading'} {what}")
        if what not in self.searched:
            self.searched.append(what)

    def _around(
        self, hits: Sequence[Hit], filters: Filters, words: str
    ) -> dict[str, list[Finding]]:
        """Return each hit's matches by stack, with what follows them and the stack's two ends.

        An answer seldom repeats the words of its question, and the last word may overturn it.
        """
        self._outline(message for hit in hits for message in hit.messages)
        wanted: dict[int, date] = {}
        for hit in hits:
            members = self._members.get(hit.stack_id, {})
            keys = list(members)
            if matches := [keys.index(m.key) for m in hit.messages if m.key in members]:
                self._matches.update(keys[place] for place in matches[:_ANCHORS])
                best, *others = matches
                context = [best + 1, len(keys) - 1, 0, best + 2, *(at + 1 for at in others[:2])]
                nearby = range(max(0, best - 2), best + _REACH)
                places = dict.fromkeys([best, *in_turn([context, others]), *nearby])
                wanted |= {keys[at]: members[keys[at]] for at in places if at < len(keys)}
        by_stack: dict[str, list[Finding]] = {hit.stack_id: [] for hit in hits}
        for one in self._findings(self._allowed(wanted, filters), words):
            by_stack.setdefault(one.stack.id, []).append(one)
        for own in list(by_stack.values())[:_FULLER_HITS]:
            own[:2] = [replace(one, limit=_FULLER_CHARACTERS) for one in own[:2]]
        return by_stack

    def _allowed(self, wanted: Mapping[int, date], filters: Filters) -> list[Message]:
        """Return those of the messages, given as days by key, that the filters allow, in order."""
        with self._view.database.read() as connection:
            scope, found = scope_of(connection, filters), messages_on(connection, wanted)
        return [found[k] for k, day in wanted.items() if k in found and scope.allows(found[k], day)]

    def _read(self, lookup: Lookup, filters: Filters, stack: Outline | None = None) -> Result:
        stack_id = stack.id if stack else None
        page = read_messages(self._view, filters, stack_id, LONGEST_PAGE)
        listed = [one.message for one in page.items]
        if page.total > LONGEST_PAGE and lookup.order != "earliest":
            offset = max(LONGEST_PAGE, page.total - LONGEST_PAGE)
            last = read_messages(self._view, filters, stack_id, LONGEST_PAGE, offset)
            listed += [one.message for one in last.items]
        if stack and lookup.order == "best" and page.total > len(listed):
            listed = self._with_middle(listed, stack, lookup.words, filters)
        limit = WHOLE_CHARACTERS if stack else _EXCERPT_CHARACTERS
        found = self._findings(listed, lookup.words, limit)
        if lookup.order == "latest":
            found.reverse()
        elif lookup.order == "best":
            found = self._nearest_first(found, lookup.words) if stack else _ends_first(found)
        return Result(f"has {counted(page.total, 'message')}", found)

    def _with_middle(
        self, ends: Sequence[Message], stack: Outline, words: str, filters: Filters
    ) -> list[Message]:
        """Return a long stack's two ends and the messages around its anchors, in order."""
        members = self._members[stack.id]
        keys = list(members)
        hits = matches_in_stack(self._view, words, filters, stack.id) if words else self._matches
        matches = self._allowed({key: members[key] for key in hits if key in members}, filters)
        wanted = {one.key for one in ends}
        for anchor in self._anchors(matches, words):
            at = keys.index(matches[anchor].key)
            wanted.update(keys[max(0, at - LONGEST_PAGE // 4) : at + LONGEST_PAGE // 2])
        return self._allowed({key: day for key, day in members.items() if key in wanted}, filters)

    def _anchors(self, messages: Sequence[Message], words: str) -> list[int]:
        """Return the places of the messages that best fit the words, or else of earlier hits."""
        query = _plain_query(words)
        fit = [query.coverage(m.content) if words else m.key in self._matches for m in messages]
        return [at for at in sorted(range(len(fit)), key=lambda at: -fit[at])[:_ANCHORS] if fit[at]]

    def _nearest_first(self, found: list[Finding], words: str) -> list[Finding]:
        """Order a stack by distance from its anchors and its ends."""
        anchors = [*self._anchors([one.message for one in found], words), 0, len(found) - 1]

        def distance(at: int) -> int:  # What follows a message tells more than what precedes it.
            return min(max(at - anchor, 2 * (anchor - at)) for anchor in anchors)

        return [found[at] for at in sorted(range(len(found)), key=distance)]

    def _findings(
        self, messages: Sequence[Message], words: str, limit: int = _EXCERPT_CHARACTERS
    ) -> list[Finding]:
        """Return the messages with their stacks and excerpts, but not the discredited ones."""
        stack_of, query = self._outline(messages), _plain_query(words)
        return [
            Finding(message, stack_of[message.key], query, limit, self._notes.get(message.key, ""))
            for message in messages
            if message.key in stack_of and message.key not in self._discredited
        ]

    def _outline(self, messages: Iterable[Message]) -> dict[int, Outline]:
        """Return the stack of each message that has one, by key. Each stack is loaded once."""
        by_key = {message.key: message for message in messages}
        with self._view.database.read() as connection:
            stack_of = stacks_of(connection, by_key)
            new = set(stack_of.values()) - self._outlines.keys()
            titles = stack_titles(connection, new)
            self._members |= stack_members(connection, new)
        for key, stack_id in stack_of.items():
            if stack_id not in self._outlines and (members := self._members.get(stack_id)):
                self._outlines[stack_id] = Outline(
                    stack_id,
                    titles.get(stack_id, ""),
                    by_key[key].conversation_name,
                    min(members.values()),
                    max(members.values()),
                    {member: place for place, member in enumerate(members)},
                )
        return {key: self._outlines[id_] for key, id_ in stack_of.items() if id_ in self._outlines}


def _by_time(hits: Sequence[Hit], order: str) -> Sequence[Hit]:
    """Return the hits in that order. By time only the best count, or a stray word would lead."""
    if order == "best":
        return hits
    in_order = partial(sorted, reverse=order == "latest")
    dated = (
        replace(hit, messages=tuple(in_order(hit.messages[:_DATED_MATCHES], key=_TIME)))
        for hit in hits[:_DATED_HITS]
    )
    return in_order(dated, key=lambda hit: hit.messages[0].created_at)


def _best_first(rankings: Iterable[Sequence[Finding]]) -> list[Finding]:
    """Merge the stacks' rankings, so that the nth stack gets an nth of the first one's room."""
    costs = [
        (rank * place, one)
        for rank, own in enumerate(rankings, 1)
        for place, one in enumerate(own, 1)
    ]
    return [one for _, one in sorted(costs, key=lambda pair: pair[0])]


def _ends_first(found: Sequence[Finding]) -> list[Finding]:
    """Order a period's messages to show how each stack began and ended, the busiest first."""
    by_stack: dict[str, list[Finding]] = {}
    for one in found:
        by_stack.setdefault(one.stack.id, []).append(one)
    busiest = sorted(by_stack.values(), key=len, reverse=True)
    return _best_first(in_turn([own, own[::-1]])[: len(own)] for own in busiest)


def _plain_query(text: str) -> Query:
    """Return a query for choosing excerpts, in which all words count alike."""
    words = subject_words(text)
    return Query(text, words, {word.family: 1 / len(words) for word in words}, None)


def _tally(results: Results) -> str:
    respelt = f"was respelt as {quote(results.corrected, 2 * _FIELD_CHARACTERS)} and "
    return f"{respelt * bool(results.corrected)}matched {counted(results.stack_count, 'stack')}"


def _limits(filters: Filters, quoted: Callable[[str], str]) -> str:
    """Return the filters in words, such as " by Ann since 2026-03-02"."""
    names = {"by": filters.person, "in": filters.conversation}
    days = {"since": filters.since, "until": filters.until}
    given = {word: quoted(name) for word, name in names.items() if name} | days
    return "".join(f" {word} {value}" for word, value in given.items() if value)
