"""The topics of a corpus, with the names that their participants gave them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from benchmarks.corpora import Row, as_messages
from stack_pipeline.records import Message


@dataclass(frozen=True)
class NamedTopic:
    name: str
    messages: list[Message]

    def days(self) -> list[list[Message]]:
        return [list(own) for _, own in groupby(self.messages, lambda m: m.created_at.date())]


def named_topics(rows: Sequence[Row]) -> list[NamedTopic]:
    groups = defaultdict(list)
    for row in rows:
        if row["gold"] is not None:
            groups[row["gold"]].append(row)
    return [NamedTopic(own[0].get("gold_title", ""), as_messages(own)) for own in groups.values()]
