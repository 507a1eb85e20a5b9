"""The format version of the database, and the numbered migrations that lead to it."""

from pathlib import Path

from duckdb import CatalogException, DuckDBPyConnection

from stack_pipeline.core.errors import StacksError

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def is_current(connection: DuckDBPyConnection, path: Path) -> bool:
    return _version(connection, path) == len(MIGRATIONS)


def migrate(connection: DuckDBPyConnection, path: Path) -> None:
    """Apply the migrations that the database lacks, all or none."""
    version = _version(connection, path)
    if version == len(MIGRATIONS):
        return
    connection.begin()
    connection.execute("CREATE TABLE IF NOT EXISTS migrations (version INTEGER, name VARCHAR)")
    for number, migration in enumerate(MIGRATIONS[version:], start=version + 1):
        connection.execute(migration.read_text(encoding="utf-8"))
        connection.execute(f"INSERT INTO migrations VALUES ({number}, '{migration.stem}')")
    connection.commit()


def _version(connection: DuckDBPyConnection, path: Path) -> int:
    try:  # Asking the catalogue first would take ten times as long.
        [(version,)] = connection.execute("SELECT max(version) FROM migrations").fetchall()
    except CatalogException:
        return 0
    if version > len(MIGRATIONS):
        raise StacksError(
            f"{path} has format version {version}, and this Stacks reads up to "
            f"{len(MIGRATIONS)}; upgrade Stacks to open it"
        )
    return int(version)
