"""A request with no chat in it, which shows that a model can be reached and replies in JSON."""

from pydantic import BaseModel

from stack_pipeline.llm.prompt import PromptTurn, Request


class Ready(BaseModel):
    ready: bool


TRIAL = Request(
    "trial", "This is a test of the connection.", [PromptTurn("user", "Are you ready?")], Ready, 50
)
