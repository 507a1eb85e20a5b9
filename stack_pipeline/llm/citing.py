"""Messages go into a prompt under numbers, and only those numbers can come back as citations."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from stack_pipeline.core.records import Message
from stack_pipeline.core.settings import Settings
from stack_pipeline.llm.prompt import tokens_in
from stack_pipeline.llm.quoting import message_line, plain_line, quote_name
from stack_pipeline.llm.servers import server_for
from stack_pipeline.llm.support import Context, bears_out

HOW_TO_CITE = """For each sentence, messages has the numbers of the messages that show it, the most
telling first; keep those numbers out of its text. Keep to their terms, names and figures, and cite
each person whom you name: a sentence that they do not bear out is dropped. If they are in another
language than your text, original is the same sentence in their language; else it is ""."""

_LONGEST_CLAIM = 1200
_SHORTEST_CUT = 400  # characters
_MARK = re.compile(r" ?(?<![\w`])(?:\[\d+\])+")


class WrittenClaim(BaseModel):
    messages: list[int]
    original: str = ""
    text: str


@dataclass(frozen=True)
class Reference:
    message: Message
    note: str = ""  # in our own words


@dataclass(frozen=True)
class Claim:
    text: str
    messages: tuple[Message, ...]


class Archive:
    """The messages that one prompt shows, in order of time, in half of the writer's context.

    Where they do not fit they are cut shorter, and then the last sources are left out.
    """

    def __init__(self, sources: Iterable[Reference], settings: Settings) -> None:
        sources = list(sources)
        noted = {source.message.key: source for source in sources if source.note}
        kept = list(({source.message.key: source for source in sources} | noted).values())
        limit = settings.claude.writing_characters
        room = server_for("writing", settings).context_tokens // 2
        while True:
            ordered = sorted(kept, key=lambda s: (s.message.created_at, s.message.key))
            self.messages = {number: source.message for number, source in enumerate(ordered, 1)}
            self.text = "\n".join(
                _line(number, source, settings.zone, limit)
                for number, source in enumerate(ordered, 1)
            )
            if tokens_in(self.text) <= room:
                break
            if limit > _SHORTEST_CUT:
                limit //= 2
            else:
                kept.pop()

    def claims(
        self, written: Iterable[WrittenClaim], said: str, must_cite: bool = True
    ) -> list[Claim]:
        """Those that their messages bear out. They may also use the words that the user `said`."""
        checked = (checked_claim(one, self.messages, Context(said)) for one in written)
        return [claim for claim in checked if claim.text and (claim.messages or not must_cite)]


def checked_claim(
    written: WrittenClaim, numbered: Mapping[int, Message], context: Context
) -> Claim:
    """It keeps no citation unless those that were in the prompt bear it out."""
    cited = tuple(numbered[n] for n in dict.fromkeys(written.messages) if n in numbered)
    text = plain_line(without_marks(written.text), _LONGEST_CLAIM)
    people = {message.author for message in numbered.values()}
    original = written.original[:_LONGEST_CLAIM]
    return Claim(text, cited if text and bears_out(cited, text, original, people, context) else ())


def without_marks(text: str) -> str:
    """Numbers such as [2] mean something else in each prompt and each reply."""
    return _MARK.sub("", text)


def _line(number: int, source: Reference, zone: ZoneInfo, limit: int) -> str:
    message = source.message
    label = f"{number} {message.created_at.astimezone(zone):%Y-%m-%d %H:%M}"
    line = message_line(f"{label} in {quote_name(message.conversation_name)},", message, limit)
    return f"{line} [{source.note}]" if source.note else line
