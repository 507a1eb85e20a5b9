"""SQL conditions that select the messages of a period, or the rows of some stacks."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

from stack_pipeline.core.records import Message
from stack_pipeline.store.archive.arrivals import Arrivals
from stack_pipeline.store.db.database import among

# Its parameter is `ids_parameter`. One JSON text binds far faster than a list of strings.
AMONG_IDS = "stack_id IN (SELECT unnest(?::JSON::VARCHAR[]))"


def ids_parameter(ids: Iterable[str]) -> str:
    return json.dumps(list(ids))


@dataclass(frozen=True)
class Period:
    """A range of days, both ends included, perhaps limited to some arrivals or conversations."""

    first: date = date.min
    last: date = date.max
    arrivals: Arrivals | None = None
    conversation_ids: tuple[str, ...] = ()  # Empty means all.

    def covers(self, message: Message, zone: ZoneInfo) -> bool:
        return (
            self.first <= message.created_at.astimezone(zone).date() <= self.last
            and (self.arrivals is None or message.arrival in self.arrivals)
            and (not self.conversation_ids or message.conversation_id in self.conversation_ids)
        )

    def days(self) -> str:
        """Return an SQL condition for any table with a `day`."""
        return f"day BETWEEN DATE '{self.first.isoformat()}' AND DATE '{self.last.isoformat()}'"

    def messages(self) -> str:
        """Return an SQL condition for `messages`."""
        conditions = [self.days()]
        if self.arrivals:
            after, through = self.arrivals.after, self.arrivals.through
            conditions.append(f"arrival > {after:d} AND arrival <= {through:d}")
            conditions.append(f"NOT {among('arrival', self.arrivals.excluded)}")
        if self.conversation_ids:
            conditions.append(f"conversation_id IN ({_sql_literals(self.conversation_ids)})")
        return " AND ".join(conditions)

    def parts(self) -> str:
        """Return a subquery like `summaries`, whose counts cover only the period's messages."""
        whole_days = f"(FROM summaries WHERE {self.days()})"
        if self.arrivals is None and not self.conversation_ids:
            return whole_days
        return f"""(
            SELECT importance, covered.*
            FROM {whole_days} whole JOIN (
                SELECT day, stack_id, count(*) AS message_count,
                    count_if(is_bot OR feed_subject != 0) AS bot_count, max(created_at) AS ended_at,
                    list(author ORDER BY created_at DESC, key) AS participants,
                    list(conversation_name ORDER BY created_at, key) AS conversations
                FROM placements JOIN messages USING (day, key)
                LEFT JOIN validated_units USING (day, key) WHERE {self.messages()} GROUP BY ALL
            ) covered USING (day, stack_id)
        )"""


def _sql_literals(ids: tuple[str, ...]) -> str:
    """Write the ids in hex, so that no id from an export can be read as SQL."""
    return ", ".join(f"decode(from_hex('{one.encode().hex()}'))" for one in ids)
