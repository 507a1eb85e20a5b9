"""The topics of a corpus, with the names that their participants gave them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from benchmarks.corpora import Row, as_messages
from benchmarks.encoding import MemoryEncodings
from stack_pipeline.analysis.points.stacks import summarise_stack
from stack_pipeline.core.records import Message, StackDay, Summary
from stack_pipeline.core.settings.analysis import SummarySettings

_SETTINGS = SummarySettings()


@dataclass(frozen=True)
class NamedTopic:
    name: str
    messages: list[Message]

    def days(self) -> list[list[Message]]:
        return [list(own) for _, own in groupby(self.messages, lambda m: m.created_at.date())]


def named_topics(rows: Sequence[Row]) -> list[NamedTopic]:
    groups = defaultdict(list)
    for row in rows:
        if row["gold"] is not None and not row.get("system"):
            groups[row["gold"]].append(row)
    return [NamedTopic(own[0].get("gold_title", ""), as_messages(own)) for own in groups.values()]


def summary_of(days: Sequence[Sequence[Message]]) -> Summary:
    """The account of one stack after these days."""
    account = Summary("", "", "")
    for own in days:
        previous = account if account.title else None
        day = StackDay("", own[0].created_at.date(), own, {}, previous)
        account = summarise_stack(day, MemoryEncodings(), _SETTINGS)
    return account
