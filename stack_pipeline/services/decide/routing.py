"""Works out what kind of turn a text is, and which decision it belongs to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from stack_pipeline.core.errors import NotFoundError
from stack_pipeline.core.settings.decide import DecideSettings
from stack_pipeline.store.archive.deliberations import Deliberation, TurnKind
from stack_pipeline.text.cleaning import shorten

# What a form or an option can say that a turn is.
StatedKind = Literal["question", "approach", "condition"]

_CUE = re.compile(
    r"\b(?:(?:how|what|which|when|where|who) should|sh(?:ould|all)(?:n't)? (?:i|we)"
    r"|which (?:\w+ )?(?:is|would be) (?:the )?(?:better|best)|is it (?:better|worth|wise)"
    r"|would it be better|what(?:'s| is) the best (?:way|option|approach)|how (?:do|can) (?:i|we)"
    r"|(?:help (?:me|us)|need to|have to|trying to|can't) (?:decide|choose)"
    r"|decide (?:whether|between)|do (?:you think (?:i|we) should|(?:i|we) need to)"
    r"|чи (?:варто|слід|треба)|як (?:краще|нам|мені)|що краще)\b",
    re.IGNORECASE,
)
_STATES_AN_APPROACH = re.compile(r"(?:i|we)(?:'d|'ll| would| will)\b", re.IGNORECASE)
_FILLER = r"(?:(?:ok|okay|and|so|but|hmm|well|great|perfect|cool|good|right|many)\W+)*"
_CLOSER = (
    r"(?:(?:thanks|thank you)(?: a lot| anyway| (?:so|very) much| for (?:that|(?:the|your) \w+))?"
    r"|got it|new topic|дякую)\b"
)
# A closer is a clause of its own: "thanks to Ann" and "we got it cheaper" close nothing.
_CLOSING = re.compile(rf"(?:{_FILLER}{_CLOSER} *(?:[^\w\s]\W*|$))+", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,.!;:–—]| - ")
_GOES_ON = re.compile(r"\?|\b(?:but|however|though)\b", re.IGNORECASE)
_LONGEST_FAREWELL = 60
_LABEL = re.compile(r"(new question|condition): *(.+)", re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\b(?:what if|what about|how about|а якщо|що як)\b", re.IGNORECASE)
_SUMMARY = re.compile(rf"{_FILLER}(?:summari[sz]e|(?:go on|continue) from a summary)\W*", re.I)
_ADDRESSED = re.compile(r"(d[0-9]+): *(.+)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Route:
    kind: TurnKind
    said: str
    target: Deliberation | None = None  # none for a new question


def route(
    text: str,
    to: str | None,
    known: Sequence[Deliberation],
    settings: DecideSettings,
    kind: StatedKind | None = None,
) -> list[Route] | str:
    """Return the steps that a turn takes, or a question for the user if it is unclear.

    `known` has the latest decision first. A given `kind` overrides what the text suggests.
    """
    if to is None and kind != "question" and (addressed := _ADDRESSED.fullmatch(text)):
        to, text = addressed[1], addressed[2]
    if kind is None and (labelled := _LABEL.fullmatch(text)):
        kind, text = "condition" if labelled[1].lower() == "condition" else "question", labelled[2]
    if kind:
        return _route_stated_kind(
            text, kind, known if to is None else [find_deliberation(known, to)]
        )
    plain = text.replace("’", "'")
    if to is not None:
        return _route_to(text, plain, find_deliberation(known, to))
    latest = known[0] if known and known[0].state != "closed" else None
    closing = _CLOSING.match(plain)
    rest = text[closing.end() :] if closing else text
    if _is_question(plain[len(text) - len(rest) :], known, settings):
        # Thanks that come with a new question close advice, but never a question still waiting.
        closes = closing and latest and latest.state == "advised"
        before = [Route("closing", text[: len(text) - len(rest)].strip(), latest)] if closes else []
        return [*before, Route("question", rest)]
    waiting = [one for one in known if one.state == "waiting"]
    if _is_closing(plain, latest):
        if waiting and not _CLOSING.fullmatch(plain):
            return _ask_which(known, "Does that close a decision, or answer a question?")
        return (
            [Route("closing", text, latest)]
            if latest
            else _ask_which(known, "No decision is in hand.")
        )
    advised = [one for one in known if one.state == "advised"]
    if advised and (_CONDITION.search(plain) or _SUMMARY.fullmatch(plain)):
        if latest and latest.state == "advised":
            return _route_to(text, plain, latest)
        return _ask_which(known, "Which decision is that about?")
    if plain.endswith("?") and not (_CONDITION.search(plain) or _STATES_AN_APPROACH.match(plain)):
        if not waiting and not latest:
            return [Route("question", rest)]
        return _ask_which(known, "If that is a new question, begin it with “new question:”.")
    if len(waiting) == 1:
        return _route_to(text, plain, waiting[0])
    if waiting:
        return _ask_which(waiting, "Several questions are waiting. Which one does that answer?")
    return _ask_which(
        known,
        "That does not read as a question, such as “Should we …?”. If it is one, begin it with "
        "“new question:”.",
    )


def closes_or_sums_up(text: str) -> bool:
    """Return whether a text is a farewell, such as "thanks", or asks for a summary."""
    plain = text.replace("’", "'")
    return _is_closing(plain, None) or bool(_SUMMARY.fullmatch(plain))


def find_deliberation(known: Sequence[Deliberation], wanted: str) -> Deliberation:
    for one in known:
        if one.id == wanted.strip().lower():
            return one
    raise NotFoundError(
        f"you have no decision {shorten(wanted, 40)!r}; see `stacks decide --history`"
    )


def list_questions(deliberations: Sequence[Deliberation]) -> list[str]:
    return [f"  {one.id}: {shorten(one.question, 90)}" for one in deliberations]


def _route_stated_kind(
    text: str, kind: StatedKind, meant: Sequence[Deliberation]
) -> list[Route] | str:
    if kind == "question":
        return [Route(kind, text)]
    fitting = [
        one for one in meant if one.state == ("waiting" if kind == "approach" else "advised")
    ]
    if len(fitting) == 1 or (kind == "condition" and fitting and fitting[0] is meant[0]):
        return [Route(kind, text, fitting[0])]
    if fitting:
        return _ask_which(fitting, "Which decision is that about?")
    if kind == "approach":
        return _ask_which(meant, "No such question is waiting for your approach.")
    return _ask_which(meant, "A condition needs an open decision that has your approach.")


def _is_question(text: str, known: Sequence[Deliberation], settings: DecideSettings) -> bool:
    cue = _CUE.search(text)
    if not cue or (len(text) <= settings.question_characters and not text.endswith("?")):
        return False
    condition = _CONDITION.search(text)
    if condition and condition.start() < cue.start() and known and known[0].state == "advised":
        return False  # "What if it rains, should we still go?"
    if any(one.state == "waiting" for one in known):  # An answer can hold a cue too.
        return not _STATES_AN_APPROACH.match(text) and (
            cue.start() == 0 or "?" in text[cue.end() :]
        )
    return True


def _is_closing(text: str, target: Deliberation | None) -> bool:
    if _CONDITION.search(text):
        return False
    if target and target.state == "waiting":  # "Got it. I would wait." is an answer.
        return bool(_CLOSING.fullmatch(text))
    if len(text) > _LONGEST_FAREWELL or _GOES_ON.search(text):
        return False
    return any(_CLOSING.fullmatch(clause.strip()) for clause in _CLAUSE_END.split(text))


def _route_to(text: str, plain: str, target: Deliberation) -> list[Route] | str:
    if target.state == "closed":
        return f"{target.id} is closed. To take it up again, say “reopen {target.id}”."
    if _is_closing(plain, target):
        return [Route("closing", text, target)]
    if _SUMMARY.fullmatch(plain):
        nothing_yet = f"There is nothing to sum up yet. How would you handle {target.id} yourself?"
        return [Route("summary", text, target)] if target.state == "advised" else nothing_yet
    return [Route("approach" if target.state == "waiting" else "condition", text, target)]


def _ask_which(known: Sequence[Deliberation], opening: str) -> str:
    still_open = [one for one in known if one.state != "closed"][:10]
    if not still_open:
        return opening
    how = f"To speak of one of these, begin with its id, as in “{still_open[0].id}: …”."
    return "\n".join([opening, how, *list_questions(still_open)])
