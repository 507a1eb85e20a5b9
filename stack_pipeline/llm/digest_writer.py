"""Takes a period's chat through writing, editing and the check, to the topics of its digest."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from stack_pipeline.core.records import Message
from stack_pipeline.llm.cases import Judge
from stack_pipeline.llm.outcomes import UNSUPPORTED, Failure
from stack_pipeline.llm.statements import Statement
from stack_pipeline.llm.tasks.check import Passage, check_passages
from stack_pipeline.llm.tasks.digest import Brief, Extract, Line, Topic, divide
from stack_pipeline.llm.tasks.editing import edit_topics

# A digest's words for each statement that it may have, titles and sources included.
_WORDS_IN_ALL, _WORDS_OF_A_SOURCE = 20.5, 2
_FEWEST_WORDS = 100


@dataclass
class Writing:
    topics: list[Topic] = field(default_factory=list)  # checked, the most important first
    removed: list[Statement] = field(default_factory=list)
    unwritten: list[Message] = field(default_factory=list)  # whose requests failed
    cause: str = ""  # of the first failure

    def fail(self, messages: Sequence[Message], failure: Failure) -> None:
        self.unwritten += messages
        self.cause = self.cause or failure.cause


def write_digest(judge: Judge, extracts: Sequence[Extract], brief: Brief) -> Writing:
    """Return what the model tells of these extracts. A failed request loses only its own topics."""
    writing, topics = Writing(), []
    parts = divide(extracts, brief, judge.gateway.settings)
    for part, reply in zip(parts, judge.ask_each([one.request for one in parts]), strict=True):
        if isinstance(reply, Failure):
            writing.fail([m for extract in part.extracts for m in extract.messages], reply)
        else:
            topics += part.topics(reply)
    statements = [line.statement for topic in topics for line in topic.lines]
    writing.removed += [one for one in statements if one.fault]
    topics = _within(brief, edit_topics(judge, topics, brief) if len(parts) > 1 else topics)
    for topic, checked in zip(topics, check_passages(judge, [*map(_passage, topics)]), strict=True):
        if isinstance(checked, Failure):
            writing.fail([line.statement.messages[0] for line in topic.lines], checked)
            continue
        verdicts, title = checked[: len(topic.lines)], checked[len(topic.lines) :]
        writing.removed += [one for one in verdicts if one.fault]
        if lines := [
            line for line, one in zip(topic.lines, verdicts, strict=True) if not one.fault
        ]:
            is_titled = title and not title[0].fault
            writing.topics.append(replace(topic, lines=lines, title=topic.title * bool(is_titled)))
    if len(writing.removed) > max(1, len(statements) / 2):  # Then the rest is doubtful too.
        return Writing(removed=writing.removed, cause=UNSUPPORTED)
    return writing


def _within(brief: Brief, topics: Sequence[Topic]) -> list[Topic]:
    """Return the first topics' faultless lines, as far as the digest has room for them."""
    kept, statements = [], brief.statements
    words = max(_FEWEST_WORDS, _WORDS_IN_ALL * statements)
    for topic in topics:
        lines: list[Line] = []
        for line in topic.lines:
            size = len(line.statement.text.split()) + _WORDS_OF_A_SOURCE
            size += 0 if lines else len(topic.title.split()) + _WORDS_OF_A_SOURCE
            if statements and size <= words and not line.statement.fault:
                lines.append(line)
                statements, words = statements - 1, words - size
        kept += [replace(topic, lines=lines)] if lines else []
    return kept


def _passage(topic: Topic) -> Passage:
    statements = [line.statement for line in topic.lines]
    title = [Statement(topic.title, statements[0].messages, label="title")] if topic.title else []
    return Passage([*statements, *title], topic.context)
