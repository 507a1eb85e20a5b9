"""The model answers a question from the messages that a search found."""

from pydantic import BaseModel

from stack_pipeline.llm.citations import HOW_TO_CITE, Claim, NumberedMessages, WrittenClaim
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.outcomes import UNSUPPORTED, Failure
from stack_pipeline.llm.prompt import PromptTurn, Request

_TASK = f"""
Answer the user's question about their chat archive from the numbered messages alone. They are what
a search found, oldest first, and may have nothing to do with the question: if they do not answer
it, set found to false and write nothing. Otherwise answer in one to four short sentences, in the
question's language, the direct answer first. Where a decision was changed later, give the one that
stands now, then say what it replaced.
{HOW_TO_CITE}
"""


class WrittenAnswer(BaseModel):
    found: bool
    sentences: list[WrittenClaim]


def write_answer(
    gateway: Gateway, question: str, sources: NumberedMessages
) -> list[Claim] | Failure:
    """Return the answer's supported sentences, or none if the messages hold no answer."""

    def check(reply: WrittenAnswer) -> str | None:
        return (
            UNSUPPORTED if reply.found and not sources.claims(reply.sentences, question) else None
        )

    turns = [PromptTurn("user", question)]
    reply = gateway.ask(Request("ask", _TASK, turns, WrittenAnswer, 800, sources.text, check=check))
    if isinstance(reply, Failure):
        return reply
    return sources.claims(reply.sentences, question) if reply.found else []
