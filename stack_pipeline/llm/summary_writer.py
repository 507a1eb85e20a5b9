"""The writer in which a language model writes the titles, summaries and points.

The offline summary is still made for each stack. It supplies the keywords, and stands wherever the
model may not see a stack, or its request fails.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from stack_pipeline.analysis.points.closing import subject_stems
from stack_pipeline.core.records import Message, StackDay, Summarise, Summary
from stack_pipeline.llm.cases import Judge
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.servers import server_for
from stack_pipeline.llm.stack_history import StackHistory
from stack_pipeline.llm.tasks.check import check_passages
from stack_pipeline.llm.tasks.closings import DatedPoint, confirm_closings, likely_pairs
from stack_pipeline.llm.tasks.summaries import Chunk, Revision, split_messages, summary_task

_STACKS_PER_REQUEST = 30
_EARLIER_MESSAGES = 2


@dataclass(frozen=True)
class LLMWriter:
    """Give it each day's stacks in turn."""

    judge: Judge
    summarise_offline: Summarise
    history: StackHistory
    rewrites: bool = False  # Then what was written before stands only where a request fails.

    def summarise(self, stacks: Sequence[StackDay]) -> list[Summary]:
        settings, summaries = self.judge.gateway.settings, self.summarise_offline(stacks)
        visible = {
            at: shown
            for at, stack in enumerate(stacks)
            if settings.llm_summarises(stack.day)
            and (self.rewrites or not stack.kept)
            and not all(message.is_bot for message in stack.messages)
            and (shown := self.history.visible(stack))
        }
        for at, own in (self._write(visible) if visible else {}).items():
            draft, today = summaries[at], {message.key for message in stacks[at].messages}
            if own.removed and all(today.isdisjoint((p.keys[0], p.closed_by)) for p in own.points):
                # Nothing passed the check, and the day must not pass for small talk.
                summaries[at] = replace(draft, removed=own.removed)
                continue
            own = _unmasked(own, visible[at][0].previous, stacks[at].previous)
            summaries[at] = replace(
                own,
                title=own.title or draft.title,
                summary=own.summary or draft.summary,
                news=own.news or draft.news,
                keywords=draft.keywords,
                notes=draft.notes,
                written_by=server_for("writing", settings).model,
            )
        for stack, summary in zip(stacks, summaries, strict=True):
            self.history.add(stack, summary)
        return self._close_elsewhere(stacks, summaries)

    def _write(self, stacks: Mapping[int, tuple[StackDay, list[Message]]]) -> dict[int, Summary]:
        """Return the checked summary of each stack that got one. A long day goes in chunks."""
        judge, settings = self.judge, self.judge.gateway.settings
        task = summary_task(settings)
        room = judge.room(task)
        waiting = {at: list(split_messages(day.messages, room)) for at, (day, _) in stacks.items()}
        earlier = {at: before[-_EARLIER_MESSAGES:] for at, (_, before) in stacks.items()}
        written = {at: _summary_so_far(day) for at, (day, _) in stacks.items()}
        while waiting := {at: parts for at, parts in waiting.items() if parts and at in written}:
            chunks = {
                at: Chunk(parts.pop(0), earlier[at], written.pop(at), room)
                for at, parts in waiting.items()
            }
            cases = [chunk.case(settings) for chunk in chunks.values()]
            answers = zip(chunks, judge.answer(task, cases, _STACKS_PER_REQUEST), strict=True)
            revisions = {
                at: Revision(chunks[at], updates[0], settings)
                for at, updates in answers
                if updates and not isinstance(updates, Failure)
            }
            verdicts = check_passages(judge, [one.passage for one in revisions.values()])
            for (at, revision), checked in zip(revisions.items(), verdicts, strict=True):
                if not isinstance(checked, Failure):
                    written[at] = revision.apply(checked)
                    earlier[at] = list(chunks[at].messages[-_EARLIER_MESSAGES:])
        return written

    def _close_elsewhere(
        self, stacks: Sequence[StackDay], summaries: list[Summary]
    ) -> list[Summary]:
        """Note on each of the day's written points which point of another stack it closes."""
        settings = self.judge.gateway.settings
        today = {message.key for stack in stacks for message in stack.messages}
        new = [
            DatedPoint(stack.day, stack.stack_id, subject_stems(point), point)
            for stack, summary in zip(stacks, summaries, strict=True)
            for point in summary.points
            if point.is_written and point.keys[0] in today and settings.llm_summarises(stack.day)
        ]
        found = likely_pairs(new, self.history.open_points(new[0].day)) if new else ()
        if not (pairs := [(one.point, old.point) for one, old in found]):
            return summaries
        cited = self.history.visible_messages(k for pair in pairs for p in pair for k in p.keys)
        closers = confirm_closings(self.judge, pairs, cited)
        return [
            replace(one, points=tuple(closers.get(point, point) for point in one.points))
            for one in summaries
        ]


def _summary_so_far(stack: StackDay) -> Summary:
    """Return what the day builds on. An offline title is left out, so that it is replaced."""
    previous = stack.previous or Summary("", "", "")
    is_written = previous.written_by or any(point.is_written for point in previous.points)
    return Summary(previous.title if is_written else "", previous.summary, "", (), previous.points)


def _unmasked(written: Summary, masked: Summary | None, previous: Summary | None) -> Summary:
    """Return the summary with what it carried over as it was stored, not as the model saw it."""
    if masked is None or previous is None or masked is previous:
        return written
    stored = defaultdict(list)
    for point in previous.points:
        stored[point.kind, point.keys].append(point.text)
    points = [
        replace(point, text=texts.pop(0)) if (texts := stored[point.kind, point.keys]) else point
        for point in written.points
    ]
    return replace(
        written,
        title=previous.title if written.title == masked.title else written.title,
        summary=previous.summary if written.summary == masked.summary else written.summary,
        points=tuple(points),
    )
