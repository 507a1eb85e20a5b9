"""One stage on one batch: its rows and its ledger entries, which are stored together."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date

from stack_pipeline.core.records import Usage
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.plan import STAGES
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.results import analysis


@dataclass(frozen=True)
class Step:
    stage: str
    inputs: Mapping[date, str]  # the hash of each day's input, in order
    version: str

    def compute(
        self,
        batch: Batch,
        usage: Callable[[], Usage] = Usage,
        on_day: Callable[[date], None] = lambda day: None,
    ) -> dict[str, list[Row]]:
        """New rows by table."""
        stage = STAGES[self.stage]
        rows: dict[str, list[Row]] = {table: [] for table in (*stage.tables, "ledger")}
        before = replace(usage())
        for result in stage.analyse(batch):
            after = replace(usage())
            entry = {
                "stage": self.stage,
                "input": self.inputs[result.day],
                "settings": self.version,
                "fallbacks": after.fallbacks - before.fallbacks,
                "metadata": json.dumps(result.metadata | _spent(before, after)),
                "reported": False,
            }
            for table, own in (result.rows | {"ledger": [entry]}).items():
                for row in own:
                    row["day"] = result.day
                rows[table] += own
            before = after
            on_day(result.day)
        return rows

    def store(self, connection: Connection, rows: dict[str, list[Row]]) -> None:
        first, last = min(self.inputs), max(self.inputs)
        analysis.replace_ledger(connection, self.stage, first, last, rows.pop("ledger"))
        analysis.replace_days(connection, first, last, rows)


def _spent(before: Usage, after: Usage) -> dict[str, float]:
    if before == after:
        return {}
    return {
        name: round(getattr(after, name) - getattr(before, name), 6)
        for name in ("requests", "input_tokens", "output_tokens", "cost_usd", "fallbacks")
    }
