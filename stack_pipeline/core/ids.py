"""Ids come from content, so that every run over the same messages gives the same ones."""

from base64 import b32decode, b32encode
from datetime import datetime
from hashlib import blake2b


def digest(*parts: object) -> str:
    """Return a short hash of the parts, in their order."""
    return _hash(parts, size=12).hex()


def message_key(conversation_id: str, message_id: str) -> int:
    """Return the archive's key for a message, whose id is unique only within its conversation."""
    return int.from_bytes(_hash((conversation_id, message_id), size=8)) >> 1


def moment_family(conversation_id: str, written: datetime, author: str, own_id: str) -> int:
    """Return the family of a message with no id, whose time is in UTC or else as it was written."""
    return message_key(conversation_id, digest(written, author, own_id))


def atomic_unit_id(first_key: int) -> str:
    return _group_id("a", first_key)


def unit_id(first_key: int) -> str:
    return _group_id("u", first_key)


def stack_id(first_key: int) -> str:
    return _group_id("s", first_key)


def episode_id(first_key: int) -> str:
    return _group_id("e", first_key)


def key_bits(group_id: str) -> int | None:
    """Return the low 48 bits of the key that an id was made from, or None if it is no such id."""
    try:
        return int.from_bytes(b32decode(f"{group_id[1:]}AA===", casefold=True)[:6], "little")
    except ValueError:
        return None


def _group_id(prefix: str, key: int) -> str:
    # Twelve characters is the most that DuckDB keeps inline, which makes joins on ids cheap.
    return prefix + b32encode(key.to_bytes(8, "little"))[:11].decode().lower()


def _hash(parts: tuple[object, ...], size: int) -> bytes:
    joined = "\0".join(map(str, parts))
    return blake2b(joined.encode(errors="surrogatepass"), digest_size=size).digest()


def point_id(key: int, text: str) -> int:
    """Return a number for a point, from its message and its text: one message can give several."""
    return message_key(str(key), text)
