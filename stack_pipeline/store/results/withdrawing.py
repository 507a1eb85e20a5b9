"""Removes text that was deleted or edited away at the source from the results, at once.

The next run analyses those days again. Until then the rest of each summary stays readable.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from stack_pipeline.store.db.database import Connection, Row, among, insert, select
from stack_pipeline.store.results import ledger
from stack_pipeline.store.results.encodings import delete_encodings
from stack_pipeline.text.markup import with_emoji
from stack_pipeline.text.words import STOP_WORDS, words

UNTITLED = "Changed since the last run"


def withdraw(connection: Connection, before: Sequence[Row], after: Mapping[int, Row]) -> None:
    """Remove the words that messages have lost from summaries, points, episodes and encodings.

    `before` holds the messages as they were, and `after` those that remain, by key.
    """
    lost, old_texts = {}, set()
    for old in before:
        new = after.get(old["key"])
        removed = set(words(old["content"])) - set(words(new["content"] if new else ""))
        if removed or not new:
            lost[old["key"]] = removed
        fields = ("content", "thread_title")
        old_texts |= {old[name] for name in fields if not new or new[name] != old[name]} - {None}
    if old_texts:  # In some apps a text is read with emoji for its shortcodes.
        delete_encodings(connection, {*old_texts, *map(with_emoji, old_texts)})
    if lost:
        _delete_points(connection, lost)
        _clean_groups(connection, lost, "summaries", "placements", "stack_id")
        _clean_groups(connection, lost, "episode_days", "episodes", "episode_id")


def _delete_points(connection: Connection, keys: Collection[int]) -> None:
    """Delete every point that cites one of these messages."""
    cited = "SELECT rowid AS id, unnest(other_keys) AS other FROM points"
    connection.execute(
        f"""
        DELETE FROM points WHERE {among("key", keys)}
            OR rowid IN (SELECT id FROM ({cited}) WHERE {among("other", keys)})
        """
    )


def _clean_groups(
    connection: Connection, lost: Mapping[int, set[str]], table: str, members: str, group: str
) -> None:
    """Clean the rows of each stack or episode, from the day of its first changed message on."""
    changed = f"FROM {members} WHERE {among('key', lost)}"
    since = f"SELECT {group}, min(day) AS since {changed} GROUP BY 1"
    stale = f"EXISTS (FROM ({since}) s WHERE s.{group} = {table}.{group} AND day >= since)"
    if not (rows := select(connection, f"FROM {table} WHERE {stale}")):
        return
    removed: defaultdict[str, set[str]] = defaultdict(set)
    for name, key in connection.execute(f"SELECT {group}, key {changed}").fetchall():
        removed[name] |= lost[key] - STOP_WORDS
    absent = {name: set(its_words) for name, its_words in removed.items()}
    remaining = f"{members} JOIN messages USING (key) SEMI JOIN ({since}) USING ({group})"
    for name, content in connection.execute(f"SELECT {group}, content FROM {remaining}").fetchall():
        absent[name].difference_update(words(content))
    written = {row[group] for row in rows if row.get("written_by")}
    for row in rows:
        _clean_row(row, removed[row[group]], absent[row[group]], row[group] in written)
    connection.execute(f"DELETE FROM {table} WHERE {stale}")
    insert(connection, table, rows)
    # An edit that is undone before the next run would leave these days looking done.
    ledger.reopen(connection, min(row["day"] for row in rows))


def _clean_row(row: Row, removed: set[str], absent: set[str], is_written: bool) -> None:
    """Blank prose that has a `removed` word, and a title or keyword that has an `absent` one.

    A word is absent if it was removed and no other message of the group has it.
    """
    if absent.intersection(words(row["title"])):
        row["title"] = UNTITLED
    for name in row.keys() & {"keywords", "tags"}:
        row[name] = [one for one in row[name] if absent.isdisjoint(words(one))]
    for name in row.keys() & {"summary", "news"}:
        row[name] = "" if removed.intersection(words(row[name])) else row[name]
    if "notes" in row:
        row["notes"] = ""
    if "removed" in row:
        row.update(removed=None, input_hash=None)
    if is_written:  # A model may have said the same in other words.
        row.update(title=UNTITLED, summary="", news="")
