"""Reads a period for the language model, and puts what it writes in place of the quotations."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.records import Message
from stack_pipeline.core.settings.writer import is_language_name
from stack_pipeline.llm.extracts import (
    MESSAGE_CHARACTERS,
    RankedMessage,
    TokenLimits,
    build_passages,
    choose_texts,
)
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.servers import server_for
from stack_pipeline.llm.tasks.digest import Extract, Topic, write_topics
from stack_pipeline.services.digest.candidates import Candidate, Sources, load_candidates
from stack_pipeline.services.digest.lines import candidate_lines
from stack_pipeline.services.digest.quoting import stands_alone
from stack_pipeline.services.digest.records import (
    Citation,
    Digest,
    DigestPoint,
    DigestStack,
    ListedPoint,
)
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries.digest import message_positions, rank_stacks
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.sharing import seen_by
from stack_pipeline.store.workspace import Workspace

_TOKENS_PER_LINE = 400  # of chat that the writer reads, which is what bounds the cost
_MIN_TOKENS = 2500
_STACKS_PER_LINE = 4
_ENDS = 8  # messages at each end of a stack that may be shown though they are no points
_SAME_STACK = 0.75  # multiplies a message's odds for each better one of its stack
# The odds of a message that is no point, as a share of the best of its stack.
_LAST_MESSAGES, _OTHER, _NO_SUBJECT = 0.15, 0.04, 0.01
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
    """Return the digest as the workspace's model writes it, or unchanged but for a `warning`.

    With `stored_only` nothing is sent, and a digest that is not cached stays quoted with no
    warning.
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
    room = _lines_to_write(digest, quoted)
    try:
        server = server_for("writing", settings)
        tokens = max(_MIN_TOKENS, _TOKENS_PER_LINE * digest.most_lines)
        limits = TokenLimits(tokens, server.context_tokens // 3)
        ranked, stacks, extracts = _read_period(view, digest.period, digest, limits)
        language = language or settings.writer.language
        topics = write_topics(gateway, extracts, language, room, stored_only)
        if quoted.lines and not extracts:
            topics = Failure(_ALL_PRIVATE, is_content_error=True)
    except StacksError as error:
        topics = Failure(str(error), is_content_error=False)
    digest = replace(digest, cost_usd=round(gateway.usage.cost_usd, 6))
    if isinstance(topics, Failure) and not stored_only:
        warning = f"This digest is quoted, as it could not be written: {topics.cause}."
        return replace(digest, warning=warning)
    if isinstance(topics, Failure) or not topics:
        return digest
    return replace(_replace_lines(digest, quoted, topics, stacks, ranked), written_by=server.model)


def _lines_to_write(digest: Digest, quoted: Digest) -> int:
    """Return how many lines are left for the model beside those that stay `quoted`."""
    return max(1, digest.most_lines - len(quoted.lines))


def _withheld_part(view: Workspace, digest: Digest) -> Digest:
    """Return only the lines that the model may not see. They stay as quotations for the reader."""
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
        topics=stacks(digest.topics),
        decisions=listed(digest.decisions),
        also=stacks(digest.also),
        questions=listed(digest.questions),
    )


def _read_period(
    workspace: Workspace, period: Period, digest: Digest, limits: TokenLimits
) -> tuple[list[Row], dict[str, Candidate], list[Extract]]:
    """Return the period's ranked stacks, those stacks by id, and the extracts for the prompt.

    What looks like small talk is included where there is room, as the model may know better.
    """
    settings = workspace.settings
    with workspace.database.read() as connection:
        floor = settings.digest.chatter_below
        ranked = rank_stacks(
            connection, period, floor, _STACKS_PER_LINE * digest.most_lines, digest.choices
        )
        ranked = [row for row in ranked if row["category"] in ("news", "chatter")]
        stacks, sources = load_candidates(connection, period, settings.zone, ranked)
        extracts = _choose_extracts(connection, period, stacks, sources, limits)
    return ranked, {stack.id: stack for stack in stacks}, extracts


def _choose_extracts(
    connection: Connection,
    period: Period,
    stacks: Sequence[Candidate],
    sources: Sources,
    limits: TokenLimits,
) -> list[Extract]:
    rows = message_positions(
        connection, period, [stack.id for stack in stacks], sources.covered, _ENDS
    )
    missing = {row["key"] for row in rows}.difference(sources.covered)
    messages = {**sources.messages, **fetch_messages(connection, missing)}
    quoted = {point.keys[0]: point.text for stack in stacks for point in stack.points}
    own: dict[str, list[Row]] = {stack.id: [] for stack in stacks}
    for row in rows:
        own[row["stack_id"]].append(row)
    ranked = (one for s in stacks for one in _rank_messages(s, own[s.id], messages, sources))
    titles = {stack.id: stack.title for stack in stacks}
    return [
        Extract(id_, titles[id_], build_passages(texts, messages, own[id_], sources.covered))
        for id_, texts in choose_texts(ranked, messages, quoted, limits).items()
    ]


def _rank_messages(
    stack: Candidate, rows: Sequence[Row], messages: Mapping[int, Message], sources: Sources
) -> Iterator[RankedMessage]:
    """Rank a stack's messages. Each comes with the stack's opening, which names the subject."""
    found = {
        line.point.citations[0].key: (
            line.odds,
            [c.key for p in line.points[::-1] for c in p.citations],
        )
        for line in candidate_lines(stack, sources)
    }
    best = max(odds for odds, _ in found.values())
    for row in rows:
        share = _LAST_MESSAGES if row["place"] > row["total"] - 2 else _OTHER
        odds = best * (
            share
            if stands_alone(messages[row["key"]].content[:MESSAGE_CHARACTERS])
            else _NO_SUBJECT
        )
        own_odds, keys = found.get(row["key"], (0, [row["key"]]))
        found[row["key"]] = (max(odds, own_odds), keys)
    opening = stack.points[0].keys[0] if stack.points and not stack.is_new else rows[0]["key"]
    for better, (odds, keys) in enumerate(sorted(found.values(), key=lambda one: -one[0])):
        yield RankedMessage(stack.id, odds * _SAME_STACK**better, (*keys, opening))


def _replace_lines(
    digest: Digest,
    quoted: Digest,
    topics: Sequence[Topic],
    stacks: Mapping[str, Candidate],
    ranked: Sequence[Row],
) -> Digest:
    """Return the digest with the model's topics in place of all lines but those of `quoted`."""
    written, room = [], _lines_to_write(digest, quoted)
    for topic in topics:
        if room > 0:
            written.append(_as_digest_stack(topic, stacks[topic.stack_id], room))
            room -= len(written[-1].points)
    shown = {stack.stack_id for stack in written}
    left = Counter({row["category"]: row["stacks"] for row in ranked})
    left.subtract(row["category"] for row in ranked if row["stack_id"] in shown)
    sizes = {one.stack_id: one.message_count for one in (*written, *quoted.topics, *quoted.also)}
    others = digest.left_out.bots + digest.left_out.muted + left["chatter"]
    shown |= {one.stack_id for one in quoted.lines}
    left_out = replace(
        digest.left_out,
        topics=digest.stack_count - len(shown) - others,
        chatter=left["chatter"],
        messages=digest.message_count - sum(sizes.values()),
    )
    return replace(
        quoted,
        topics=(*written[: digest.most_main], *quoted.topics),
        also=(*written[digest.most_main :], *quoted.also),
        left_out=left_out,
        note=f"{digest.note} {_PARTLY_QUOTED * bool(quoted.lines)}".strip(),
    )


def _as_digest_stack(topic: Topic, stack: Candidate, room: int) -> DigestStack:
    points = tuple(
        DigestPoint("key_point", claim.text, tuple(map(Citation.of, claim.messages)))
        for claim in topic.sentences[:room]
    )
    return DigestStack(
        stack_id=stack.id,
        title=topic.title or stack.title,
        summary=points[0].text,
        news="",
        is_new=stack.is_new,
        is_resolved=stack.top_message.is_resolved,
        message_count=stack.message_count,
        participants=stack.participants,
        conversations=stack.conversations,
        points=points,
        points_left_out=len(topic.sentences) - len(points),
    )
