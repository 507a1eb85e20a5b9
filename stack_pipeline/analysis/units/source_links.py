"""The links that a source states itself, through its threads and replies."""

from collections.abc import Iterable, Iterator

from stack_pipeline.core.records import Link, Message

IN_THREAD = "is in the same thread"
REPLY = "is a reply in the source"


def source_links(messages: Iterable[Message], earlier: Iterable[Message] = ()) -> Iterator[Link]:
    """Link messages to their parents, among themselves or among the `earlier` ones, in order."""
    by_id: dict[tuple[str, str | None], Message] = {}
    last_in_thread: dict[tuple[str, str | None], Message] = {}

    def remember(message: Message) -> None:
        by_id[message.conversation_id, message.id] = message
        if message.thread_id is not None:
            last_in_thread[message.conversation_id, message.thread_id] = message

    for message in earlier:
        remember(message)
    for message in messages:
        answered = by_id.get((message.conversation_id, message.reply_to))
        before = last_in_thread.get((message.conversation_id, message.thread_id))
        if before:
            in_same_thread = answered and answered.thread_id == message.thread_id
            yield Link(
                message.key, (answered if answered and in_same_thread else before).key, IN_THREAD
            )
        elif answered:
            yield Link(message.key, answered.key, REPLY)
        remember(message)
