"""Numbers the messages of a prompt, and turns the numbers in a reply into checked citations."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from stack_pipeline.core.records import Message
from stack_pipeline.core.settings import Settings
from stack_pipeline.llm.prompt import token_upper_bound
from stack_pipeline.llm.quoting import clean_model_text, message_line, quote_name
from stack_pipeline.llm.servers import server_for
from stack_pipeline.llm.support import Context, is_supported

HOW_TO_CITE = """For each sentence, messages has the numbers of the messages that show it, the most
content first; keep those numbers out of its text. Keep to their terms, names and figures, and cite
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
    note: str = ""  # written by Stacks, never taken from chat


@dataclass(frozen=True)
class Claim:
    text: str
    messages: tuple[Message, ...]


class NumberedMessages:
    """The messages that one prompt shows, in time order, within half of the model's context.

    If they do not fit they are shortened, and then the last sources are left out.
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
                _numbered_line(number, source, settings.zone, limit)
                for number, source in enumerate(ordered, 1)
            )
            if token_upper_bound(self.text) <= room:
                break
            if limit > _SHORTEST_CUT:
                limit //= 2
            else:
                kept.pop()

    def claims(
        self, written: Iterable[WrittenClaim], said: str, must_cite: bool = True
    ) -> list[Claim]:
        """Return the sentences that their cited messages support, with those messages.

        A sentence may also use the words that the user `said`. Without `must_cite`, an unsupported
        one is kept with no citation.
        """
        checked = (check_claim(one, self.messages, Context(said)) for one in written)
        return [claim for claim in checked if claim.text and (claim.messages or not must_cite)]


def check_claim(written: WrittenClaim, numbered: Mapping[int, Message], context: Context) -> Claim:
    """Return the cleaned sentence, with its cited messages only if they support it."""
    cited = tuple(numbered[n] for n in dict.fromkeys(written.messages) if n in numbered)
    text = clean_model_text(strip_citation_marks(written.text), _LONGEST_CLAIM)
    people = {message.author for message in numbered.values()}
    original = written.original[:_LONGEST_CLAIM]
    return Claim(
        text, cited if text and is_supported(cited, text, original, people, context) else ()
    )


def strip_citation_marks(text: str) -> str:
    """Remove marks such as [2], whose numbers differ from one prompt or reply to the next."""
    return _MARK.sub("", text)


def _numbered_line(number: int, source: Reference, zone: ZoneInfo, limit: int) -> str:
    message = source.message
    label = f"{number} {message.created_at.astimezone(zone):%Y-%m-%d %H:%M}"
    line = message_line(f"{label} in {quote_name(message.conversation_name)},", message, limit)
    return f"{line} [{source.note}]" if source.note else line
