"""Upgrades the settings that an earlier release stored. The database has its own migrations."""

from datetime import UTC, datetime
from string import punctuation
from typing import Any
from urllib.parse import quote

import tomli_w

from stack_pipeline.core.files import replace_text
from stack_pipeline.core.settings.recipients import RecipientSettings
from stack_pipeline.store.archive.arrivals import Arrivals
from stack_pipeline.store.db.database import scalar
from stack_pipeline.store.delivery import outbox
from stack_pipeline.store.own_files import last_digest_day
from stack_pipeline.store.workspace import Workspace

_NAME = "webhook_url"  # of the old setting, and of its recipient in the outbox
_GONE_LIMITS = ("written_stacks", "written_daily", "writing_characters", "batch_pairs")


def upgrade_settings(workspace: Workspace, values: dict[str, Any]) -> dict[str, Any]:
    """Drop the settings that are gone, and return the rest as they now are.

    A stored `digest.webhook_url` becomes a recipient, and its address moves to a private file. The
    settings are written last, so an upgrade that is interrupted is done again from the start.
    """
    address, grant = _pop(values, "digest", _NAME), _pop(values, "sharing", _NAME)
    limits = [_pop(values, "claude", name) for name in _GONE_LIMITS]
    if all(one is None for one in (address, grant, *limits)):
        return values
    if str(address or "").strip():
        _record_earlier_posts(workspace)
        # An address may hold letters that a secret may not, and must not stop the upgrade.
        address = quote(str(address).strip(), safe=punctuation)
        server = RecipientSettings(service="webhook").server
        file = workspace.secrets.paste(f"recipients.{_NAME}", address, server)
        recipient = {"service": "webhook", "secret_file": file, **(grant or {})}
        values.setdefault("recipients", {})[_NAME] = recipient
        workspace.secrets.save(values)
    replace_text(workspace.settings_file, tomli_w.dumps(values))
    return values


def _pop(values: dict[str, Any], section: str, name: str) -> Any:
    table = values.get(section)
    return table.pop(name, None) if isinstance(table, dict) else None


def _record_earlier_posts(workspace: Workspace) -> None:
    """Count the days up to the last digest file as delivered. Format 6 kept no other record."""
    if not workspace.database.path.exists():
        return
    posted, now = last_digest_day(workspace), datetime.now(UTC)
    with workspace.database.write() as connection:
        sql = "DELETE FROM facts WHERE name = 'arrivals_before_outbox' RETURNING value"
        if (arrivals := scalar(connection, sql)) and posted:
            sql = "SELECT least(min(arrival) - 1, ?) FROM messages WHERE day > ?"
            covered = Arrivals(0, scalar(connection, sql, [int(arrivals), posted]))
            outbox.finish(connection, outbox.begin(connection, _NAME, covered, None, now), now)
