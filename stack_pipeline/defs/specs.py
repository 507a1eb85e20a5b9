"""What the assets' declarations share."""

from collections.abc import Iterable
from datetime import timedelta

import dagster as dg

from stack_pipeline.store.db.database import column_types
from stack_pipeline.store.workspace import Workspace

GROUP = "chat"  # One for all, as the UI folds the graph away when there are several.
# The daily run materializes each asset also on a quiet day. One that is late warns, and two fail.
DAILY = dg.FreshnessPolicy.time_window(
    warn_window=timedelta(hours=26), fail_window=timedelta(hours=50)
)


def table_metadata(workspace: Workspace, assets: Iterable[str]) -> dict[str, dict[str, object]]:
    """Return for each asset the name and the columns of its view, as the UI shows them."""
    with workspace.database.read() as connection:
        columns = {name: column_types(connection, f"assets.{name}") for name in assets}
    return {
        name: {
            "dagster/table_name": f"assets.{name}",
            "dagster/column_schema": dg.TableSchema([dg.TableColumn(*column) for column in own]),
        }
        for name, own in columns.items()
    }
