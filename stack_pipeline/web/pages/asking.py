"""Ask: questions and their follow-ups, which are answered in the background."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import InputError, StacksError, explain
from stack_pipeline.services.finding.ask import Answer, ask
from stack_pipeline.services.finding.filters import checked_text
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.web import limits
from stack_pipeline.web.fields import Text
from stack_pipeline.web.rendering import redirect, render
from stack_pipeline.web.site import Site, ThisSite
from stack_pipeline.web.visit.reader import Reader, ThisReader

router = APIRouter()

_EARLIER_SHOWN = 20
_QUICK_SECONDS = 2  # An offline answer within this time is shown with no page of progress first.


@dataclass
class _Exchange:
    """A question, and how far its answer has come. It is kept in memory only."""

    guest: str  # who asked; empty for the owner
    question: str
    earlier: list["_Exchange"]
    steps: list[str] = field(default_factory=list)
    outcome: Answer | str | None = None  # or the cause of its failure; None until it has ended

    @property
    def thread(self) -> str:
        outcomes = (one.outcome for one in reversed([*self.earlier, self]))
        return next((one.thread for one in outcomes if isinstance(one, Answer)), "")

    def settle(self, find: Callable[[], Answer]) -> None:
        try:
            self.outcome = find()
        except Exception as error:
            self.outcome = explain(error)
            if not isinstance(error, StacksError):
                raise  # A bug, which is logged with its traceback.


@router.get("/ask")
def ask_page(
    request: Request, site: ThisSite, reader: ThisReader, q: Text = "", answer: Text = ""
) -> Response:
    """Show the form, or a stored thread. A GET never asks, as an answer can cost money."""
    latest = _stored(site, reader, answer)
    thread = [
        (one, None if outcome is None else _if_current(site, outcome))
        for one in ([*latest.earlier, latest] if latest else [])
        for outcome in [one.outcome]
    ]
    is_researching = bool(thread) and thread[-1][1] is None
    shown = {"question": q, "key": answer, "thread": thread, "is_researching": is_researching}
    return render(request, "ask.html", **shown)


@router.post("/ask", status_code=303)
def answer_page(
    site: ThisSite,
    reader: ThisReader,
    question: Annotated[Text, Form()] = "",
    after: Annotated[Text, Form()] = "",
) -> Response:
    """Begin to answer a question, which may follow up the stored answer `after`, and go to it."""
    question = checked_text(question, "question", limits.QUERY_CHARACTERS)
    workspace, before = site.workspace, _stored(site, reader, after)
    if after and not before:
        raise InputError("the earlier questions have expired, so ask this one afresh and in full")
    earlier = [*before.earlier, before][-_EARLIER_SHOWN:] if before else []
    exchange = _Exchange(reader.guest, question, earlier)

    def find() -> Answer:
        name, on_step = reader.name or None, exchange.steps.append
        return ask(workspace, question, None, name, reader.key, exchange.thread, on_step)

    ended = site.answerers.submit(lambda: exchange.settle(find))
    if not workspace.settings.llm_writes:
        ended.wait(_QUICK_SECONDS)
    return redirect("/ask", "latest" * bool(earlier), q=question, answer=site.flash.put(exchange))


def _stored(site: Site, reader: Reader, key: str) -> _Exchange | None:
    exchange = site.flash.get(key, _Exchange)
    return exchange if exchange and exchange.guest == reader.guest else None


def _if_current(site: Site, outcome: Answer | str) -> Answer | str:
    """Return the outcome, or word that a message which it rests on has changed or gone."""
    cited = [one.message for one in outcome.citations] if isinstance(outcome, Answer) else []
    with site.workspace.database.read() as connection:
        now = fetch_messages(connection, [message.key for message in cited])
    if all(one.key in now and now[one.key].content == one.content for one in cited):
        return outcome
    return "What this answer rested on has been edited, deleted or forgotten. Ask again."
