"""Claude answers a question from the messages that a search found."""

from pydantic import BaseModel

from stack_pipeline.models.llm.citing import Archive, Claim, WrittenClaim
from stack_pipeline.models.llm.gateway import Gateway
from stack_pipeline.models.llm.outcomes import Failure
from stack_pipeline.models.llm.prompt import Request, Turn

_TASK = """
Answer the user's question about their chat archive from the numbered messages alone. They are what
a search found, oldest first, and may have nothing to do with the question: if they do not answer
it, set found to false and write nothing. Otherwise answer in one to four short sentences, in the
question's language, the direct answer first. List with each sentence the numbers of the messages
that show it, and keep numbers out of its text. Where a decision was changed later, give the one
that stands now, then say what it replaced.
"""


class Answer(BaseModel):
    found: bool
    sentences: list[WrittenClaim]


def answer_question(gateway: Gateway, question: str, archive: Archive) -> list[Claim] | Failure:
    """No claims if the messages hold no answer. A sentence that cites none of them is dropped."""
    turns = [Turn("user", question)]
    reply = gateway.ask(Request("ask", _TASK, turns, Answer, 800, archive=archive.text))
    if isinstance(reply, Failure):
        return reply
    if not reply.found:
        return []
    uncited = Failure("the reply cited none of the messages", of_content=True)
    return archive.claims(reply.sentences) or uncited
