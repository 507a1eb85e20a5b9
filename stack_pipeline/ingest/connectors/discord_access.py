"""What a Discord bot may read. Asking would not tell: it gets empty lists and blank text."""

from typing import Any

from stack_pipeline.ingest.connectors.client import HaltError
from stack_pipeline.ingest.parsing.fields import elements, label

# Each has one flag for reviewed applications, and one for the rest.
_INTENTS = {"Message Content": 0b11 << 18, "Server Members": 0b11 << 14}
_ADMINISTRATOR, _VIEW = 1 << 3, 1 << 10
_PERMISSIONS = {"View Channel": _VIEW, "Read Message History": 1 << 16}


def check_intents(application: Any) -> None:
    if missing := _missing(_INTENTS, _bits(application, "flags")):
        raise HaltError(
            f"the bot lacks the {missing} intent; turn it on under Bot in the developer portal"
        )


def obstacle(guild: Any, member: Any, channel: Any) -> str:
    """Overwrites apply in turn: everyone's, those of the member's roles, then the member's own."""
    allowed = _bits(guild, "permissions")
    if allowed & _ADMINISTRATOR:
        return ""
    for ids in ([label(guild, "id")], elements(member, "roles"), [label(member, "user", "id")]):
        overwrites = _overwrites(channel, ids)
        for one in overwrites:
            allowed &= ~_bits(one, "deny")
        for one in overwrites:
            allowed |= _bits(one, "allow")
    missing = _missing(_PERMISSIONS, allowed)
    return missing and f"the bot lacks the {missing} permission there"


def is_private(channel: Any) -> bool:
    everyone = _overwrites(channel, [label(channel, "guild_id")])
    return any(_bits(one, "deny") & _VIEW for one in everyone)


def _overwrites(channel: Any, ids: list[str]) -> list[Any]:
    return [one for one in elements(channel, "permission_overwrites") if label(one, "id") in ids]


def _missing(needed: dict[str, int], bits: int) -> str:
    return " and the ".join(name for name, bit in needed.items() if not bits & bit)


def _bits(holder: Any, name: str) -> int:
    return int(label(holder, name) or 0)
