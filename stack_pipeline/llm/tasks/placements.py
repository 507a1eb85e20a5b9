"""The review of stacks: the model chooses among the best stacks for each uncertain unit."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from stack_pipeline.core import ids
from stack_pipeline.core.records import (
    Link,
    Message,
    Placement,
    StackDay,
    Summarise,
    Unit,
    UnitsOfDay,
)
from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.llm.cases import Answers, Case, CaseAnswer, Judge, Task
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.quoting import quote_name
from stack_pipeline.llm.tasks import review
from stack_pipeline.llm.tasks.review import format_gap, sample_lines


class Choice(CaseAnswer):
    stack: int
    reason: str


TASK = Task(
    "stacks",
    """You sort group chat into stacks. A stack is one specific topic, such as one problem, plan
or decision; it may go on after weeks, or in another conversation. A shared general subject does
not make one topic. Each case shows an exchange, the likeliest stacks, and a program's choice.
Answer only where that choice is wrong: give the number of the stack that the exchange belongs
to, or 0 if it starts a new one, and a reason of a few words.""",
    Answers[Choice],
)

# For each stack that a unit could join: a sample of its messages, and how many it has in all.
_Candidates = dict[str, tuple[list[Message], int]]
_Opening = tuple[Message, ...]
_TITLE_MESSAGES = 5


def review_placements(
    day: UnitsOfDay, local: Sequence[Placement], judge: Judge, summarise: Summarise
) -> list[Placement]:
    """Return a placement for each unit: the local one, or the model's where that was uncertain."""
    candidates = _candidate_stacks(day, local, judge.settings)
    titles = _titles(candidates.values(), summarise)
    cases = [
        _build_case(day.units[at], local[at], candidates[at], titles, judge.settings)
        for at in candidates
    ]
    answers = dict(
        zip(candidates, judge.answer(TASK, cases, judge.settings.batch_units), strict=True)
    )
    # When the unit that began a stack goes elsewhere, the rest of that stack goes with it.
    moved: dict[str, str] = {}
    placements = []
    for at, (unit, drafted) in enumerate(zip(day.units, local, strict=True)):
        own = ids.stack_id(unit.messages[0].key) if unit.messages else ""
        placement = (
            _apply_answer(drafted, [own, *candidates[at]], answers[at])
            if at in candidates
            else drafted
        )
        stack = moved.get(placement.stack_id, placement.stack_id)
        if drafted.stack_id == own:
            moved[own] = stack
        follows = drafted.follows if stack == drafted.stack_id else None
        placements.append(replace(placement, stack_id=stack, follows=follows))
    return placements


def _candidate_stacks(
    day: UnitsOfDay, local: Sequence[Placement], settings: ClaudeSettings
) -> dict[int, _Candidates]:
    """Return each uncertain unit's best stacks as they were when it began, by its position."""
    states = {state.id: state for state in day.stacks}
    today: dict[str, list[int]] = defaultdict(list)
    choices: list[list[str]] = []
    for at, (unit, placement) in enumerate(zip(day.units, local, strict=True)):
        ranked = dict.fromkeys(() if unit.stack_id else (placement.stack_id, *placement.candidates))
        choices.append([s for s in ranked if s in states or s in today][: settings.candidates])
        today[placement.stack_id].append(at)
    times = sorted(message.created_at for unit in day.units for message in unit.messages)
    open_to_review = (
        review.ReviewCandidate(
            local[at].confidence, at, bisect_left(times, unit.messages[0].created_at)
        )
        for at, unit in enumerate(day.units)
        if choices[at] and unit.messages
    )
    chosen = [
        d.at for d in review.select_for_review(open_to_review, settings.unsure_units, settings)
    ]
    older = {stack for at in chosen for stack in choices[at] if stack in states}
    fetched = day.fetch(key for stack in sorted(older) for key in states[stack].sample)

    def so_far(stack: str, at: int) -> tuple[list[Message], int]:
        start = day.units[at].messages[0].created_at
        added = [m for other in today[stack] if other < at for m in day.units[other].messages]
        added = sorted((m for m in added if m.created_at <= start), key=lambda m: m.created_at)
        if state := states.get(stack):
            sample = [fetched[key] for key in state.sample if key in fetched]
            return sample + added, state.message_count + len(added)
        return added, len(added)

    candidates = {}
    for at in chosen:
        stacks_shown = {stack: own for stack in choices[at] if (own := so_far(stack, at))[0]}
        # The model cannot judge the choice of a stack that it is shown nothing of.
        if stacks_shown and (
            local[at].stack_id in stacks_shown or local[at].stack_id not in choices[at]
        ):
            candidates[at] = stacks_shown
    return candidates


def _titles(candidates: Iterable[_Candidates], summarise: Summarise) -> dict[_Opening, str]:
    """Title each stack from its first messages, as the stored title comes from a later stage."""
    openings = list(
        {_opening(own): None for stacks_shown in candidates for own, _ in stacks_shown.values()}
    )
    days = [StackDay("", own[0].created_at.date(), own, _unlinked(own)) for own in openings]
    return {own: one.title for own, one in zip(openings, summarise(days), strict=True)}


def _opening(messages: Sequence[Message]) -> _Opening:
    return tuple(messages[:_TITLE_MESSAGES])


def _unlinked(messages: Sequence[Message]) -> dict[int, Link]:
    return {message.key: Link(message.key, None, "") for message in messages}


def _build_case(
    unit: Unit,
    drafted: Placement,
    stacks_shown: _Candidates,
    titles: Mapping[_Opening, str],
    settings: ClaudeSettings,
) -> Case:
    first = unit.messages[0]
    lines = [f"Exchange in {quote_name(first.conversation_name)}:"]
    lines += sample_lines(unit.messages, len(unit.messages), settings)
    for number, (messages, total) in enumerate(stacks_shown.values(), 1):
        last = messages[-1]
        here = last.conversation_id == first.conversation_id
        where = "there" if here else f"in {quote_name(last.conversation_name)}"
        when = format_gap(first.created_at - last.created_at)
        title = quote_name(titles[_opening(messages)])
        lines += [
            f"Stack {number}, {title}, last {where} {when} before:",
            *sample_lines(messages, total, settings),
        ]
    lines.append(f"Choice: {1 if drafted.stack_id in stacks_shown else 0}")
    return Case("\n".join(lines), reply_tokens=40, usual_reply_tokens=7)


def _apply_answer(
    drafted: Placement, stacks: Sequence[str], answers: list[Choice] | Failure
) -> Placement:
    if isinstance(answers, Failure):
        return replace(drafted, reason=review.reason_not_reviewed(drafted.reason, answers))
    numbered: Mapping[int, str] = dict(enumerate(stacks))
    chosen = {numbered[each.stack]: each for each in answers if each.stack in numbered}
    if answers and len(chosen) != 1:
        return replace(drafted, reason=review.reason_conflicting(drafted.reason))
    if not answers or drafted.stack_id in chosen:
        return replace(drafted, reason=review.reason_confirmed(drafted.reason))
    ((stack, choice),) = chosen.items()
    reason = review.reason_changed(
        "joins this stack" if choice.stack else "starts a stack", choice.reason
    )
    return replace(drafted, stack_id=stack, reason=reason, confidence=review.REVIEWED_CONFIDENCE)
