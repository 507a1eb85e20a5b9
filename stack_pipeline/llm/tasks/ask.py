"""The model researches a question, and answers it in the form that the question calls for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from stack_pipeline.llm.outcomes import UNSUPPORTED, Failure
from stack_pipeline.llm.prompt import PromptTurn, Request
from stack_pipeline.llm.quoting import clean_model_text
from stack_pipeline.llm.statements import HOW_TO_CITE, Statement, WrittenStatement
from stack_pipeline.llm.tasks.research import Researcher, Result

Form = Literal["direct", "timeline", "people", "state"]

_TASK = f"""
Answer the user's question from their chat archive alone, in the question's language. Choose a form:
- direct: one to four statements, the answer itself first. If it changed, give what stands now;
- timeline, for how something evolved: a statement for each of up to 10 steps, from the first
  mention to the last, so look for the earliest and the latest too;
- people, for who knows about something: a statement for each of up to 5 people, the best first,
  which begins with the name and says what they explained or did. Asking about it does not count;
- state, for where something stands: the latest state first, so look for later news, then up to
  three steps that led there.
Timelines, people and states get their dates from us, so write none but those in a message's text.
Set found to true only if messages answer this very question. A message about another version,
product, event or person, a plan where the outcome is asked, or a question with no reply, is not an
answer, and silence is not a no. In that case set found to false, and give at most two statements of
what comes closest, or none if nothing is on the subject. If a part of the question is answered and
a part is not, copy the words of the second part into missing.
{HOW_TO_CITE}
"""
_ANSWERS_IT = "said to answer the user's last question or a part of it, and not one like it"
_MOST_STATEMENTS, _MOST_NEAR = 12, 2
_MISSING_CHARACTERS = 200


class WrittenAnswer(BaseModel):
    found: bool = False
    form: Form = "direct"
    statements: list[WrittenStatement] = Field(default_factory=list)
    missing: str = ""


@dataclass(frozen=True)
class CheckedAnswer:
    found: bool  # If not, the statements are what comes closest.
    form: Form
    statements: list[Statement]
    removed: list[Statement]
    missing: str  # the part of the question that has no answer, in the user's own words


def write_answer(
    researcher: Researcher, opening: Sequence[Result], question: str, earlier: Sequence[str]
) -> CheckedAnswer | Failure:
    """Return the checked answer to a question, which may follow up `earlier` questions.

    The rest would mislead if the check removes the answer itself, or most of a list, so that fails.
    """
    request = Request("ask", _TASK, [PromptTurn("user", question)], WrittenAnswer, 1600)
    reply = researcher.ask(request, opening)
    if isinstance(reply, Failure):
        return reply
    has_lead = reply.found and reply.form in ("direct", "state")
    written = reply.statements[: _MOST_STATEMENTS if reply.found else _MOST_NEAR]
    checked = researcher.check(written, " ".join([*earlier, question]), _ANSWERS_IT * has_lead)
    if isinstance(checked, Failure):
        return checked
    kept, removed = [s for s in checked if not s.fault], [s for s in checked if s.fault]
    if reply.found and not checked:
        return Failure(UNSUPPORTED, is_content_error=True)
    if reply.found and (checked[0].fault if has_lead else len(removed) > len(kept)):
        cause = f"the check removed “{removed[0].text}”: {removed[0].fault}"
        return Failure(cause, is_content_error=True)
    # No check vouches for these words, so they are shown only if they are the user's.
    missing = clean_model_text(reply.missing, _MISSING_CHARACTERS).strip(" ?.")
    is_quoted = missing.casefold() in question.casefold()
    return CheckedAnswer(reply.found, reply.form, kept, removed, missing * is_quoted)
