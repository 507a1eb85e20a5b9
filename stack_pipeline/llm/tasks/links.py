"""The review of units: the model says which earlier message each uncertain one follows.

A changed link can keep, split or merge units, and can only point backwards. So whatever the replies
say, every message ends in exactly one unit.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.llm.cases import Answers, Case, CaseAnswer, Judge, Task
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.quoting import message_line, omission_note
from stack_pipeline.llm.tasks import review
from stack_pipeline.llm.tasks.review import Draft, format_gap

_MAX_CHECKS = 60  # in a window, however few units they are in
_MAX_OVERLAP = 6  # checks that a window shares with the next
_LOOKBACK = 50  # how far back to look for the author's last message, and for units still open
_LEAD_IN = {"unsure": 1, "all": 20}  # messages shown before each message to check
_NOTABLE_GAP = timedelta(minutes=10)


class Relink(CaseAnswer):
    message: int
    follows: int
    reason: str


TASK = Task(
    "units",
    """You untangle group chat into units. A unit is one coherent exchange, such as a question
with its answers and thanks; its messages need not be adjacent, as people talk over each other.
Each case is an extract of one conversation. A line gives a message's number, its unit in a
program's draft, its author and its text. The last line lists the draft's links to check.
Answer only for a listed message that is in the wrong unit: give the number of an earlier message
of the case that it answers or continues, or 0 if it starts a unit, and a reason of a few words.
Replies to a message move with it. Go by who addresses whom, the subject and the timing.""",
    Answers[Relink],
)


@dataclass(frozen=True)
class _Window:
    draft: Draft
    checked: Sequence[int]
    shown: Sequence[int]  # a message's number in the case is its place here, from 1


def review_links(drafts: Sequence[Draft], judge: Judge) -> None:
    """Have the model check the least confident links, and change the drafts where it disagrees."""
    settings = judge.settings
    windows = [window for draft in drafts for window in _windows(draft, settings)]
    answers = judge.answer(TASK, [_build_case(b, settings) for b in windows], settings.batch_units)
    for draft in drafts:
        _apply_answers(
            draft, [p for p in zip(windows, answers, strict=True) if p[0].draft is draft]
        )


def _windows(draft: Draft, settings: ClaudeSettings) -> Iterator[_Window]:
    """Split the messages to check into overlapping windows of at most `batch_units` units.

    A window also ends with its block of a hundred messages, so that one change cannot shift every
    later window and make it miss the cache.
    """
    start = len(draft.transcript.context)
    open_to_review = (
        review.ReviewCandidate(link.confidence, at, at - start)
        for at, link in draft.links.items()
        if at > 0 and link.key not in draft.transcript.fixed
    )

    def units(run: Sequence[int]) -> int:
        return len({draft.units[at] for at in run})

    def ends_before(run: Sequence[int], at: int) -> bool:
        is_full = len(run) == _MAX_CHECKS or units([*run, at]) > settings.batch_units
        return (
            is_full
            or (run[-1] - start) // review.BLOCK_MESSAGES != (at - start) // review.BLOCK_MESSAGES
        )

    def window(run: Sequence[int]) -> _Window:
        shown = {near for at in run for near in _relevant_positions(draft, at, settings)}
        return _Window(draft, run, sorted(shown))

    run: list[int] = []
    for candidate in review.select_for_review(open_to_review, settings.unsure_messages, settings):
        if run and ends_before(run, candidate.at):
            yield window(run)
            while units(run) > settings.batch_overlap or len(run) > _MAX_OVERLAP:
                run = run[1:]
        run = [*run, candidate.at]
    if run:
        yield window(run)


def _relevant_positions(draft: Draft, at: int, settings: ClaudeSettings) -> set[int]:
    """Return the positions of a message, of those that it might follow, and of its first reply."""
    earlier = range(max(0, at - _LOOKBACK), at)
    author = draft.messages[at].author
    near = [draft.parent(at), draft.position_of(draft.links[at].runner_up)]
    near += [other for other in earlier if draft.messages[other].author == author][-1:]
    near += earlier[-_LEAD_IN[settings.review] :]
    near += [other for other in range(at, at + _LOOKBACK) if draft.parent(other) == at][:1]
    if settings.review == "all":
        near += {draft.units[other]: other for other in earlier}.values()
    return {at} | {other for other in near if other is not None}


def _build_case(window: _Window, settings: ClaudeSettings) -> Case:
    draft = window.draft
    number = {at: n for n, at in enumerate(window.shown, 1)}
    units: dict[str, int] = {}
    lines = []
    for before, at in zip([window.shown[0], *window.shown], window.shown, strict=False):
        message = draft.messages[at]
        if at - before > 1:
            lines.append(omission_note(at - before - 1))
        if (gap := message.created_at - draft.messages[before].created_at) >= _NOTABLE_GAP:
            lines.append(f"[{format_gap(gap)} later]")
        unit = units.setdefault(draft.units[at], len(units) + 1)
        lines.append(message_line(f"{number[at]} u{unit}", message, settings.grouping_characters))
    checks = [
        f"{number[at]} follows {0 if (parent := draft.parent(at)) is None else number[parent]}"
        for at in window.checked
    ]
    return Case(
        "\n".join([*lines, "Check: " + ", ".join(checks)]),
        reply_tokens=45 * len(checks),
        usual_reply_tokens=7 * len(checks),
        size=len({draft.units[at] for at in window.checked}),
    )


def _apply_answers(
    draft: Draft, answered: Sequence[tuple[_Window, list[Relink] | Failure]]
) -> None:
    """Apply each proposed link, unless another answer puts the same message in another unit."""
    changes: dict[int, dict[int | None, str]] = defaultdict(dict)
    failed: dict[int, Failure] = {}
    judged: set[int] = set()
    invalid = set()
    for window, answers in answered:
        if isinstance(answers, Failure):
            failed |= dict.fromkeys(window.checked, answers)
            continue
        judged.update(window.checked)
        numbered = dict(enumerate(window.shown, 1))
        for answer in answers:
            if (at := numbered.get(answer.message, -1)) not in window.checked:
                continue
            if 0 <= answer.follows < answer.message:
                changes[at].setdefault(numbered.get(answer.follows), answer.reason)
            else:
                invalid.add(at)
    for at in sorted({*failed, *judged}):
        link, proposed = draft.links[at], changes[at]
        target_units = {None if parent is None else draft.units[parent] for parent in proposed}
        if at not in judged:
            draft.links[at] = replace(
                link, reason=review.reason_not_reviewed(link.reason, failed[at])
            )
        elif len(target_units) > 1 or (at in invalid and not target_units):
            draft.links[at] = replace(link, reason=review.reason_conflicting(link.reason))
        elif not target_units or draft.parent(at) in proposed:
            draft.links[at] = replace(link, reason=review.reason_confirmed(link.reason))
        else:
            parent = max(proposed, key=lambda position: position or 0)
            verdict = "starts a unit" if parent is None else "follows an earlier message"
            draft.relink(at, parent, review.reason_changed(verdict, proposed[parent]))
