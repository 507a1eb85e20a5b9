"""The review of subjects: the model splits a stack whose new units are about several things."""

from collections import defaultdict
from collections.abc import Sequence

from stack_pipeline.core import ids
from stack_pipeline.core.records import Placement, UnitsOfDay
from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.llm.cases import Answers, Case, CaseAnswer, Judge, Task
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.quoting import message_line, omission_note
from stack_pipeline.llm.tasks import review

_MAX_UNITS = 20  # of a stack, in its case
_MESSAGES_PER_UNIT = 3
_STACKS_PER_REQUEST = 10


class OtherSubject(CaseAnswer):
    exchanges: list[int]
    reason: str


TASK = Task(
    "subjects",
    """Each case shows the exchanges that a program put in one stack of a group chat. A stack is
one specific topic, such as one problem, plan or decision, with all its turns and details. Answer
only where a stack holds several unrelated subjects: once for each subject but the one that the
stack began with, giving the numbers of its exchanges and a reason of a few words. An exchange stays
if it goes on from the stack's latest messages, is a side remark, or leaves you in doubt.""",
    Answers[OtherSubject],
)


def review_subjects(day: UnitsOfDay, placed: Sequence[Placement], judge: Judge) -> list[Placement]:
    """Return the placements, with a new stack for each extra subject that the model finds."""
    stacks = _stacks_to_review(day, placed, judge.settings)
    states = {state.id: state for state in day.stacks if state.id in stacks}
    fetched = day.fetch(key for state in states.values() for key in state.sample)
    limit, cases = judge.settings.grouping_characters, []
    for stack, members in stacks.items():
        lines = []
        if state := states.get(stack):
            sample = [fetched[key] for key in state.sample if key in fetched]
            lines += ["Earlier:", *review.sample_lines(sample, state.message_count, judge.settings)]
        for number, at in enumerate(members, 1):
            messages = day.units[at].messages
            lines.append(f"Exchange {number}:")
            lines += [message_line("-", m, limit) for m in messages[:_MESSAGES_PER_UNIT]]
            if len(messages) > _MESSAGES_PER_UNIT:
                lines.append(omission_note(len(messages) - _MESSAGES_PER_UNIT))
        cases.append(Case("\n".join(lines), 30 + 20 * len(members), usual_reply_tokens=7))
    placements = list(placed)
    answers = judge.answer(TASK, cases, _STACKS_PER_REQUEST)
    for (stack, members), subjects in zip(stacks.items(), answers, strict=True):
        # A unit that began on an earlier day stays, and so does the one that the stack is named by.
        movable = {n: at for n, at in enumerate(members, 1) if not day.units[at].stack_id}
        if stack not in states:
            movable.pop(1, None)
        for subject in () if isinstance(subjects, Failure) else subjects:
            moved = [movable.pop(n) for n in sorted(set(subject.exchanges)) if n in movable]
            for at in moved:
                placements[at] = Placement(
                    placed[at].unit_id,
                    ids.stack_id(day.units[moved[0]].messages[0].key),
                    review.reason_changed("is about another subject", subject.reason),
                    review.REVIEWED_CONFIDENCE,
                )
    return placements


def _stacks_to_review(
    day: UnitsOfDay, placed: Sequence[Placement], settings: ClaudeSettings
) -> dict[str, list[int]]:
    """Return the stacks that gained the most units today, each with its units' positions."""
    members = defaultdict(list)
    for at, (unit, placement) in enumerate(zip(day.units, placed, strict=True)):
        if unit.messages:
            members[unit.stack_id or placement.stack_id].append(at)
    # A stack's very first unit names its subject, so it cannot be about another.
    earlier = {state.id for state in day.stacks}
    several = [
        stack
        for stack, own in members.items()
        if any(not day.units[at].stack_id for at in (own if stack in earlier else own[1:]))
    ]
    hundreds = -(-sum(len(unit.messages) for unit in day.units) // review.BLOCK_MESSAGES)
    most = None if settings.review == "all" else settings.split_stacks * hundreds
    largest = sorted(several, key=lambda stack: -len(members[stack]))[:most]
    return {stack: members[stack][:_MAX_UNITS] for stack in several if stack in largest}
