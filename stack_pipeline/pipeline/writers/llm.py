"""Claude writes the titles, summaries and points; the local summary goes on underneath.

That local summary supplies the keywords, and stands in for whatever Claude leaves
unwritten. It travels from day to day in the `notes` of the summary that Claude wrote.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from stack_pipeline.core.records import Message, StackDay, Summary
from stack_pipeline.core.settings import Settings
from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.llm.cases import Judge
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.pipeline.writers.instalment import Instalment, closed, writing_task
from stack_pipeline.pipeline.writers.protocol import Writer
from stack_pipeline.pipeline.writers.screening import StackScreen

_BY_CLAUDE = "claude:"
_SUMMARY = TypeAdapter(Summary)
_STACKS_IN_A_REQUEST = 15
_INSTALMENT_CHARACTERS = 16_000


@dataclass(frozen=True)
class LLMWriter:
    judge: Judge
    local: Writer
    settings: Settings
    screen: StackScreen

    def summarise(self, stacks: Sequence[StackDay]) -> list[Summary]:
        drafts = self.local.summarise(
            [replace(s, previous=_local_summary(s.previous)) for s in stacks]
        )
        open_ = {at: stack for at, stack in enumerate(stacks) if self.screen.shows_day(stack)}
        chosen = {at: stacks[at] for at in _chosen(open_, drafts, self.settings.claude)}
        written = _ask(self.screen.shown(chosen), self.judge, self.settings)
        summaries = []
        for at, (stack, draft) in enumerate(zip(stacks, drafts, strict=True)):
            if (own := written.get(at) or _carried_on(stack, draft)) is None:
                summaries.append(draft)
                continue
            summaries.append(
                replace(
                    draft,
                    title=own.title or draft.title,
                    summary=own.summary or draft.summary,
                    news=own.news or draft.news,
                    points=own.points,
                    importance=own.importance or draft.importance,
                    notes=_BY_CLAUDE + _SUMMARY.dump_json(draft).decode(),
                )
            )
        return summaries


def _chosen(
    stacks: Mapping[int, StackDay], drafts: Sequence[Summary], settings: ClaudeSettings
) -> Sequence[int]:
    """On a busy day, those that Claude began and the likeliest to matter. That bounds the cost."""
    if settings.review == "all":
        return list(stacks)
    sizes = {at: sum(not one.is_bot for one in stack.messages) for at, stack in stacks.items()}
    most = max(settings.written_daily, settings.written_stacks * sum(sizes.values()) // 100)
    by_people = [at for at, size in sizes.items() if size]
    ranked = sorted(
        by_people, key=lambda at: (not _by_claude(stacks[at].previous), -drafts[at].importance)
    )
    return sorted(ranked[:most])


def _ask(stacks: dict[int, StackDay], judge: Judge, settings: Settings) -> dict[int, Summary]:
    """The summaries that Claude wrote. A long day goes in instalments, one round for each."""
    task = writing_task(settings)
    waiting = {at: list(_parts(stack.messages, settings.claude)) for at, stack in stacks.items()}
    written: dict[int, Summary] = {}
    while waiting:
        turn = {
            at: Instalment(stacks[at].day, parts.pop(0), written.get(at) or _opening(stacks[at]))
            for at, parts in waiting.items()
        }
        cases = [instalment.case(settings) for instalment in turn.values()]
        for at, updates in zip(turn, judge.answer(task, cases, _STACKS_IN_A_REQUEST), strict=True):
            if isinstance(updates, Failure):
                written.pop(at, None)
                waiting[at] = []
            elif updates and (new := turn[at].updated(updates[0], settings)) != turn[at].so_far:
                written[at] = new
        waiting = {at: parts for at, parts in waiting.items() if parts}
    return written


def _parts(messages: Sequence[Message], settings: ClaudeSettings) -> Iterator[Sequence[Message]]:
    start = size = 0
    for at, message in enumerate(messages):
        if size >= _INSTALMENT_CHARACTERS:
            yield messages[start:at]
            start, size = at, 0
        size += min(len(message.content), settings.writing_characters) + len(message.author) + 10
    yield messages[start:]


def _opening(stack: StackDay) -> Summary:
    previous = stack.previous or Summary("", "", "")
    title = previous.title if _by_claude(previous) else ""
    return Summary(title, previous.summary, news="", points=previous.points)


def _carried_on(stack: StackDay, draft: Summary) -> Summary | None:
    """Claude's earlier summary, with what the quoting writer made of this day."""
    if stack.previous is None or not _by_claude(stack.previous):
        return None
    today = {message.key for message in stack.messages}
    closers = {
        (point.kind, point.keys[0]): point.closed_by
        for point in draft.points
        if point.closed_by in today
    }
    points = []
    for point in stack.previous.points:
        closer = closers.get((point.kind, point.keys[0])) if point.status == "current" else None
        points.append(point if closer is None else closed(point, closer, ""))
    points += [point for point in draft.points if point.keys[0] in today]
    return replace(
        stack.previous, news=draft.news, points=tuple(points), importance=draft.importance
    )


def _by_claude(summary: Summary | None) -> bool:
    return summary is not None and summary.notes.startswith(_BY_CLAUDE)


def _local_summary(summary: Summary | None) -> Summary | None:
    if summary is None or not _by_claude(summary):
        return summary
    return _SUMMARY.validate_json(summary.notes.removeprefix(_BY_CLAUDE))
