import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from stack_pipeline.core.errors import StacksError
from stack_pipeline.store.db import schema
from stack_pipeline.store.db.database import Database, scalar

WRITER = """
import sys, pathlib
from stack_pipeline.store.db.database import Database
database = Database(pathlib.Path(sys.argv[1]))
for number in range(15):
    with database.write() as connection:
        connection.execute("INSERT INTO thread_roots VALUES (1), (2)")
"""


@pytest.fixture
def database(tmp_path):
    made = Database(tmp_path / "it's a földer" / "stacks.duckdb")
    with made.write() as connection:
        connection.execute("INSERT INTO thread_roots VALUES (1), (2)")
    return made


def count(database):
    with Database(database.path).read() as connection:
        return scalar(connection, "SELECT count(*) FROM thread_roots")


def test_a_failed_write_leaves_nothing(database):
    with pytest.raises(ZeroDivisionError), database.write() as connection:
        connection.execute("DELETE FROM thread_roots")
        raise ZeroDivisionError
    assert count(database) == 2


def test_readers_and_writers_of_two_processes_take_turns(database):
    def read_meanwhile(_):
        seen = set()
        while writer.poll() is None:
            seen.add(count(database))
        return seen

    with subprocess.Popen([sys.executable, "-c", WRITER, database.path]) as writer:
        with ThreadPoolExecutor(3) as pool:
            readings = pool.map(read_meanwhile, range(3))
            with database.write() as connection:
                connection.execute("INSERT INTO thread_roots VALUES (1), (2)")
        assert {number % 2 for seen in readings for number in seen} == {0}
    assert (writer.returncode, count(database)) == (0, 34)


def test_a_newer_format_is_refused_and_left_alone(database):
    with database.write() as connection:
        connection.execute("INSERT INTO migrations VALUES (999, 'future')")
    stored = database.path.read_bytes()
    for door in (Database(database.path).read, Database(database.path).write):
        with pytest.raises(StacksError, match=r"version 999.*upgrade Stacks"), door():
            pass
    assert database.path.read_bytes() == stored


def test_migrations_apply_once_and_all_or_none(database, tmp_path, monkeypatch):
    def release(*statements):
        files = [tmp_path / f"{number}.sql" for number in range(len(statements))]
        for file, statement in zip(files, statements, strict=True):
            file.write_text(statement)
        monkeypatch.setattr(schema, "MIGRATIONS", [*released, *files])

    released = schema.MIGRATIONS
    release("INSERT INTO thread_roots VALUES (3)", "DROP TABLE missing")
    with pytest.raises(Exception, match="missing"):
        count(database)
    release("INSERT INTO thread_roots VALUES (3)")
    assert count(database) == count(database) == 3


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "stacks.duckdb").write_text("not a database " * 1000)
    with pytest.raises(StacksError, match=r"stacks\.duckdb"):
        count(Database(tmp_path / "stacks.duckdb"))
