"""What the parts of the Matrix connector share in asking a homeserver."""

from typing import Any
from urllib.parse import quote

from stack_pipeline.ingest.connectors.client import Client, RefusalError
from stack_pipeline.ingest.parsing.fields import at, label

API_PATH = "/_matrix/client"


def api_url(server: str) -> str:
    return server.rstrip("/").removesuffix(API_PATH) + API_PATH


def quoted(name: str) -> str:
    """Return an id or an alias as one part of a path."""
    return quote(name, safe="")


def get_or_none(client: Client, path: str, **query: str | int) -> Any:
    """Return the answer, or None if the thing is missing or hidden from this account."""
    try:
        return client.get(path, **query)
    except RefusalError:
        return None


def display_names(events: list[Any]) -> dict[str, str]:
    """Map user ids to display names. A user who left has a name only in the previous content."""
    names = {
        label(event, "state_key"): label(event, "content", "displayname")
        or label(event, "unsigned", "prev_content", "displayname")
        for event in events
        if at(event, "type") == "m.room.member"
    }
    return {user: name for user, name in names.items() if name}
