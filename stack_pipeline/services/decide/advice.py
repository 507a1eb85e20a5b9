"""The replies of `stacks decide`: quotations from the archive, or a model's advice on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from stack_pipeline.core.records import Message
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.statements import Statement, removal_note, strip_citation_marks
from stack_pipeline.llm.tasks.decide import Advice, advise, summarise_dialogue
from stack_pipeline.llm.tasks.research import Researcher
from stack_pipeline.services.decide.research import Research, research
from stack_pipeline.services.decide.routing import Route
from stack_pipeline.services.finding.citations import Footnotes
from stack_pipeline.services.finding.lookups import Lookups
from stack_pipeline.store.archive.deliberations import Deliberation, Turn, turns_of
from stack_pipeline.store.sharing import seen_by
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.cleaning import shorten

_NOTHING = "The archive has nothing relevant to this decision."
_ECHOED_CHARACTERS = 300


@dataclass(frozen=True)
class Dialogue:
    question: str
    turns: Sequence[Turn]

    @property
    def active_turns(self) -> Sequence[Turn]:
        """The turns that still count: all of them, or the latest summary and those after it."""
        summaries = [place for place, turn in enumerate(self.turns) if turn.kind == "summary"]
        return self.turns[max(summaries, default=0) :]

    @property
    def exchanges(self) -> list[tuple[str, str]]:
        return [(turn.said, strip_citation_marks(turn.reply)) for turn in self.active_turns]

    @property
    def sources(self) -> set[int]:
        return {key for turn in self.active_turns for key in turn.sources}


def advice_turn(
    workspace: Workspace, dialogue: Dialogue, step: Route, history: Sequence[Deliberation]
) -> Turn:
    found = research(workspace, dialogue.question, step.said, history)
    footnotes = Footnotes(workspace.settings.zone)
    if not workspace.settings.llm_writes:
        reply = _quoted_reply(dialogue, step, found, footnotes)
        return Turn(datetime.now(UTC), step.kind, step.said, reply, footnotes.keys, footnotes.keys)
    view = seen_by(workspace, "model")
    sent = _visible_dialogue(view, dialogue, step)
    sources = research(view, dialogue.question, step.said, history).sources
    gateway, lookups = Gateway(workspace), Lookups(view)
    researcher = Researcher(gateway, lookups)
    opening = lookups.opening(dialogue.question, sources)
    earlier = [(one.question, one.approach or "") for one in found.earlier]
    advice = advise(researcher, opening, sent.exchanges, step.said, earlier)
    if isinstance(advice, Failure):
        reply = f"{_failure_note(advice)}\n\n{_quoted_reply(dialogue, step, found, footnotes)}"
    else:
        reply = _written_reply(advice, found, footnotes)
    shown = {*sent.sources, *footnotes.keys, *researcher.messages.numbers}
    turn = Turn(
        datetime.now(UTC), step.kind, step.said, reply, footnotes.keys, tuple(sorted(shown))
    )
    return _with_usage(turn, gateway)


def summary_turn(workspace: Workspace, dialogue: Dialogue, step: Route) -> Turn:
    lines = [f"Question: {dialogue.question}", *_position_lines(dialogue.turns)]
    turn = Turn(datetime.now(UTC), "summary", step.said, _summary_reply("\n".join(lines)))
    if not workspace.settings.llm_writes:
        return turn
    gateway, sent = (
        Gateway(workspace),
        _visible_dialogue(seen_by(workspace, "model"), dialogue, step),
    )
    summary = summarise_dialogue(gateway, sent.exchanges, step.said)
    if isinstance(summary, Failure):
        return _with_usage(
            replace(turn, reply=f"{_failure_note(summary)}\n\n{turn.reply}"), gateway
        )
    reply = _summary_reply(f"{lines[0]}\n{summary}")
    return _with_usage(replace(turn, reply=reply, sources=tuple(sorted(sent.sources))), gateway)


def _visible_dialogue(view: Workspace, dialogue: Dialogue, step: Route) -> Dialogue:
    """Return the dialogue as the model may see it, as a reply may quote withheld messages."""
    with view.database.read() as connection:
        return replace(dialogue, turns=turns_of(connection, step.target.id) if step.target else [])


def _quoted_reply(dialogue: Dialogue, step: Route, found: Research, footnotes: Footnotes) -> str:
    def quoted(messages: Sequence[Message]) -> list[str]:
        return [footnotes.quote(one, found.evidence.quotable(one)) for one in messages]

    own = "condition" if step.kind == "condition" else "approach"
    sections = [
        "\n".join(_position_lines([*dialogue.turns, step])),
        _decisions_section(found, footnotes),
        _section(f"Closest to your {own} (may agree)", quoted(found.alike)),
        _section("Objections and warnings (may conflict)", quoted(found.objections)),
        _section("Also said (you may have missed)", quoted(found.unmentioned)),
        _earlier_section(found),
    ]
    if not footnotes.keys:
        return _joined([sections[0], _NOTHING, sections[-1]])
    standing = [one.message for one in found.decisions if one.is_sure and not one.closed_by]
    checks = [
        f"allows for what was decided {footnotes.mark(*standing)}" if standing else "",
        f"answers the objections {footnotes.mark(*found.objections)}" if found.objections else "",
    ]
    to_check = " and ".join(filter(None, checks)) or "allows for what is quoted above"
    closing = (
        f"Recommendation\nBefore you go ahead, check that your approach {to_check}. Offline, "
        "Stacks picks quotations by likeness and does not weigh them; a language model does."
    )
    return _joined([*sections, closing])


def _written_reply(advice: Advice, found: Research, footnotes: Footnotes) -> str:
    def written(statements: Sequence[Statement]) -> list[str]:
        return [
            f"{one.text} {footnotes.mark(*one.messages) or '(not from the archive)'}"
            for one in statements
        ]

    parts = (*advice.agree, *advice.conflict, *advice.missed, *advice.recommendation)
    return _joined(
        [
            "" if found.sources or any(one.messages for one in parts) else _NOTHING,
            _section("Where you and the archive agree", written(advice.agree)),
            _section("Where you conflict", written(advice.conflict)),
            _section("What you missed", written(advice.missed)),
            _section("Recommendation", written(advice.recommendation)),
            removal_note(advice.removed),
            _decisions_section(found, footnotes),
            _earlier_section(found),
        ]
    )


def _position_lines(turns: Sequence[Turn | Route]) -> list[str]:
    labels = {"approach": "Your approach", "condition": "Condition"}
    return [
        f"{labels[turn.kind]}: {shorten(turn.said, _ECHOED_CHARACTERS)}"
        for turn in turns
        if turn.kind in labels
    ]


def _decisions_section(found: Research, footnotes: Footnotes) -> str:
    lines = [
        ("Superseded – " if decision.closed_by else "" if decision.is_sure else "Possibly – ")
        + footnotes.quote(decision.message, decision.text)
        for decision in found.decisions
    ]
    return _section("Similar decisions in the archive, latest first", lines)


def _earlier_section(found: Research) -> str:
    lines = [
        f"{one.id}: {shorten(one.question, _ECHOED_CHARACTERS)} "
        f"You said: {shorten(one.approach or '', _ECHOED_CHARACTERS)}"
        for one in found.earlier
    ]
    return _section("Your own earlier decisions", lines)


def _section(heading: str, lines: Sequence[str]) -> str:
    return "\n- ".join([heading, *lines]) if lines else ""


def _joined(sections: Sequence[str]) -> str:
    return "\n\n".join(filter(None, sections))


def _summary_reply(summary: str) -> str:
    return f"We go on from this summary. The whole dialogue stays in your history.\n{summary}"


def _failure_note(failure: Failure) -> str:
    return f"The model gave no reply ({failure.cause}), so this one was made offline."


def _with_usage(turn: Turn, gateway: Gateway) -> Turn:
    usage = gateway.usage
    tokens = usage.input_tokens, usage.output_tokens
    return replace(turn, input_tokens=tokens[0], output_tokens=tokens[1], cost_usd=usage.cost_usd)
