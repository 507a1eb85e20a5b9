"""The views of the schema `assets` as pandas data frames, and how many rows each day has."""

from collections.abc import Iterable
from datetime import date
from typing import TYPE_CHECKING

from stack_pipeline.store.db.database import Connection, among

if TYPE_CHECKING:
    import pandas as pd

_UNDATED = {"corrections"}
# By SQL type, so that no dtype depends on the day's rows. Lists, structs and maps stay objects.
_DTYPES = {
    "VARCHAR": "str",
    "BOOLEAN": "bool",
    "INTEGER": "Int64",
    "BIGINT": "Int64",  # With a null, a plain integer would become a float, which rounds a key.
    "DOUBLE": "float64",
    "DATE": "datetime64[us]",
    "TIMESTAMP": "datetime64[us]",
}


def asset_frame(connection: Connection, asset: str, days: Iterable[date] | None) -> "pd.DataFrame":
    """Return the rows of the view `assets.ASSET` on these days, or all of them for None.

    Nested values are Python lists and dicts. Corrections have no day, so all of them come back.
    """
    import pandas as pd  # It is slow to import, and a run needs only `row_counts`.

    wanted = "true" if days is None or asset in _UNDATED else _on_days(set(days))
    # DuckDB's own `df()` would put numpy arrays in the cells.
    cursor = connection.execute(f"FROM assets.{asset} WHERE {wanted}")
    rows = cursor.fetchall()
    return pd.DataFrame(
        {
            name: pd.Series([row[at] for row in rows], dtype=_DTYPES.get(str(kind), "object"))
            for at, (name, kind, *_) in enumerate(cursor.description)
        }
    )


def row_counts(connection: Connection, asset: str, first: date, last: date) -> dict[date, int]:
    """Return the number of the view's rows for each day from `first` to `last` that has any."""
    if asset in _UNDATED:
        return {}
    sql = f"SELECT day, count(*) FROM assets.{asset} WHERE {_between(first, last)} GROUP BY day"
    return dict(connection.execute(f"{sql} ORDER BY day").fetchall())


def _on_days(days: set[date]) -> str:
    # DuckDB carries a range across a join to the other table's scan, but not a list.
    return f"{_between(min(days), max(days))} AND {among('day', days)}" if days else "false"


def _between(first: date, last: date) -> str:
    return f"day BETWEEN DATE '{first.isoformat()}' AND DATE '{last.isoformat()}'"
