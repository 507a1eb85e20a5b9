"""How a prompt shows a unit or a stack, and the time between messages."""

from collections.abc import Sequence
from datetime import timedelta

from stack_pipeline.core.records import Message
from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.llm.quoting import left_out, message_line


def excerpt(messages: Sequence[Message], total: int, settings: ClaudeSettings) -> list[str]:
    """A small group whole, a large one by its ends. `messages` may already lack its middle."""
    head, tail = messages, messages[:0]
    if total > min(len(messages), settings.whole_stack_messages):
        head = messages[: settings.first_messages]
        tail = messages[len(head) :][-settings.last_messages :]
    lines = [message_line("-", m, settings.grouping_characters) for m in (*head, *tail)]
    if total > len(lines):
        lines.insert(len(head), left_out(total - len(lines)))
    return lines


def gap_in_words(gap: timedelta) -> str:
    minutes = max(0, int(gap.total_seconds()) // 60)
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} hours" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"
