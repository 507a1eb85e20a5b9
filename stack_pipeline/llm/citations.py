"""Numbers the messages that a search found, and checks what a reply states about them."""

from collections.abc import Iterable
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from stack_pipeline.core.records import Message
from stack_pipeline.core.settings import Settings
from stack_pipeline.llm.cases import Judge
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.prompt import token_upper_bound
from stack_pipeline.llm.quoting import own_text, quote, quote_name
from stack_pipeline.llm.servers import server_for
from stack_pipeline.llm.statements import Statement, WrittenStatement, cite
from stack_pipeline.llm.tasks.check import Passage, check_passages

_LONGEST_MESSAGE, _SHORTEST_CUT = 6400, 400  # characters
_BACKGROUND_CHARACTERS = 2000


@dataclass(frozen=True)
class Reference:
    message: Message
    note: str = ""  # written by Stacks, never taken from chat


class NumberedMessages:
    """The messages that one prompt shows, in time order, within a third of the model's context.

    If they do not fit they are shortened, and then the last sources are left out.
    """

    def __init__(self, sources: Iterable[Reference], settings: Settings) -> None:
        sources = list(sources)
        noted = {source.message.key: source for source in sources if source.note}
        kept = list(({source.message.key: source for source in sources} | noted).values())
        limit = _LONGEST_MESSAGE
        room = server_for("writing", settings).context_tokens // 3
        while True:
            ordered = sorted(kept, key=lambda s: (s.message.created_at, s.message.key))
            self.messages = {number: source.message for number, source in enumerate(ordered, 1)}
            self.text = "\n".join(
                _numbered_line(number, source, settings.zone, limit)
                for number, source in enumerate(ordered, 1)
            )
            if token_upper_bound(self.text) <= room:
                break
            if limit > _SHORTEST_CUT:
                limit //= 2
            else:
                kept.pop()

    def check(
        self, gateway: Gateway, written: Iterable[WrittenStatement], said: str
    ) -> list[Statement] | Failure:
        """Return each statement, with a `fault` if it fails. They answer what the user `said`."""
        statements = [cite(one, self.messages) for one in written]
        background = f"The user said: {said[-_BACKGROUND_CHARACTERS:]}"
        return check_passages(Judge(gateway), [Passage(statements, background=background)])[0]


def _numbered_line(number: int, source: Reference, zone: ZoneInfo, limit: int) -> str:
    message = source.message
    line = (
        f"{number} {message.created_at.astimezone(zone):%Y-%m-%d %H:%M} in "
        f"{quote_name(message.conversation_name)}, {quote_name(message.author)}: "
        f"{quote(own_text(message), limit)}"
    )
    return f"{line} [{source.note}]" if source.note else line
