"""The digest in a language model's words, with the quoted one to fall back on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.settings.writer import is_language_name
from stack_pipeline.llm.digesting import Extract, Story, write_stories
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.servers import server_for
from stack_pipeline.services.digest.candidates import Candidate, load_candidates
from stack_pipeline.services.digest.records import (
    Citation,
    Digest,
    DigestPoint,
    DigestStack,
    ListedPoint,
)
from stack_pipeline.services.digest.written.extracts import Allowance, choose_extracts
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Row
from stack_pipeline.store.queries.digest import rank_stacks
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.sharing import seen_by
from stack_pipeline.store.workspace import Workspace

_TOKENS_A_LINE = 400  # of chat that the writer reads, which is what bounds the cost
_FEWEST_TOKENS = 2500
_STACKS_A_LINE = 4
_PARTLY_QUOTED = "Private conversations are quoted, as the model is not sent those."
_ALL_PRIVATE = "all of it is private, which the model gets only after `stacks sharing allow model`"


def written_digest(
    workspace: Workspace,
    digest: Digest,
    language: str | None = None,
    *,
    max_cost: float | None = None,
    stored_only: bool = False,
) -> Digest:
    """The same period, written by the workspace's model; else the same digest, with a `warning`.

    With `stored_only` nothing is sent, and what is not yet paid for stays quoted with no warning.
    """
    settings = workspace.settings
    if language is not None and not is_language_name(language):
        raise InputError(f"{language[:40]!r} is not the name of a language, such as Spanish")
    if not (settings.llm_writes or stored_only):
        raise InputError(
            "no language model is set to write it: choose one with `stacks config writer.provider`"
            " (openai or anthropic), and `writer.base_url` and `writer.model`"
        )
    if not (settings.llm_writes and digest.period and digest.lines):
        return digest
    gateway, view = Gateway(workspace, max_cost), seen_by(workspace, "model")
    quoted = _withheld_part(view, digest)
    room = _room(digest, quoted)
    try:
        server = server_for("writing", settings)
        tokens = max(_FEWEST_TOKENS, _TOKENS_A_LINE * digest.most_lines)
        allowance = Allowance(tokens, server.context_tokens // 3)
        ranked, stacks, extracts = _read(view, digest.period, digest, allowance)
        language = language or settings.writer.language
        stories = write_stories(gateway, extracts, language, room, stored_only)
        if quoted.lines and not extracts:
            stories = Failure(_ALL_PRIVATE, of_content=True)
    except StacksError as error:
        stories = Failure(str(error), of_content=False)
    digest = replace(digest, cost_usd=round(gateway.usage.cost_usd, 6))
    if isinstance(stories, Failure) and not stored_only:
        warning = f"This digest is quoted, as it could not be written: {stories.cause}."
        return replace(digest, warning=warning)
    if isinstance(stories, Failure) or not stories:
        return digest
    return replace(_retold(digest, quoted, stories, stacks, ranked), written_by=server.model)


def _room(digest: Digest, quoted: Digest) -> int:
    """The lines that are left for the model to write."""
    return max(1, digest.most_lines - len(quoted.lines))


def _withheld_part(view: Workspace, digest: Digest) -> Digest:
    """Only the lines that the model may not see. Its reader may, so they stay as quotations."""
    with view.database.read() as connection:
        shown = fetch_messages(connection, [one.point.citations[0].key for one in digest.lines])

    def listed(points: Sequence[ListedPoint]) -> tuple[ListedPoint, ...]:
        return tuple(one for one in points if one.point.citations[0].key not in shown)

    def stacks(whole: Sequence[DigestStack]) -> tuple[DigestStack, ...]:
        parts = (
            replace(one, points=tuple(p for p in one.points if p.citations[0].key not in shown))
            for one in whole
        )
        return tuple(one for one in parts if one.points)

    return replace(
        digest,
        announcements=listed(digest.announcements),
        main=stacks(digest.main),
        decisions=listed(digest.decisions),
        also=stacks(digest.also),
        questions=listed(digest.questions),
    )


def _read(
    workspace: Workspace, period: Period, digest: Digest, allowance: Allowance
) -> tuple[list[Row], dict[str, Candidate], list[Extract]]:
    """What looks like small talk is read too, where there is room: the writer may know better."""
    settings = workspace.settings
    with workspace.database.read() as connection:
        floor = settings.digest.chatter_below
        ranked = rank_stacks(
            connection, period, floor, _STACKS_A_LINE * digest.most_lines, digest.choices
        )
        ranked = [row for row in ranked if row["category"] in ("news", "chatter")]
        stacks, sources = load_candidates(connection, period, settings.zone, ranked)
        extracts = choose_extracts(connection, period, stacks, sources, allowance)
    return ranked, {stack.id: stack for stack in stacks}, extracts


def _retold(
    digest: Digest,
    quoted: Digest,
    stories: Sequence[Story],
    stacks: Mapping[str, Candidate],
    ranked: Sequence[Row],
) -> Digest:
    """The model's stories in place of the digest's lines, but for those of `quoted`."""
    told, room = [], _room(digest, quoted)
    for story in stories:
        if room > 0:
            told.append(_told_stack(story, stacks[story.stack_id], room))
            room -= len(told[-1].points)
    shown = {stack.stack_id for stack in told}
    left = Counter({row["category"]: row["stacks"] for row in ranked})
    left.subtract(row["category"] for row in ranked if row["stack_id"] in shown)
    sizes = {one.stack_id: one.message_count for one in (*told, *quoted.main, *quoted.also)}
    others = digest.left_out.bots + digest.left_out.muted + left["chatter"]
    shown |= {one.stack_id for one in quoted.lines}
    left_out = replace(
        digest.left_out,
        lesser=digest.stack_count - len(shown) - others,
        chatter=left["chatter"],
        messages=digest.message_count - sum(sizes.values()),
    )
    return replace(
        quoted,
        main=(*told[: digest.most_main], *quoted.main),
        also=(*told[digest.most_main :], *quoted.also),
        left_out=left_out,
        note=f"{digest.note} {_PARTLY_QUOTED * bool(quoted.lines)}".strip(),
    )


def _told_stack(story: Story, stack: Candidate, room: int) -> DigestStack:
    points = tuple(
        DigestPoint("key_point", claim.text, tuple(map(Citation.of, claim.messages)))
        for claim in story.sentences[:room]
    )
    return DigestStack(
        stack_id=stack.id,
        title=story.title or stack.title,
        summary=points[0].text,
        news="",
        is_new=stack.is_new,
        is_resolved=stack.top_message.is_resolved,
        message_count=stack.message_count,
        participants=stack.participants,
        conversations=stack.conversations,
        points=points,
        points_left_out=len(story.sentences) - len(points),
    )
