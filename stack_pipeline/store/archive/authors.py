"""Lists the archive's authors, each known by the source's id or else by a name in one app."""

from dataclasses import dataclass, field
from datetime import datetime

from stack_pipeline.store.archive.identity import WHO
from stack_pipeline.store.archive.postponing import MESSAGES_OR_WAITING
from stack_pipeline.store.db.database import Connection, select
from stack_pipeline.store.merge.pairing import text_hash

ACCOUNT = "id:"
UNATTRIBUTED = "other:"  # a name's deleted messages and set-aside records, where they have no id


@dataclass(slots=True, eq=False)
class Author:
    who: str  # as `WHO` gives it, or UNATTRIBUTED and a name
    author_id: str | None = None  # Of someone whose messages are all deleted, only a hash is left.
    names: dict[str, set[str]] = field(default_factory=dict)  # each with where it was used
    messages: int = 0
    latest: datetime | None = None
    deleted: set[int] = field(default_factory=set)  # keys
    set_aside: int = 0

    def is_called(self, *names: str) -> bool:
        return not {name.lower() for name in names}.isdisjoint(map(str.lower, self.names))


def authors(connection: Connection, guesses: list[str]) -> list[Author]:
    """List all authors. `guesses` are names to try on the hashes that deleted messages keep."""
    found: dict[str, Author] = {}

    def author(who: str, name: str | None) -> Author:
        one = found.setdefault(who.lower(), Author(who))
        if name:
            one.names.setdefault(name, set())
        return one

    sql = f"""
        SELECT {WHO} AS who, author_id, author, list(DISTINCT conversation_name) AS places,
            count(*) AS messages, max(created_at) AS latest
        FROM {MESSAGES_OR_WAITING} GROUP BY ALL ORDER BY latest, who, author
    """
    for row in select(connection, sql):
        one = author(row["who"], row["author"])
        one.names[row["author"]].update(row["places"])
        one.author_id, one.latest = row["author_id"], row["latest"]
        one.messages += row["messages"]
    sql = "SELECT author, author_id, count(*) FROM set_aside WHERE created_at IS NULL GROUP BY ALL"
    for name, own_id, records in connection.execute(sql).fetchall():
        one = author(ACCOUNT + text_hash(own_id) if own_id else UNATTRIBUTED + name, name)
        one.author_id = own_id
        one.set_aside += records
    names = {text_hash(n): n for n in (*guesses, *(n for one in found.values() for n in one.names))}
    sql = """
        SELECT key, max(author_hash), max(author_id_hash) FROM past_texts
        ANTI JOIN messages USING (key)
        GROUP BY key HAVING count(text_hash) > 0 AND NOT bool_or(fate = 'forgotten') ORDER BY key
    """
    for key, name_hash, id_hash in connection.execute(sql).fetchall():
        name = names.get(name_hash)
        if id_hash or name:
            author(ACCOUNT + id_hash if id_hash else f"{UNATTRIBUTED}{name}", name).deleted.add(key)
    return list(found.values())
