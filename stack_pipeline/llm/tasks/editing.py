"""The model makes one digest of the statements that several requests wrote, by choosing them."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from stack_pipeline.llm.cases import Judge
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.prompt import PromptTurn, Request, spare_tokens
from stack_pipeline.llm.quoting import quote
from stack_pipeline.llm.statements import heading
from stack_pipeline.llm.tasks.digest import TITLE_CHARACTERS, WHAT_MATTERS, Brief, Line, Topic

_TASK = """
You edit the digest of a group chat for a member who was away and will read nothing else. Below are
numbered statements under working titles, each with its day and its number of words. Choose at most
{statements} of them, with about {words} words in all. Group them by topic, the most important
first.
{what_matters}
Cover many topics rather than many details of one. Leave out a statement that another repeats, or
that a later one corrects. Give each topic a title of two to five words, in {language}.
"""
_TOKENS_PER_STATEMENT = 30


class ChosenTopic(BaseModel):
    title: str
    statements: list[int]


class Choice(BaseModel):
    topics: list[ChosenTopic]


def edit_topics(judge: Judge, topics: Sequence[Topic], brief: Brief) -> list[Topic]:
    """Return the chosen topics, the most important first.

    Those that the context has no room for, the lowest rated, are not offered. If the request
    fails, all the topics are returned by their rating.
    """
    settings, by_rating = judge.gateway.settings, sorted(topics, key=lambda topic: -topic.matters)
    offered = list(by_rating)
    while offered and spare_tokens(_request(offered, brief, settings.zone), settings) < 0:
        offered.pop()
    if len(numbered := _numbered(offered)) < 2:
        return by_rating
    [reply] = judge.ask_each([_request(offered, brief, settings.zone)])
    edited = []
    for chosen in () if isinstance(reply, Failure) else reply.topics:
        if own := [numbered.pop(n) for n in dict.fromkeys(chosen.statements) if n in numbered]:
            first, lines = own[0][0], [line for _, line in own]
            title = heading(chosen.title, TITLE_CHARACTERS) or first.title
            context = [message for topic, _ in own for message in topic.context]
            edited.append(Topic(title, first.matters, lines, context))
    return edited or by_rating


def _numbered(topics: Sequence[Topic]) -> dict[int, tuple[Topic, Line]]:
    lines = ((topic, line) for topic in topics for line in topic.lines if not line.statement.fault)
    return dict(enumerate(lines, 1))


def _request(topics: Sequence[Topic], brief: Brief, zone: ZoneInfo) -> Request[Choice]:
    text, above = [], None
    for number, (topic, line) in _numbered(topics).items():
        text += [] if topic is above else [f"# {quote(topic.title)}"]
        said, day = line.statement.text, line.statement.messages[0].created_at.astimezone(zone)
        text.append(f"{number} {quote(said)} [{day:%Y-%m-%d}, {len(said.split())} words]")
        above = topic
    task = _TASK.format(
        statements=brief.statements,
        words=brief.words,
        what_matters=WHAT_MATTERS,
        language=brief.language,
    )
    turns = [PromptTurn("user", "\n".join(text) or ".")]
    return Request("editing", task, turns, Choice, 100 + _TOKENS_PER_STATEMENT * brief.statements)
