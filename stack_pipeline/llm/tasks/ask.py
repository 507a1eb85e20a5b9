"""The model answers a question from the messages that a search found."""

from pydantic import BaseModel

from stack_pipeline.llm.citations import NumberedMessages
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.outcomes import UNSUPPORTED, Failure
from stack_pipeline.llm.prompt import PromptTurn, Request
from stack_pipeline.llm.statements import HOW_TO_CITE, Statement, WrittenStatement

_TASK = f"""
Answer the user's question about their chat archive from the numbered messages alone. They are what
a search found, oldest first, and may have nothing to do with the question: if they do not answer
it, set found to false and write nothing. Otherwise answer in one to four short statements, in the
question's language, the direct answer first. Where a decision was changed later, give the one that
stands now, then say what it replaced.
{HOW_TO_CITE}
"""


class WrittenAnswer(BaseModel):
    found: bool
    statements: list[WrittenStatement]


def write_answer(
    gateway: Gateway, question: str, sources: NumberedMessages
) -> list[Statement] | Failure:
    """Return the answer's checked statements, or none if the messages hold no answer.

    The rest would mislead without the direct answer, so it fails if that does not pass the check.
    """
    turns = [PromptTurn("user", question)]
    reply = gateway.ask(Request("ask", _TASK, turns, WrittenAnswer, 1000, sources.text))
    if isinstance(reply, Failure):
        return reply
    if not reply.found:
        return []
    checked = sources.check(gateway, reply.statements, question)
    if isinstance(checked, Failure) or (checked and not checked[0].fault):
        return checked
    cause = f"the check removed “{checked[0].text}”: {checked[0].fault}" if checked else UNSUPPORTED
    return Failure(cause, is_content_error=True)
