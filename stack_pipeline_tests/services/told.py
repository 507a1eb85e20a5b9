"""Chats whose points a test states itself, so that no model decides what a reader is given."""

from dataclasses import dataclass, field
from datetime import date
from itertools import groupby

from stack_pipeline.core.records import Point
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.store.archive.messages import messages_by_day
from stack_pipeline.store.db.database import insert
from stack_pipeline.store.queries.points import point_row
from stack_pipeline_tests.chat import record

DAY = 86_400
PUBLIC = {"is_private": False}


@dataclass
class Said:
    """A message, and the point that it is if it has a kind. Its id is its stack and a number."""

    id: str
    text: str
    kind: str | None = None
    weight: float = 0.6
    day: int = 0
    author: str = "Ana"
    to: str | None = None  # the message that it responds to
    closes: str | None = None
    owner: str | None = None
    reactions: int = 0
    is_resolved: bool = False
    is_sure: bool = True  # of its kind
    more: dict = field(default_factory=dict)  # of its record

    @property
    def stack(self):
        return self.id.rstrip("0123456789").rstrip(".")


_CLOSED = {"decision": "superseded", "action": "done", "open_question": "answered"}


def tell(workspace, *chat, titles=None):
    """Store the messages, in this order within a day, and the results that a run would leave."""
    records = [
        record(one.id, one.day * DAY + at, one.text, one.author, **PUBLIC | one.more)
        for at, one in enumerate(chat)
    ]
    import_records(workspace, records)
    with workspace.database.write() as connection:
        days = messages_by_day(connection, date.min, date.max)
        stored = {message.id: (day, message) for day, own in days.items() for message in own}
        rows = {"placements": [], "validated_units": [], "summaries": [], "points": []}
        for one in chat:
            day, message = stored[one.id]
            base = {"day": day, "key": message.key, "unit_id": one.stack, "reason": ""}
            rows["placements"].append(base | {"stack_id": one.stack, "found_stack_id": one.stack})
            parent = one.to and stored[one.to][1].key
            rows["validated_units"].append(
                base | {"parent": parent, "confidence": 1.0, "runner_up_chance": 0.0}
            )
            if one.reactions or one.is_resolved:
                sql = "UPDATE messages SET reactions = ?, is_resolved = ? WHERE key = ?"
                connection.execute(sql, [one.reactions, one.is_resolved, message.key])
        ordered = sorted(chat, key=lambda one: (one.stack, one.day))
        for (stack, day), own in groupby(ordered, lambda one: (one.stack, one.day)):
            so_far = [one for one in ordered if one.stack == stack and one.day <= day]
            title = (titles or {}).get(stack, f"About {stack}")
            row = _summary(list(own), so_far, stored) | {"title": title}
            points = enumerate(row.pop("points"))
            rows["points"] += [point_row(row["day"], stack, *numbered) for numbered in points]
            rows["summaries"].append(row)
        for table, own in rows.items():
            insert(connection, table, own)


def _summary(today, so_far, stored):
    key = {one.id: stored[one.id][1].key for one in so_far}
    closer = {one.closes: key[one.id] for one in so_far if one.closes}
    points = [
        Point(
            one.kind if one.is_sure else "key_point",
            one.text,
            (key[one.id], key[one.to]) if one.to else (key[one.id],),
            one.author,
            one.owner,
            _CLOSED[one.kind] if one.id in closer else "current",
            closer.get(one.id),
            one.weight,
            possible_kind=None if one.is_sure else one.kind,
        )
        for one in so_far
        if one.kind
    ]
    messages = [stored[one.id][1] for one in today]
    return {
        "day": stored[today[0].id][0],
        "stack_id": today[0].stack,
        "summary": so_far[0].text,
        "keywords": [],
        "points": points,
        "notes": "",
        "news": today[0].text,
        "importance": max((one.weight or 0.5 for one in today if one.kind), default=0.0),
        "started_at": messages[0].created_at,
        "ended_at": messages[-1].created_at,
        "message_count": len(messages),
        "bot_count": sum(message.is_bot for message in messages),
        "participants": list(dict.fromkeys(message.author for message in reversed(messages))),
        "conversations": list(dict.fromkeys(message.conversation_name for message in messages)),
    }
