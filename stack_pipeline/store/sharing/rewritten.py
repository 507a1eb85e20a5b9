"""Builds the rows that an audience gets in place of those with withheld or masked content."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, date
from functools import cache, partial
from typing import Any

from stack_pipeline.analysis.points.closing import subject_stems
from stack_pipeline.core.records import Message
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection, Row, among, select
from stack_pipeline.store.queries.period import AMONG_IDS, ids_parameter
from stack_pipeline.store.queries.points import POINT_COLUMNS, point_from_values, point_row
from stack_pipeline.store.queries.stacks import summary_from_row
from stack_pipeline.store.sharing.redaction import Redaction, Secrets
from stack_pipeline.store.sharing.screen import MENTION, Screen
from stack_pipeline.store.sharing.secret_keys import secret_keys

WITHHELD_REPLY = "This reply drew on messages that are not shared, so it is withheld."


def masked_messages(connection: Connection, screen: Screen, is_shown: str) -> list[Row]:
    """Return the key, content and thread title of each message that masking changes.

    `is_shown` is an SQL condition that selects the visible messages.
    """
    suspect = among("key", secret_keys(connection))
    if screen.masks_names:
        suspect += f" OR regexp_matches(concat_ws(' ', content, thread_title), '{MENTION}')"
    sql = f"SELECT key, content, thread_title FROM messages WHERE {is_shown} AND ({suspect})"
    changed, mask = [], cache(screen.masked)  # A thread's messages share their title.
    for row in select(connection, sql):
        masked = {name: row[name] and mask(row[name]) for name in row.keys() - {"key"}}
        if row | masked != row:
            changed.append(row | masked)
    return changed


def redact_summaries(
    connection: Connection, screen: Screen, stacks: Collection[str]
) -> dict[str, list[Row]]:
    """Return these stacks' redacted summaries and points by table, for their visible days."""
    ids = [ids_parameter(stacks)]
    placed: dict[str, list[Row]] = defaultdict(list)
    sql = f"""
        SELECT stack_id, day, key, coalesce(feed_subject, 0) != 0 AS is_feed
        FROM placements LEFT JOIN validated_units USING (day, key) WHERE {AMONG_IDS}
    """
    for row in select(connection, sql, ids):
        placed[row["stack_id"]].append(row)
    keys = (row["key"] for own in placed.values() for row in own)
    messages = {key: m for key, m in fetch_messages(connection, keys).items() if screen.shows(m)}
    order = {key: number for number, key in enumerate(messages)}
    stored: dict[str, list[Row]] = defaultdict(list)
    for row in select(connection, f"FROM summaries WHERE {AMONG_IDS} ORDER BY day", ids):
        stored[row["stack_id"]].append(row)
    points = defaultdict(list)
    sql = f"""
        SELECT stack_id, day, subject, line, made_at, conversation_id, {POINT_COLUMNS}
        FROM points WHERE {AMONG_IDS} ORDER BY position
    """
    for values in connection.execute(sql, ids).fetchall():
        points[values[:2]].append(values[2:])
    redacted: dict[str, list[Row]] = {"summaries": [], "points": []}
    for stack, rows in stored.items():
        own = sorted(placed[stack], key=lambda row: order.get(row["key"], -1))
        for row in rows:
            row["points"] = points[stack, row["day"]]
        for row in _redact_stack(screen, rows, own, messages):
            redacted["points"] += row.pop("points")
            redacted["summaries"].append(row)
    return redacted


def redact_replies(connection: Connection, screen: Screen, altered: str) -> Iterator[Row]:
    """Yield the redacted turns of `stacks decide` that used a message in the table `altered`."""
    turns = select(
        connection,
        f"FROM deliberation_turns WHERE list_has_any(sources || cited, ARRAY(FROM {altered}))",
    )
    for turn in turns:
        sources = list(fetch_messages(connection, turn["sources"] + turn["cited"]).values())
        reply = Secrets(sources).removed_from(screen.without_names(turn["reply"]))
        if reply is None or not all(map(screen.shows, sources)):
            yield turn | {"reply": WITHHELD_REPLY, "cited": [], "sources": []}
        else:
            yield turn | {"reply": reply}


def _redact_stack(
    screen: Screen, rows: Sequence[Row], placed: Sequence[Row], messages: Mapping[int, Message]
) -> Iterator[Row]:
    """Yield a stack's redacted summaries, each with the rows of its `points`.

    A summary builds on the previous one, so all are mixed from the first withheld message on.
    """
    shown = [one for one in placed if one["key"] in messages]
    withheld_days = {one["day"] for one in placed if one["key"] not in messages}
    own = [messages[one["key"]] for one in shown]
    redaction_for = cache(partial(Redaction, screen, own))  # Most stacks need only one kind.
    unmixed_title = ""
    for row in rows:
        if not (today := [one for one in shown if one["day"] == row["day"]]):
            continue
        is_mixed = any(day <= row["day"] for day in withheld_days)
        redaction = redaction_for(is_mixed)
        summary = redaction.summary(summary_from_row(row | {"points": ()}))
        unmixed_title = unmixed_title if is_mixed else summary.title
        said = {one["key"]: messages[one["key"]] for one in today}
        points = list(_redact_points(redaction, row["day"], row["stack_id"], row["points"]))
        weights = (point["weight"] for point in points if point["key"] in said)
        yield row | {
            "title": unmixed_title or summary.title,
            "summary": summary.summary,
            "news": summary.news,
            "keywords": summary.keywords,
            "points": points,
            "notes": "",
            "written_by": "" if is_mixed else row["written_by"],
            "removed": None,
            "input_hash": None,
            "importance": max(weights, default=0.0)
            if row["day"] in withheld_days
            else row["importance"],
            "started_at": min(message.created_at for message in said.values()),
            "ended_at": max(message.created_at for message in said.values()),
            "message_count": len(said),
            "bot_count": sum(one["is_feed"] or said[one["key"]].is_bot for one in today),
            "participants": list(dict.fromkeys(m.author for m in reversed(said.values()))),
            "conversations": list(dict.fromkeys(m.conversation_name for m in said.values())),
        }


def _redact_points(
    redaction: Redaction, day: date, stack_id: str, stored: Sequence[Sequence[Any]]
) -> Iterator[Row]:
    """Yield the rows of those points of one summary that may be seen."""
    for position, (subject, line, made_at, conversation_id, *values) in enumerate(stored):
        original = point_from_values(values)
        if (point := redaction.point(original)) is None:
            continue
        row = point_row(day, stack_id, position, point)
        if made_at and point.keys[0] in redaction.messages:
            row.update(
                # The stored stems may be those of a secret.
                subject=subject if point.text == original.text else subject_stems(point),
                line=redaction.line(line, point.keys[0]),
                made_at=made_at.replace(tzinfo=UTC),
                conversation_id=conversation_id,
            )
        yield row
