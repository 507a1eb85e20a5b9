"""A workspace as an audience may see it.

Its connections look each table up first in an in-memory schema of views, which leave out or rewrite
what may not be seen. So every query is safe without knowing about audiences.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from threading import Lock

from stack_pipeline.core.ids import digest
from stack_pipeline.core.settings.sharing import SharingSettings
from stack_pipeline.core.sharing import Audience, AudienceName
from stack_pipeline.store.db.database import Connection, Database, among, column, insert, scalar
from stack_pipeline.store.db.stamp import database_stamp
from stack_pipeline.store.sharing import rewritten
from stack_pipeline.store.sharing.screen import Screen
from stack_pipeline.store.workspace import Workspace

_PREFIX = "shared_"
_building = Lock()

# These hold numbers, hashes and readers' own choices, and are read and written as they are.
_UNFILTERED = {
    *("facts", "ledger", "migrations", "search_index", "deliveries"),
    *("read_marks", "markings", "stack_choices", "ticks"),
}
# A model that saw several stacks may have quoted any of them in its reason.
_WITHOUT_QUOTED_REASONS = r"""
    SELECT * REPLACE (if(
        EXISTS (FROM {own}.altered),
        regexp_replace(reason, '((?:Claude|The model): [^(]*) \(.*', '\1'),
        reason
    ) AS reason) FROM {table} ANTI JOIN {own}.withheld USING (key)
"""
# `table` is the real table and `own` the view's schema. A table in neither list reads as empty.
_VIEWS = {
    "messages": """
        SELECT m.* REPLACE (
            coalesce(masked.content, m.content) AS content,
            coalesce(masked.thread_title, m.thread_title) AS thread_title
        ) FROM {table} m ANTI JOIN {own}.withheld USING (key) LEFT JOIN {own}.masked USING (key)
    """,
    "conversation_days": "FROM {own}.shown_days",
    "placements": _WITHOUT_QUOTED_REASONS,
    "validated_units": _WITHOUT_QUOTED_REASONS,
    "stacks": _WITHOUT_QUOTED_REASONS,
    "stack_states": "SELECT id, follows, started_at FROM {table}",
    "summaries": """
        FROM {table} ANTI JOIN {own}.altered_stacks USING (stack_id)
        UNION ALL FROM {own}.rewritten_summaries
    """,
    "points": """
        FROM {table} ANTI JOIN {own}.altered_stacks USING (stack_id)
        UNION ALL FROM {own}.rewritten_points
    """,
    "stack_labels": """
        SELECT * REPLACE (if(stack_id IN (FROM {own}.mixed_stacks), NULL, title) AS title)
        FROM {table}
    """,
    "corrections": """
        FROM {table} WHERE NOT list_has_any(list_append(keys, target), ARRAY(FROM {own}.withheld))
        AND NOT (title NOT NULL AND keys[1] IN (
            SELECT key FROM workspace.main.placements SEMI JOIN {own}.mixed_stacks USING (stack_id)
        ))
    """,
    "episodes": "FROM {table} ANTI JOIN {own}.withheld USING (key)",
    "episode_days": """
        SELECT day, episode_id, conversation_id, reason,
            if(episode_id IN (FROM {own}.altered_episodes), '', title) AS title
        FROM {table} SEMI JOIN {own}.shown_days USING (day, conversation_id)
    """,
    "deliberation_turns": """
        FROM {table} ANTI JOIN {own}.rewritten_deliberation_turns USING (position)
        UNION ALL FROM {own}.rewritten_deliberation_turns
    """,
    # An error may name a file or a channel.
    "runs": """
        SELECT * REPLACE (if(
            error NOT NULL AND EXISTS (FROM {own}.altered), 'only the owner sees why', error
        ) AS error) FROM {table}
    """,
    "syncs": """
        SELECT * REPLACE (if(error NOT NULL, 'only the owner sees why', NULL) AS error) FROM {table}
    """,
}


def seen_by(workspace: Workspace, audience: Audience | AudienceName) -> Workspace:
    """Return the workspace with only what the audience may see. A view can be narrowed again.

    Readers' marks, feedback and dialogues can be written through it. Imports, corrections and runs
    need the whole workspace.
    """
    owner = workspace.settings.sharing
    if isinstance(audience, str):
        audience = Audience.called(audience, owner)
    view = copy(workspace)
    view.database = _SharedDatabase(workspace.database, owner, audience)
    return view


def withholds_any(connection: Connection) -> bool:
    """Return whether the connection belongs to a view that hides any message."""
    is_view = scalar(connection, "SELECT current_schema()").startswith(_PREFIX)
    return is_view and bool(scalar(connection, "SELECT EXISTS (FROM withheld)"))


class _SharedDatabase(Database):
    def __init__(self, source: Database, owner: SharingSettings, audience: Audience) -> None:
        super().__init__(source.path)
        self._whole: Database = source
        self._audiences: tuple[Audience, ...] = (audience,)
        if isinstance(source, _SharedDatabase):
            self._whole, self._audiences = source._whole, (*source._audiences, audience)
        self._owner = owner

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._whole.read() as connection:
            if scalar(connection, "SELECT current_database()") == "workspace":  # Else it is empty.
                self._restrict(connection)
            yield connection

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        with self._whole.exclusive() as connection:
            self._restrict(connection)
            yield connection

    def _restrict(self, connection: Connection) -> None:
        """Point the connection at the audience's views, which are rebuilt when the file changes."""
        current = f"{_PREFIX}{digest(database_stamp(self.path))}"
        name = f"{current}_{digest(self._owner, self._audiences)}"
        with _building:
            sql = "SELECT schema_name FROM duckdb_schemas() WHERE database_name = 'memory'"
            if name not in (built := column(connection, sql)):
                connection.begin()
                for old in built:
                    if old.startswith(_PREFIX) and not old.startswith(current):
                        connection.execute(f"DROP SCHEMA memory.{old} CASCADE")
                _build(connection, Screen(connection, self._owner, self._audiences), name)
                connection.commit()
        connection.execute(f"SET search_path = 'memory.{name},workspace.main'")


def _build(connection: Connection, screen: Screen, name: str) -> None:
    own = f"memory.{name}"
    connection.execute(f"CREATE SCHEMA {own}")
    _find_altered(connection, screen, own)
    stacks = column(
        connection,
        f"""
        SELECT DISTINCT stack_id FROM placements ANTI JOIN {own}.withheld USING (key)
        SEMI JOIN {own}.altered_stacks USING (stack_id)
        """,
    )
    redacted = rewritten.redact_summaries(connection, screen, stacks)
    redacted["deliberation_turns"] = list(
        rewritten.redact_replies(connection, screen, f"{own}.altered")
    )
    for table, rows in redacted.items():
        connection.execute(f"CREATE TABLE {own}.rewritten_{table} AS FROM {table} LIMIT 0")
        insert(connection, f"{own}.rewritten_{table}", rows)
    sql = "SELECT table_name FROM duckdb_tables() WHERE database_name = 'workspace'"
    for table in set(column(connection, sql)) - _UNFILTERED:
        view = _VIEWS.get(table, "FROM {table} LIMIT 0")
        view = view.format(own=own, table=f"workspace.main.{table}")
        connection.execute(f"CREATE VIEW {own}.{table} AS {view}")


def _find_altered(connection: Connection, screen: Screen, own: str) -> None:
    """Create the tables of withheld and masked messages, and of the groups that hold any."""
    connection.execute(
        f"""
        CREATE TABLE {own}.withheld AS SELECT key FROM messages
        WHERE conversation_id IN (SELECT unnest(?::VARCHAR[]))
            OR {among("key", screen.withheld_keys)}
        """,
        [list(screen.withheld_conversations)],
    )
    connection.execute(
        f"CREATE TABLE {own}.masked (key BIGINT, content VARCHAR, thread_title VARCHAR)"
    )
    masked = rewritten.masked_messages(connection, screen, f"key NOT IN (FROM {own}.withheld)")
    insert(connection, f"{own}.masked", masked)
    connection.execute(
        f"""
        CREATE TABLE {own}.altered AS FROM {own}.withheld UNION SELECT key FROM {own}.masked;
        CREATE TABLE {own}.shown_days AS SELECT day, conversation_id, count(*) AS message_count
            FROM messages ANTI JOIN {own}.withheld USING (key) GROUP BY ALL;
        CREATE TABLE {own}.mixed_stacks AS
            SELECT DISTINCT stack_id FROM placements SEMI JOIN {own}.withheld USING (key);
        CREATE TABLE {own}.altered_stacks AS
            SELECT DISTINCT stack_id FROM placements SEMI JOIN {own}.altered USING (key);
        CREATE TABLE {own}.altered_episodes AS
            SELECT DISTINCT episode_id FROM episodes SEMI JOIN {own}.altered USING (key);
        """
    )
