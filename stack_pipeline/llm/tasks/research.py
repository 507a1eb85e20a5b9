"""The loop in which a model looks things up in the archive until it can reply.

Each round is a request of its own, which holds only the latest results and the messages that the
model chose to keep. So a round's size does not grow with the rounds before it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import zip_longest
from typing import Literal, Protocol, TypeVar, cast

from pydantic import BaseModel, Field, create_model

from stack_pipeline.llm.cases import Judge
from stack_pipeline.llm.citations import Finding, NumberedMessages, Outline
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.gateway.budget import unless_capped
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.prompt import ReplyT, Request, build_prompt, token_upper_bound
from stack_pipeline.llm.quoting import own_text
from stack_pipeline.llm.statements import Statement, WrittenStatement, cite
from stack_pipeline.llm.tasks.check import Passage, check_passages

_HOW_TO_READ = """Messages are numbered, and grouped in stacks, which are topics. You see only what
was looked up, and notes count the messages that are left out."""
_HOW_TO_LOOK = """
If what you see settles the matter, reply now, with no lookups. Otherwise give up to 4 lookups and
leave the rest of the reply empty. In a lookup, leave empty the fields that you do not need:
- words searches by words and meaning. Use 2 to 5 that the chat itself would use, one idea a lookup;
- stack, such as "s3", reads that stack, around the words if you give any;
- person (who wrote it), channel, since and until (YYYY-MM-DD) narrow either. Alone, they read
  those messages;
- order says which to show if there are too many: the best, the latest or the earliest.
Repeat a lookup to get more of it. Read on where the reply to a question, or the end of a story, may
be among the messages left out. A talk can also go on in another stack of the same channel and days.
Before you say that the archive has nothing, search in other words.
In keep, list the numbers of all the messages that you may cite or want in full, also those that you
kept before. The others are dropped.
"""
_LAST_ROUND = "There are no more lookups: reply now from what you see."

_LOOKUPS_A_ROUND = 4
_OPENING_TOKENS, _ROUND_TOKENS, _CHECK_TOKENS = 8000, 11_000, 10_000  # of messages
_BACKGROUND_CHARACTERS = 2000
_KEPT_SHARE = 0.5  # of a round's messages, at most
_KEPT_ANYWAY = 6  # of the best messages, for a model that names none
_NOTE_TOKENS = 30  # for the handles after a note

_Item = TypeVar("_Item")
OnStep = Callable[[str], None]  # is told each step as it begins, such as "Checking"


def unwatched(step: str) -> None:
    """Tell nobody of a step."""


class Lookup(BaseModel, frozen=True, coerce_numbers_to_str=True):
    words: str = ""
    stack: str = ""
    person: str = ""
    channel: str = ""
    since: str = ""
    until: str = ""
    order: Literal["best", "latest", "earliest"] = "best"


class Plan(BaseModel):
    lookups: list[Lookup] = Field(default_factory=list)
    keep: list[int] = Field(default_factory=list)


@dataclass(frozen=True)
class Result:
    """What one lookup found."""

    note: str  # what was looked for and how much there is; any chat in it must be quoted
    findings: Sequence[Finding] = ()  # the most useful first
    names_messages: bool = False  # The note is followed by their numbers, and not by their stacks.


class Archive(Protocol):
    def describe(self, room: int) -> str:
        """Return notes on the date, and on the archive's span and channels, in `room` tokens."""

    def look_up(self, lookup: Lookup, stacks: Mapping[str, Outline]) -> Result:
        """Carry out a lookup, given the stacks by handle. A bad one gives only a note."""


@dataclass
class Researcher:
    """Gets the reply to one request, whose model may first look things up, and checks it."""

    gateway: Gateway
    archive: Archive
    on_step: OnStep = unwatched
    rounds: int = 0
    messages: NumberedMessages = field(init=False)

    def __post_init__(self) -> None:
        self.messages = NumberedMessages(self.gateway.settings.zone)

    def ask(self, request: Request[ReplyT], opening: Sequence[Result]) -> ReplyT | Failure:
        """Return the model's final reply. The first round shows it the `opening` results."""
        writer = self.gateway.settings.writer
        task = f"{request.task.strip()}\n{_HOW_TO_READ}"
        final = replace(request, task=f"{task}\n{_LAST_ROUND}", check=_emptiness)
        planning = replace(final, task=task + _HOW_TO_LOOK, reply=_with_plan(request.reply))
        prompt = build_prompt(planning, self.gateway.settings)
        overhead = token_upper_bound(prompt.text)
        room = min(_ROUND_TOKENS, prompt.spare_tokens)
        log, left = [self.archive.describe(room // 12)], writer.research_tokens
        results: Mapping[object, Result] = dict(enumerate(opening))
        served: dict[object, set[int]] = defaultdict(set)
        kept: list[Finding] = []
        while True:
            self.rounds += 1
            size = min(room, _OPENING_TOKENS) if self.rounds == 1 else room
            text, shown = self._lay_out(log, kept, results, served, size)
            left -= overhead + token_upper_bound(text)
            to_go = min(writer.research_rounds - self.rounds, left // max(1, overhead + room))
            self.on_step("Thinking")
            if to_go <= 0:
                return self._send(replace(final, archive=text))
            text += f"\n[Rounds of lookups left: {to_go}]"
            reply = self._send(replace(planning, archive=text))
            if not (isinstance(reply, Plan) and reply.lookups):
                return reply
            keep = [self.messages.whole(n) for n in reply.keep if n in self.messages.findings]
            kept = self.messages.fit(keep or shown[:_KEPT_ANYWAY], int(_KEPT_SHARE * room))
            results = {
                lookup: self.archive.look_up(lookup, self.messages.stacks)
                for lookup in list(dict.fromkeys(reply.lookups))[:_LOOKUPS_A_ROUND]
            }

    def check(
        self, written: Sequence[WrittenStatement], said: str, lead: str = ""
    ) -> list[Statement] | Failure:
        """Return each statement, with a `fault` if it fails. They answer what the user `said`.

        `lead` tells the judge what more is claimed of the first one.
        """
        citable = self.messages.citable()
        statements = _with_bounded_evidence([cite(one, citable) for one in written])
        statements[:1] = [replace(one, label=lead) for one in statements[:1]]
        context = [m for one in statements for m in self.messages.context_of(one.messages)]
        passage = Passage(statements, context, f"The user said: {said[-_BACKGROUND_CHARACTERS:]}")
        if statements:
            self.on_step("Checking")
        return unless_capped(lambda: check_passages(Judge(self.gateway), [passage])[0])

    def _lay_out(
        self,
        log: list[str],
        kept: Sequence[Finding],
        results: Mapping[object, Result],
        served: Mapping[object, set[int]],
        room: int,
    ) -> tuple[str, list[Finding]]:
        """Return a round's text and its messages, best first. It adds to `log` and `served`."""
        notes = [*log, *(result.note for result in results.values())]
        room -= sum(token_upper_bound(note) + _NOTE_TOKENS for note in notes)
        fresh = {
            lookup: [one for one in result.findings if one.message.key not in served[lookup]]
            for lookup, result in results.items()
        }
        shown = self.messages.fit([*kept, *in_turn(fresh.values())], room)
        text, keys = self.messages.show(shown), {one.message.key for one in shown}
        for lookup, result in results.items():
            own = [one for one in fresh[lookup] if one.message.key in keys]
            served[lookup].update(one.message.key for one in own)
            if result.names_messages:
                where = " ".join(str(self.messages.numbers[one.message.key]) for one in own)
            else:
                where = self.messages.listed(one.stack for one in own)
            log.append(f"[{result.note}{f': see {where}' * bool(where)}]")
        return "\n".join([*log, text]), shown

    def _send(self, request: Request[ReplyT]) -> ReplyT | Failure:
        return unless_capped(lambda: self.gateway.ask(request))


def in_turn(rankings: Iterable[Sequence[_Item]]) -> list[_Item]:
    """Return the first of each ranking, then the second of each, and so on."""
    return [one for row in zip_longest(*rankings) for one in row if one is not None]


def _with_bounded_evidence(statements: list[Statement]) -> list[Statement]:
    """Drop the statements' last messages until the check can read the rest at a small cost."""
    for most in range(max((len(one.messages) for one in statements), default=0), 0, -1):
        statements = [replace(one, messages=one.messages[:most]) for one in statements]
        texts = {own_text(message) for one in statements for message in one.messages}
        if sum(map(token_upper_bound, texts)) <= _CHECK_TOKENS:
            break
    return statements


@cache
def _with_plan(reply: type[ReplyT]) -> type[ReplyT]:
    """Return the reply's type with a plan's fields before its own."""
    return cast(type[ReplyT], create_model(reply.__name__, __base__=(reply, Plan)))


def _emptiness(reply: BaseModel) -> str | None:
    """Refuse a reply with no field of its own, whose defaults would pass for "nothing found"."""
    has_lookups = isinstance(reply, Plan) and bool(reply.lookups)
    is_usable = has_lookups or reply.model_fields_set - Plan.model_fields.keys()
    return None if is_usable else "the reply was not usable"
