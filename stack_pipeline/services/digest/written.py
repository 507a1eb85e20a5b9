"""Has the language model write a digest, and puts that in place of the quotations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.settings.writer import is_language_name
from stack_pipeline.llm.cases import Judge
from stack_pipeline.llm.digest_writer import Writing, write_digest
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.servers import server_for
from stack_pipeline.llm.tasks.digest import Brief, Line, Topic
from stack_pipeline.services.digest.candidates import Candidate, load_candidates
from stack_pipeline.services.digest.extracts import PeriodReader
from stack_pipeline.services.digest.records import (
    Citation,
    Digest,
    DigestPoint,
    DigestStack,
    ListedPoint,
    Removed,
)
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.queries.digest import rank_stacks
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.sharing import seen_by
from stack_pipeline.store.workspace import Workspace

_PARTLY_PRIVATE = "Private conversations are quoted, as the model is not sent those."
_ALL_PRIVATE = "all of it is private, which the model gets only after `stacks sharing allow model`"


def written_digest(
    workspace: Workspace,
    digest: Digest,
    language: str | None = None,
    *,
    max_cost: float | None = None,
    stored_only: bool = False,
) -> Digest:
    """Return the digest as the workspace's model writes it. What it cannot write stays quoted.

    With `stored_only` nothing is sent, and a digest that is not cached stays as it is.
    """
    settings = workspace.settings
    if language is not None and not is_language_name(language):
        raise InputError(f"{language[:40]!r} is not the name of a language, such as Spanish")
    if not (settings.llm_writes or stored_only):
        raise InputError("no language model is set to write it: choose one with `stacks writer`")
    if not (settings.llm_writes and (period := digest.period)):
        return digest
    if not digest.lines:
        return digest
    gateway, view = Gateway(workspace, max_cost, stored_only), seen_by(workspace, "model")
    with view.database.read() as connection:
        shown = fetch_messages(connection, [one.point.citations[0].key for one in digest.lines])
    private = {one.point.citations[0].key for one in digest.lines} - shown.keys()
    lines = max(1, digest.most_lines - len(private))
    brief = Brief(language or settings.writer.language, lines, period.last)
    try:
        writing, stacks, stack_of = _write(view, period, digest, brief, gateway)
    except StacksError as error:
        writing, stacks, stack_of = Writing(cause=str(error)), {}, {}
    digest = replace(
        digest,
        cost_usd=round(gateway.usage.cost_usd, 6),
        removed=tuple(Removed(one.text, one.fault) for one in writing.removed),
    )
    if not writing.topics:
        cause = writing.cause or (_ALL_PRIVATE if not shown else "the model found nothing to tell")
        warning = f"This digest is quoted, as it could not be written: {cause}."
        return replace(digest, removed=()) if stored_only else replace(digest, warning=warning)
    failed = {stack_of[message.key] for message in writing.unwritten}
    told = {m.key for t in writing.topics for one in t.lines for m in one.statement.messages}
    quoted = _only_lines(
        digest, lambda stack, key: key in private or (stack in failed and key not in told)
    )
    return replace(
        _add_topics(quoted, writing.topics, stacks, stack_of),
        written_by=server_for("writing", settings).model,
        note=f"{digest.note} {_PARTLY_PRIVATE * bool(private)}".strip(),
        warning=writing.cause and f"Some topics could not be written: {writing.cause}.",
    )


def _write(
    view: Workspace,
    period: Period,
    digest: Digest,
    brief: Brief,
    gateway: Gateway,
) -> tuple[Writing, dict[str, Candidate], dict[int, str]]:
    """Return what the model wrote, the stacks that it cites, and each message's stack.

    What looks like small talk is read too, as the model may know better.
    """
    settings = view.settings
    followed = {stack for stack, choice in digest.choices.items() if choice == "follow"}
    with view.database.read() as connection:
        floor = settings.digest.chatter_below
        ranked = rank_stacks(connection, period, floor, digest.stack_count, digest.choices)
        ranked = [row for row in ranked if row["category"] != "muted"]
        reader = PeriodReader(connection, period, settings, followed, digest.feed_ids)
        extracts, stack_of = reader.extracts(ranked, brief)
    writing = write_digest(Judge(gateway, stops_on=()), extracts, brief)
    cited = {_stack_of(line, stack_of) for topic in writing.topics for line in topic.lines}
    with view.database.read() as connection:
        own = [row for row in ranked if row["stack_id"] in cited]
        stacks, _ = load_candidates(connection, period, settings.zone, own)
    return writing, {stack.id: stack for stack in stacks}, stack_of


def _only_lines(digest: Digest, keeps: Callable[[str, int], bool]) -> Digest:
    """Return the digest with the lines that `keeps`, given a line's stack and its message's key."""

    def listed(points: Sequence[ListedPoint]) -> tuple[ListedPoint, ...]:
        return tuple(one for one in points if keeps(one.stack_id, one.point.citations[0].key))

    def stacks(whole: Sequence[DigestStack]) -> tuple[DigestStack, ...]:
        parts = (
            replace(s, points=tuple(p for p in s.points if keeps(s.stack_id, p.citations[0].key)))
            for s in whole
        )
        return tuple(one for one in parts if one.points)

    return replace(
        digest,
        entries=stacks(digest.entries),
        announcements=listed(digest.announcements),
        topics=stacks(digest.topics),
        decisions=listed(digest.decisions),
        also=stacks(digest.also),
        questions=listed(digest.questions),
    )


def _add_topics(
    quoted: Digest,
    topics: Sequence[Topic],
    stacks: Mapping[str, Candidate],
    stack_of: Mapping[int, str],
) -> Digest:
    """Lay the model's topics out before the `quoted` lines. Dates that are to come lead."""
    as_of = quoted.as_of
    written, upcoming, questions = [], [], []
    for topic in topics:
        news = []
        for line in topic.lines:
            stack = _stack_of(line, stack_of)
            cited = tuple(map(Citation.of, line.statement.messages))
            point = DigestPoint("key_point", line.statement.text, cited, is_written=True)
            if stack not in stacks:  # It was deleted while the model wrote.
                continue
            title = topic.title or stacks[stack].title
            if line.due and line.due >= as_of:
                upcoming.append(ListedPoint(stack, title, replace(point, due=line.due)))
            elif line.kind == "open":
                questions.append(ListedPoint(stack, title, point))
            elif not line.due or topic.matters > 1:  # Else it is a small notice that has expired.
                news.append(ListedPoint(stack, title, point))
        written += [_as_digest_stack(news, stacks[news[0].stack_id])] if news else []
    written.sort(key=lambda one: quoted.choices.get(one.stack_id) != "follow")
    digest = replace(
        quoted,
        upcoming=tuple(sorted(upcoming, key=lambda one: one.point.due or as_of)),
        topics=(*written[: quoted.most_main], *quoted.topics),
        also=(*written[quoted.most_main :], *quoted.also),
        entries=(*written, *quoted.entries),
        questions=(*questions, *quoted.questions),
    )
    cited_stacks = (stack_of.get(c.key) for one in digest.lines for c in one.point.citations)
    shown = {*filter(None, cited_stacks), *(one.stack_id for one in digest.lines)}
    sizes = {one.stack_id: one.message_count for one in (*digest.topics, *digest.also)}
    out = quoted.left_out
    smaller = max(0, digest.stack_count - len(shown) - out.bots - out.muted)
    chatter, messages = min(out.chatter, smaller), digest.message_count - sum(sizes.values())
    return replace(
        digest, left_out=replace(out, topics=smaller - chatter, chatter=chatter, messages=messages)
    )


def _stack_of(line: Line, stack_of: Mapping[int, str]) -> str:
    return stack_of[line.statement.messages[0].key]


def _as_digest_stack(lines: Sequence[ListedPoint], stack: Candidate) -> DigestStack:
    return DigestStack(
        stack_id=stack.id,
        title=lines[0].title,
        summary=lines[0].point.text,
        is_new=stack.is_new,
        is_resolved=stack.top_message.is_resolved,
        message_count=stack.message_count,
        participants=stack.participants,
        conversations=stack.conversations,
        points=tuple(line.point for line in lines),
        points_left_out=0,
    )
