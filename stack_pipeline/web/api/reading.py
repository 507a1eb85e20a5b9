"""Digest, search, ask and decide. Each answers as its command does with `--json`."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from stack_pipeline.services.decide.routing import StatedKind
from stack_pipeline.services.decide.turns import Change, change, decide, reply_json
from stack_pipeline.services.digest import Digest, build_digest, mark_read
from stack_pipeline.services.digest.formats import as_json
from stack_pipeline.services.digest.written import written_digest
from stack_pipeline.services.finding.ask import answer_json, ask
from stack_pipeline.services.finding.search import MOST_HITS, Filters, hit_json, search
from stack_pipeline.web.fields import Day, Dollars, Key, Offset, Text
from stack_pipeline.web.site import ThisSite

router = APIRouter(tags=["reading"])


class ReadMark(BaseModel, extra="forbid"):
    """Unknown fields are refused, because ignoring one would mark everything as read."""

    arrival: Key | None = Field(None, description="A digest's `arrival`. Default: everything.")
    mark_of: Text = Field("", description="A digest's `mark_of`, or a reader's name.")


class Question(BaseModel):
    question: Text
    reader: Text = Field("", description="Who asks, for “What are my actions?”.")
    person: Text = ""
    conversation: Text = ""
    since: Day = None
    until: Day = None
    after: str = Field("", description="The `thread` of the answer that this question follows up.")


class DialogueChoice(BaseModel):
    user: Text = Field("", description="Default: the account that runs the server.")
    to: Text = Field("", description="The `id` of the dialogue that is meant.")


class Turn(DialogueChoice):
    text: Text
    kind: StatedKind | None = Field(None, description="Default: told from the text.")


def _requested_digest(
    site: ThisSite,
    since: Text = "",
    until: Text = "",
    conversation: Annotated[list[Text] | None, Query(max_length=100)] = None,
    reader: Annotated[Text, Query(alias="for")] = "",
    lines: int | None = None,
) -> Digest:
    where = list(filter(None, conversation or ()))
    return build_digest(
        site.workspace,
        since or None,
        reader or None,
        until=until or None,
        conversations=where,
        lines=lines,
    )


RequestedDigest = Annotated[Digest, Depends(_requested_digest)]


@router.get("/digest")
def get_digest(
    site: ThisSite, digest: RequestedDigest, written: bool = False, language: Text = ""
) -> dict[str, Any]:
    """Return the digest. `since` and `until` are as in `stacks digest`.

    `since=last` gives what is unread. `written` gives the written digest if it is stored, and else
    the quoted one. Nothing is sent to a model.
    """
    if written:
        digest = written_digest(site.workspace, digest, language or None, stored_only=True)
    return as_json(digest)


@router.post("/digest/written")
def post_written_digest(
    site: ThisSite, digest: RequestedDigest, language: Text = "", max_cost: Dollars = None
) -> dict[str, Any]:
    """Have the writer write it, which may cost money. If that fails, it comes with a `warning`."""
    return as_json(written_digest(site.workspace, digest, language or None, max_cost=max_cost))


@router.post("/digest/read", status_code=204)
def post_read_mark(site: ThisSite, mark: ReadMark | None = None) -> None:
    """Mark as read. The mark never moves back."""
    mark = mark or ReadMark(arrival=None, mark_of="")
    mark_read(site.workspace, mark.arrival, mark.mark_of.strip().lower())


@router.get("/search")
def get_search(
    site: ThisSite,
    response: Response,
    q: Text = "",
    person: Text = "",
    conversation: Text = "",
    since: Day = None,
    until: Day = None,
    limit: Annotated[int, Query(ge=1, le=MOST_HITS)] = 10,
    offset: Offset = 0,
) -> list[dict[str, Any]]:
    """Find stacks by `q`, a filter or both: the best first, each with its matching messages.

    The headers `X-Total-Count` and `X-Match-Count` count the stacks and messages of all pages.
    `X-Corrected-Query` has the query that was used, percent-encoded, if `q` was misspelt.
    """
    filters = Filters(person, conversation, since, until)
    found = search(site.workspace, q, filters, limit, offset)
    response.headers["X-Total-Count"] = str(found.stack_count)
    response.headers["X-Match-Count"] = str(found.match_count)
    if found.corrected:
        response.headers["X-Corrected-Query"] = quote(found.corrected)
    return [hit_json(hit) for hit in found.hits]


@router.post("/ask")
def post_question(site: ThisSite, asked: Question) -> dict[str, Any]:
    """Answer a question, with citations. With a hosted writer it costs money."""
    filters = Filters(asked.person, asked.conversation, asked.since, asked.until)
    reader = asked.reader or None
    return answer_json(ask(site.workspace, asked.question, filters, reader, after=asked.after))


@router.post("/decide")
def post_turn(site: ThisSite, turn: Turn) -> dict[str, Any]:
    """Take one turn of a dialogue about a decision. With a hosted writer it costs money."""
    user = site.decide_user(turn.user)
    return reply_json(decide(site.workspace, turn.text, user, turn.to or None, turn.kind))


@router.post("/decide/{what}")
def post_change(site: ThisSite, what: Change, chosen: DialogueChoice) -> dict[str, Any]:
    """Undo the last turn of a dialogue, close it or reopen it; by default the latest one."""
    user = site.decide_user(chosen.user)
    return reply_json(change(site.workspace, what, user, chosen.to or None))
