"""The model compares a user's approach to a decision with the archive, or sums up the dialogue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel, Field

from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.gateway.budget import unless_capped
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.prompt import PromptTurn, ReplyT, Request, spare_tokens
from stack_pipeline.llm.quoting import clean_model_text, quote
from stack_pipeline.llm.servers import server_for
from stack_pipeline.llm.statements import (
    HOW_TO_CITE,
    Statement,
    WrittenStatement,
    strip_citation_marks,
)
from stack_pipeline.llm.tasks.research import Researcher, Result

_ADVISE = f"""
The user has a decision to make, and has said how they would handle it. Set their approach beside
their chat archive: what was decided or tried before, how it turned out, and who objected. Ignore
what is beside the point, and cite nothing if all is. Give where the two agree, where they
conflict, what the user missed, and a recommendation that merges their approach with the evidence:
up to four short points each, in the user's language, or none where there is nothing to say. A
superseded decision is history, not policy. Bear in mind the user's own earlier decisions, if any
are listed. If their last turn sets a new condition, rework the same decision under it, and say what
changes.
{HOW_TO_CITE}
"""
_SUMMARISE = """
Sum up this dialogue about a decision in at most 300 words, so that it can go on from the summary
alone: the question, the user's approach, each condition, and the recommendation as it stands.
"""
_LONGEST_SUMMARY = 4000
_EARLIER_CHARACTERS = 600


class WrittenAdvice(BaseModel):
    agree: list[WrittenStatement] = Field(default_factory=list)
    conflict: list[WrittenStatement] = Field(default_factory=list)
    missed: list[WrittenStatement] = Field(default_factory=list)
    recommendation: list[WrittenStatement] = Field(default_factory=list)


class DialogueSummary(BaseModel):
    summary: str


@dataclass(frozen=True)
class Advice:
    agree: list[Statement]
    conflict: list[Statement]
    missed: list[Statement]
    recommendation: list[Statement]  # the only part that may stand without a citation
    removed: list[Statement]


Exchanges = Sequence[tuple[str, str]]  # what the user said, and the reply


def advise(
    researcher: Researcher,
    opening: Sequence[Result],
    so_far: Exchanges,
    said: str,
    earlier: Exchanges,
) -> Advice | Failure:
    """Return the model's advice on what the user just `said`, researched and checked.

    `earlier` holds the questions and approaches of the user's most similar decisions.
    """
    lines = [
        f"[The user's earlier decision] {quote(question, _EARLIER_CHARACTERS)} "
        f"[and their approach] {quote(approach, _EARLIER_CHARACTERS)}"
        for question, approach in earlier
    ]
    turns = _turns(so_far, "\n".join([*lines, said]))
    request = Request("decide", _ADVISE, turns, WrittenAdvice, 2000)
    gateway = researcher.gateway
    for_archive = server_for("writing", gateway.settings).context_tokens // 3
    reply = researcher.ask(_trim_to_context(request, gateway, for_archive), opening)
    if isinstance(reply, Failure):
        return reply
    own = " ".join([*(asked for asked, _ in so_far), said])
    parts = (reply.agree, reply.conflict, reply.missed, reply.recommendation)
    checked = researcher.check([one for part in parts for one in part], own)
    if isinstance(checked, Failure):
        return checked
    remaining = iter(checked)
    *findings, advised = ([next(remaining) for _ in part] for part in parts)
    recommendation = [replace(s, messages=()) if s.fault else s for s in advised if s.text]
    if not recommendation:
        return Failure("the reply had no recommendation", is_content_error=True)
    agree, conflict, missed = ([one for one in part if not one.fault] for part in findings)
    removed = [one for part in findings for one in part if one.fault]
    return Advice(agree, conflict, missed, recommendation, removed)


def summarise_dialogue(gateway: Gateway, so_far: Exchanges, said: str) -> str | Failure:
    """Return a summary from which the dialogue can go on."""
    request = Request("decide", _SUMMARISE, _turns(so_far, said), DialogueSummary, 1000)
    reply = unless_capped(lambda: gateway.ask(_trim_to_context(request, gateway)))
    if isinstance(reply, Failure):
        return reply
    empty = Failure("the summary was empty", is_content_error=True)
    return clean_model_text(strip_citation_marks(reply.summary), _LONGEST_SUMMARY) or empty


def _trim_to_context(request: Request[ReplyT], gateway: Gateway, spare: int = 0) -> Request[ReplyT]:
    """Drop the oldest exchanges until `spare` tokens are left, but keep the first question."""
    while len(request.turns) > 3 and spare_tokens(request, gateway.settings) < spare:
        request = replace(request, turns=[*request.turns[:2], *request.turns[4:]])
    return request


def _turns(so_far: Exchanges, said: str) -> list[PromptTurn]:
    turns = []
    for asked, reply in so_far:
        # An earlier reply may quote chat, so it is quoted in turn.
        turns += [PromptTurn("user", asked), PromptTurn("assistant", quote(reply))]
    return [*turns, PromptTurn("user", said)]
