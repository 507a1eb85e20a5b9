"""Loads the messages of a period's best stacks, for the digest's models to read."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from stack_pipeline.analysis.digest.threads import Placed, Thread, read_thread
from stack_pipeline.core.records import Encoding
from stack_pipeline.core.settings import Settings
from stack_pipeline.pipeline.encodings import encode_texts, encoding_version
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import digest as store
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.results.encodings import WHOLE_TABLE, load_encodings

_MOST_MESSAGES = 1200  # This bounds the time that a digest takes, however long its period.
_FEWEST_OF_A_STACK = 4


def load_threads(
    connection: Connection, period: Period, settings: Settings, sizes: Mapping[str, int]
) -> list[Thread]:
    """Return a thread for each stack, given its number of messages in the period.

    One that has only bots' posts has no turns.
    """
    rows = store.messages_to_read(connection, period, sizes, _most_of_a_stack([*sizes.values()]))
    messages = fetch_messages(connection, [row["key"] for row in rows])
    encodings = _encodings(connection, settings, [one.content for one in messages.values()])
    threads = {}
    for stack, own in groupby(rows, itemgetter("stack_id")):
        placed = [
            Placed(message, encodings[message.content], *(row[name] for name in Placed._fields[2:]))
            for row in own
            for message in [messages[row["key"]]]
        ]
        threads[stack] = read_thread(stack, placed)
    return [threads.get(stack) or Thread(stack, ()) for stack in sizes]


def _most_of_a_stack(sizes: Sequence[int]) -> int:
    """Return the largest share of each stack with which they all fit."""
    room = _MOST_MESSAGES
    for done, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - done) > room:
            return max(_FEWEST_OF_A_STACK, room // (len(sizes) - done))
        room -= size
    return _MOST_MESSAGES


def _encodings(
    connection: Connection, settings: Settings, texts: Sequence[str]
) -> dict[str, Encoding]:
    """Return the stored encodings, and new ones for texts that are masked or not encoded yet."""
    found = load_encodings(connection, encoding_version(settings), texts, WHOLE_TABLE)
    missing = [text for text in dict.fromkeys(texts) if text not in found]
    return found | (encode_texts(missing, settings) if missing else {})
