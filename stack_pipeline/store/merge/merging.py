"""Merges spooled posts into the archive. SQL settles the plain cases, `versions` the rest."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import date
from pathlib import Path

from stack_pipeline.store.archive import arrivals, days, postponing, set_aside
from stack_pipeline.store.archive.identity import IS_FORGOTTEN, load_lines
from stack_pipeline.store.db.database import Connection, Row, among, column, insert, scalar, select
from stack_pipeline.store.merge import instagram, moving, positions, repairs, rereading, retracting
from stack_pipeline.store.merge.joining.joining import Joined, join_posts, take_over
from stack_pipeline.store.merge.pairing import Member, text_hash
from stack_pipeline.store.merge.versions import OPTIONAL_COLUMNS, Family
from stack_pipeline.store.results.withdrawing import withdraw

POST_COLUMNS = {
    "BIGINT": "sequence part family key root_key reactions swapped_family edit_key",
    "VARCHAR": "kind id_scope id author content conversation_id conversation_name thread_id "
    "author_id reply_to thread_title url former_author former_content former_conversation "
    "code_page",
    "TIMESTAMP": "created_at edited_at swapped_at",
    "BOOLEAN": "on_wall_clock is_bot is_resolved may_move is_inferred lacks_text",
    "DATE": "day swapped_day",
}
_COPIED = (
    *("key", "family", "id", "created_at", "day", "author", "content", "conversation_id"),
    *("conversation_name", "edited_at", "edit_key", "is_bot", *OPTIONAL_COLUMNS),
)
_TEXT_DIGEST = "md5_number(author || chr(31) || content) AS text_digest"
_UNNUMBERED = {"arrival": None, "reactions": 0, "is_resolved": False}
_POSTS_AT_ONCE = 20_000


def merge(
    connection: Connection, posts_file: Path, is_live: bool = False
) -> tuple[Counter[str], Joined]:
    """Merge a spool's posts, and count them by outcome. Call it in a transaction.

    `is_live` says that they come from a sync, and so show how things stand now.
    """
    load_lines(connection, "posts", posts_file, POST_COLUMNS)
    was_postponed = postponing.restore(connection)
    set_aside.release_edits(connection)
    outcomes = Counter(forgotten=scalar(connection, f"DELETE FROM posts WHERE {IS_FORGOTTEN}"))
    outcomes["known"] = instagram.drop_known_edits(connection)
    forged: set[int] = set()
    if needs_repairs := repairs.are_needed(connection):
        repairs.match_generic_records(connection)
        repairs.identify_edit_senders(connection)
        forged = repairs.find_forged_edits(connection)
    corrected, corrected_days = rereading.correct_messages(connection, is_live)
    retracted, retracted_days = retracting.retract_edits(connection, forged)
    moved, changed_days = moving.move_messages(connection, is_live)
    joined = join_posts(connection)
    changed_days |= take_over(connection, joined)
    # Joining has given posts the names that the archive knows.
    outcomes["forgotten"] += scalar(connection, f"DELETE FROM posts WHERE {IS_FORGOTTEN}")
    if needs_repairs:  # Only now do moved posts have the families of their past texts.
        repairs.mark_inferred_deletions(connection, is_live)
    _classify(connection)
    outcomes.update(
        dict(connection.execute("SELECT outcome, count(*) FROM plain GROUP BY 1").fetchall())
    )
    roots = _stored_roots_that_posts_mark(connection)
    changed_days |= _merge_conflicts(connection, outcomes, is_live)
    added = "posts JOIN plain USING (sequence) WHERE outcome = 'new'"
    changed_days |= set(column(connection, f"SELECT DISTINCT day FROM {added}"))
    connection.execute(
        f"""
        INSERT INTO messages BY NAME
        SELECT {", ".join(_COPIED)}, position
        FROM posts JOIN (
            SELECT sequence, row_number() OVER (PARTITION BY created_at ORDER BY sequence) - 1
                AS position
            FROM {added}
        ) USING (sequence)
        ORDER BY created_at, sequence
        """
    )
    changed_days |= positions.renumber(connection)
    _update_reactions(connection)
    roots += _mark_roots(connection)
    postponed = postponing.postpone(connection)
    arrivals.number_new_messages(connection)
    rereading.count_as_edited(connection, outcomes, corrected - moved)
    refilled = column(connection, "SELECT key FROM placed WHERE outcome = 'edited'")
    outcomes["edited"] += len(retracted.difference(refilled))
    _recount(connection, outcomes, moved, was_postponed.keys(), postponed)
    days.refresh(
        connection, changed_days | corrected_days | retracted_days | set(was_postponed.values())
    )
    days.reopen_for_roots(connection, roots)
    return outcomes, joined


def _classify(connection: Connection) -> None:
    """Sort the posts into `plain` (simply new or known) and the families in `conflicts`."""
    # The span lets DuckDB skip the text of all messages outside it.
    span = connection.execute(
        "SELECT min(created_at), max(created_at) FROM messages SEMI JOIN posts USING (family)"
    ).fetchone()
    adds_nothing = " AND ".join(f"(p.{n} IS NULL OR m.{n} IS NOT NULL)" for n in OPTIONAL_COLUMNS)
    connection.execute(
        f"""
        CREATE TEMP TABLE stored AS
        SELECT family, key, created_at, edited_at, {_TEXT_DIGEST},
            {", ".join(f"nullif({n} IS NOT NULL, false) AS {n}" for n in OPTIONAL_COLUMNS)}
        FROM messages SEMI JOIN posts USING (family) WHERE created_at BETWEEN ? AND ?
        """,
        span,
    )
    connection.execute(
        f"""
        CREATE TEMP TABLE conflicts AS
        WITH unmatched AS (
            SELECT family, kind FROM (
                SELECT * EXCLUDE (content), {_TEXT_DIGEST}
                FROM posts
                WHERE family IN (SELECT family FROM stored UNION SELECT family FROM past_texts)
            ) p
            LEFT JOIN stored m USING (family, key, created_at, text_digest)
            WHERE m.key IS NULL OR p.edited_at IS DISTINCT FROM m.edited_at
                OR NOT ({adds_nothing})
        )
        SELECT family FROM unmatched
        UNION SELECT family FROM posts WHERE kind != 'message'
        UNION SELECT family FROM posts GROUP BY family, key HAVING count(*) > 1
        UNION SELECT family FROM posts GROUP BY family HAVING min(part) < max(part);

        CREATE TEMP TABLE plain AS
        SELECT sequence, if(family IN (SELECT family FROM stored), 'known', 'new') AS outcome
        FROM posts ANTI JOIN conflicts USING (family);

        -- Where each post ended up, for putting equal times in order.
        CREATE TEMP TABLE placed AS
        SELECT sequence, key, outcome, outcome = 'new' AS is_new
        FROM posts JOIN plain USING (sequence);
        """
    )


def _merge_conflicts(connection: Connection, outcomes: Counter[str], is_live: bool) -> set[date]:
    """Apply the posts of the conflicting families in batches. Return the changed days."""
    total = scalar(connection, "SELECT count(*) FROM posts SEMI JOIN conflicts USING (family)")
    batches = -(-total // _POSTS_AT_ONCE)
    changed_days: set[date] = set()
    for batch in range(batches):
        in_batch = f"family IN (SELECT family FROM conflicts WHERE family % {batches} = {batch})"
        posts = defaultdict(list)
        for post in select(connection, f"FROM posts WHERE {in_batch} ORDER BY sequence"):
            posts[post["family"]].append(post)
        stored = select(
            connection,
            f"FROM messages WHERE {in_batch} AND created_at BETWEEN ? AND ? "
            "ORDER BY created_at, position",
            connection.execute("SELECT min(created_at), max(created_at) FROM stored").fetchone(),
        )
        past = select(
            connection,
            f"""
            SELECT *, (fate = 'forgotten' OR conversation_hash IN (FROM forgotten)) IS true
                AS is_forgotten
            FROM past_texts WHERE {in_batch} ORDER BY created_at, key
            """,
        )
        families = _families(stored, past, is_live)
        for family, its_posts in posts.items():
            families[family].apply_posts(its_posts)
            outcomes.update(families[family].outcomes)
        set_aside.add_orphaned_edits(connection, [p for f in families.values() for p in f.orphans])
        changed_days |= _store(connection, list(families.values()), stored)
    return changed_days


def _families(
    stored: Sequence[Row], past: Sequence[Row], is_live: bool
) -> defaultdict[int, Family]:
    families: defaultdict[int, Family] = defaultdict(lambda: Family(is_live))
    members: dict[int, Member] = {}
    for row in stored:
        members[row["key"]] = Member(row["key"], row["created_at"], text_hash(row["author"]), row)
        families[row["family"]].add(members[row["key"]])
    for row in past:
        if row["key"] not in members:
            members[row["key"]] = Member(row["key"], row["created_at"], row["author_hash"], None)
            families[row["family"]].add(members[row["key"]])
        members[row["key"]].past_texts.add(row["text_hash"])
        members[row["key"]].is_forgotten |= row["is_forgotten"]
        if row["is_inferred"]:
            members[row["key"]].inferred_deletion.append(row)
    return families


def _store(connection: Connection, families: Sequence[Family], stored: Sequence[Row]) -> set[date]:
    """Write the families' changes to the archive, and return the changed days."""
    before = {row["key"]: row for row in stored}
    after = {m.key: m.row for family in families for m in family.members.values() if m.row}
    gone = [row for key, row in before.items() if after.get(key) != row]
    added = [row for key, row in after.items() if before.get(key) != row]
    connection.execute(f"DELETE FROM messages WHERE {among('key', (row['key'] for row in gone))}")
    added.sort(key=lambda row: row["created_at"])
    rows = [
        before.get(row["key"], _UNNUMBERED | {"arrival": row.get("arrival")})
        | {n: row[n] for n in (*_COPIED, "position")}
        for row in added
    ]
    insert(connection, "messages", rows)
    ended = among("key", (key for family in families for key in family.ended_deletions))
    connection.execute(f"DELETE FROM past_texts WHERE is_inferred AND {ended}")
    insert(connection, "past_texts", [row for one in families for row in one.new_past_texts])
    withdraw(connection, gone, after)
    placed = [
        post | {"is_new": after[post["key"]]["position"] < 0}
        for family in families
        for post in family.placed
        if post["key"] in after
    ]
    insert(connection, "placed", placed)
    return {row["day"] for row in (*gone, *added)}


def _recount(
    connection: Connection,
    outcomes: Counter[str],
    moved: set[int],
    was_postponed: Collection[int],
    postponed: set[int],
) -> None:
    """Count moved and postponed messages as such. The merge counted them as new or known."""
    keys = {*moved, *was_postponed, *postponed}
    sql = f"SELECT key, outcome FROM placed WHERE {among('key', keys)}"
    for key, outcome in connection.execute(sql).fetchall():
        outcomes[outcome] -= 1
        outcomes["postponed"] += key in postponed
    outcomes["moved"] = len(moved - {*was_postponed, *postponed})
    outcomes["new"] += scalar(
        connection, f"SELECT count(*) FROM messages WHERE {among('key', was_postponed)}"
    )


def _update_reactions(connection: Connection) -> None:
    """Copy reactions and resolved marks from the last post that states them."""
    for name in ("reactions", "is_resolved"):
        connection.execute(
            f"""
            UPDATE messages SET {name} = latest.stated FROM (
                SELECT coalesce(placed.key, posts.key) AS key, arg_max({name}, sequence) AS stated
                FROM posts LEFT JOIN placed USING (sequence) WHERE {name} IS NOT NULL GROUP BY 1
            ) latest WHERE messages.key = latest.key AND {name} != latest.stated
            """
        )


def _mark_roots(connection: Connection) -> list[int]:
    """Give thread roots their thread id, and return those that were already stored."""
    connection.execute(
        """
        INSERT INTO thread_roots
        SELECT root_key FROM posts WHERE root_key IS NOT NULL EXCEPT SELECT key FROM thread_roots
        """
    )
    # A message that was first stored in another format has its id's key as its family.
    rootless = "thread_id IS NULL AND (key IN (FROM thread_roots) OR family IN (FROM thread_roots))"
    sql = f"SELECT key FROM messages WHERE {rootless} EXCEPT SELECT key FROM placed WHERE is_new"
    known = column(connection, sql)
    connection.execute(f"UPDATE messages SET thread_id = id WHERE {rootless}")
    return known


def _stored_roots_that_posts_mark(connection: Connection) -> list[int]:
    """Return the stored messages that posts mark as roots, as Slack does after a reply."""
    marked = "SELECT key FROM posts WHERE thread_id = id"
    return column(connection, f"SELECT key FROM stored WHERE thread_id IS NULL INTERSECT {marked}")
