"""A model answers a question from the messages that a search found."""

from pydantic import BaseModel

from stack_pipeline.llm.citing import HOW_TO_CITE, Archive, Claim, WrittenClaim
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


def answer_question(gateway: Gateway, question: str, archive: Archive) -> list[Claim] | Failure:
    """No claims if the messages hold no answer. A sentence that they do not bear out is dropped."""

    def objection(reply: WrittenAnswer) -> str | None:
        return (
            UNSUPPORTED if reply.found and not archive.claims(reply.sentences, question) else None
        )

    turns = [PromptTurn("user", question)]
    reply = gateway.ask(
        Request("ask", _TASK, turns, WrittenAnswer, 800, archive.text, objection=objection)
    )
    if isinstance(reply, Failure):
        return reply
    return archive.claims(reply.sentences, question) if reply.found else []
