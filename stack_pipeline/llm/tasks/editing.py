"""The model makes one digest of the statements that several requests wrote, by choosing them."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel

from stack_pipeline.llm.cases import Judge
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.prompt import PromptTurn, Request
from stack_pipeline.llm.quoting import quote
from stack_pipeline.llm.statements import plain_sentence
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
    """Return the chosen topics, the most important first. If the request fails, they all stay."""
    zone, text = judge.gateway.settings.zone, []
    sound: dict[int, tuple[Topic, Line]] = {}
    for topic in topics:
        lines = [line for line in topic.lines if not line.statement.fault]
        text += [f"# {quote(topic.title)}"] if lines else []
        for line in lines:
            sound[len(sound) + 1] = topic, line
            said, day = line.statement.text, line.statement.messages[0].created_at.astimezone(zone)
            text.append(f"{len(sound)} {quote(said)} [{day:%Y-%m-%d}, {len(said.split())} words]")
    by_rating = sorted(topics, key=lambda topic: -topic.matters)
    if len(sound) < 2:
        return by_rating
    task = _TASK.format(
        statements=brief.statements,
        words=brief.words,
        what_matters=WHAT_MATTERS,
        language=brief.language,
    )
    turns, tokens = [PromptTurn("user", "\n".join(text))], _TOKENS_PER_STATEMENT * brief.statements
    [reply] = judge.ask_each([Request("editing", task, turns, Choice, 100 + tokens)])
    edited = []
    for chosen in () if isinstance(reply, Failure) else reply.topics:
        if own := [sound.pop(n) for n in dict.fromkeys(chosen.statements) if n in sound]:
            title = plain_sentence(chosen.title, TITLE_CHARACTERS) or own[0][0].title
            context = [message for topic, _ in own for message in topic.context]
            edited.append(
                replace(own[0][0], title=title, lines=[line for _, line in own], context=context)
            )
    return edited or by_rating
