"""The writer in which a model writes the titles, summaries and points.

The offline summary is still made for each stack. It supplies the keywords and whatever the model
leaves unwritten, and is carried from day to day in the `notes` of the model's summary.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from stack_pipeline.core.records import Message, StackDay, Summary
from stack_pipeline.core.settings import Settings
from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.llm.cases import Judge
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.tasks.summaries import Chunk, Summarise, close_point, summary_task
from stack_pipeline.store.db.database import Database
from stack_pipeline.store.queries.timeline import messages_before
from stack_pipeline.store.sharing.redaction import Redaction
from stack_pipeline.store.sharing.screen import Screen


class StackScreen:
    """Decides what the model may see of a stack's day and of its summary so far.

    Pass every day of every stack to `shows_day` in order, because a batch's days are not stored
    until it ends.
    """

    def __init__(self, database: Database, screen: Screen) -> None:
        self._database, self._screen = database, screen
        self._altered: dict[str, dict[int, Message]] = defaultdict(dict)  # withheld or masked

    def shows_day(self, stack: StackDay) -> bool:
        """Return whether the model may see all of the day's messages, and record any it may not."""
        for message in stack.messages:
            if self._screen.shown([message]) != [message]:
                self._altered[stack.stack_id][message.key] = message
        return all(map(self._screen.shows, stack.messages))

    def shown(self, stacks: Mapping[int, StackDay]) -> dict[int, StackDay]:
        """Return these days with secrets masked, without any stack that holds a withheld message.

        The model's summary replaces the whole previous one, so it would lose the withheld part.
        """
        shown = {}
        with self._database.read() as connection:
            for at, stack in stacks.items():
                earlier = (
                    messages_before(connection, stack.stack_id, stack.day) if stack.previous else []
                )
                every = [*earlier, *self._altered[stack.stack_id].values(), *stack.messages]
                if all(map(self._screen.shows, every)):
                    shown[at] = self._masked(stack, Redaction(self._screen, every, is_mixed=False))
        return shown

    def _masked(self, stack: StackDay, redaction: Redaction) -> StackDay:
        messages = [redaction.messages[message.key] for message in stack.messages]
        if (previous := stack.previous) and redaction.masks_any:
            previous = replace(redaction.summary(previous), notes=previous.notes)
        return replace(stack, messages=messages, previous=previous, following={})


_NOTES_PREFIX = "claude:"
_SUMMARY = TypeAdapter(Summary)
_STACKS_PER_REQUEST = 15
_CHUNK_CHARACTERS = 16_000


@dataclass(frozen=True)
class LLMWriter:
    judge: Judge
    summarise_offline: Summarise
    settings: Settings
    screen: StackScreen

    def summarise(self, stacks: Sequence[StackDay]) -> list[Summary]:
        drafts = self.summarise_offline(
            [replace(s, previous=_offline_summary(s.previous)) for s in stacks]
        )
        visible = {at: stack for at, stack in enumerate(stacks) if self.screen.shows_day(stack)}
        chosen = {at: stacks[at] for at in _select_stacks(visible, drafts, self.settings.claude)}
        written = _write_summaries(self.screen.shown(chosen), self.judge, self.settings)
        summaries = []
        for at, (stack, draft) in enumerate(zip(stacks, drafts, strict=True)):
            if (own := written.get(at) or _extend_offline(stack, draft)) is None:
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
                    notes=_NOTES_PREFIX + _SUMMARY.dump_json(draft).decode(),
                )
            )
        return summaries


def _select_stacks(
    stacks: Mapping[int, StackDay], drafts: Sequence[Summary], settings: ClaudeSettings
) -> Sequence[int]:
    """Return the positions of the stacks to send, at most as many as the settings allow.

    Stacks that the model has written before come first, and then the most important.
    """
    if settings.review == "all":
        return list(stacks)
    sizes = {at: sum(not one.is_bot for one in stack.messages) for at, stack in stacks.items()}
    most = max(settings.written_daily, settings.written_stacks * sum(sizes.values()) // 100)
    by_people = [at for at, size in sizes.items() if size]
    ranked = sorted(
        by_people,
        key=lambda at: (not _is_model_written(stacks[at].previous), -drafts[at].importance),
    )
    return sorted(ranked[:most])


def _write_summaries(
    stacks: dict[int, StackDay], judge: Judge, settings: Settings
) -> dict[int, Summary]:
    """Return the model's summary for each stack that got one. A long day takes several chunks."""
    task = summary_task(settings)
    waiting = {
        at: list(_split_messages(stack.messages, settings.claude)) for at, stack in stacks.items()
    }
    written: dict[int, Summary] = {}
    while waiting:
        chunks = {
            at: Chunk(stacks[at].day, parts.pop(0), written.get(at) or _summary_so_far(stacks[at]))
            for at, parts in waiting.items()
        }
        cases = [chunk.case(settings) for chunk in chunks.values()]
        for at, updates in zip(chunks, judge.answer(task, cases, _STACKS_PER_REQUEST), strict=True):
            if isinstance(updates, Failure):
                written.pop(at, None)
                waiting[at] = []
            elif (
                updates
                and (new := chunks[at].apply_update(updates[0], settings)) != chunks[at].so_far
            ):
                written[at] = new
        waiting = {at: parts for at, parts in waiting.items() if parts}
    return written


def _split_messages(
    messages: Sequence[Message], settings: ClaudeSettings
) -> Iterator[Sequence[Message]]:
    start = size = 0
    for at, message in enumerate(messages):
        if size >= _CHUNK_CHARACTERS:
            yield messages[start:at]
            start, size = at, 0
        size += min(len(message.content), settings.writing_characters) + len(message.author) + 10
    yield messages[start:]


def _summary_so_far(stack: StackDay) -> Summary:
    previous = stack.previous or Summary("", "", "")
    title = previous.title if _is_model_written(previous) else ""
    return Summary(title, previous.summary, news="", points=previous.points)


def _extend_offline(stack: StackDay, draft: Summary) -> Summary | None:
    """Add the offline result of this day to the model's earlier summary, if there is one."""
    if stack.previous is None or not _is_model_written(stack.previous):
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
        points.append(point if closer is None else close_point(point, closer, ""))
    points += [point for point in draft.points if point.keys[0] in today]
    return replace(
        stack.previous, news=draft.news, points=tuple(points), importance=draft.importance
    )


def _is_model_written(summary: Summary | None) -> bool:
    return summary is not None and summary.notes.startswith(_NOTES_PREFIX)


def _offline_summary(summary: Summary | None) -> Summary | None:
    if summary is None or not _is_model_written(summary):
        return summary
    return _SUMMARY.validate_json(summary.notes.removeprefix(_NOTES_PREFIX))
