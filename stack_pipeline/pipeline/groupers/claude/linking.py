"""The first pass over units: Claude says which earlier message each doubtful one follows.

A changed link keeps, splits or merges units, pulls interleaved messages apart, and can only
point backwards. So whatever the replies say, every message ends in exactly one unit.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.llm.cases import Answers, Case, CaseAnswer, Judge, Task
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.quoting import left_out, message_line
from stack_pipeline.pipeline.groupers.claude import doubts
from stack_pipeline.pipeline.groupers.claude.draft import Draft
from stack_pipeline.pipeline.groupers.claude.excerpts import gap_in_words

_MOST_CHECKS = 60  # in a stretch, however few units they are in
_MOST_SHARED = 6  # checks, between a stretch and the next
_REACH = 50  # how far back to look for the author's last message, and for units still open
_LEAD_IN = {"unsure": 1, "all": 20}  # messages shown before each doubtful one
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
class _Stretch:
    draft: Draft
    checked: Sequence[int]
    shown: Sequence[int]  # a message's number in the case is its place here, from 1


def review_links(drafts: Sequence[Draft], judge: Judge) -> None:
    """Have Claude check the least sure links, and change the drafts where it disagrees."""
    settings = judge.settings
    stretches = [stretch for draft in drafts for stretch in _stretches(draft, settings)]
    answers = judge.answer(TASK, [_case(b, settings) for b in stretches], settings.batch_units)
    for draft in drafts:
        _reconcile(draft, [p for p in zip(stretches, answers, strict=True) if p[0].draft is draft])
        draft.regroup()


def _stretches(draft: Draft, settings: ClaudeSettings) -> Iterator[_Stretch]:
    """Runs of doubtful messages that touch so many units, each sharing some with the last.

    A run also ends with its hundred, so that one changed doubt cannot shift every later stretch.
    """
    start = len(draft.transcript.context)
    open_to_review = (
        doubts.Doubt(link.confidence, at, at - start)
        for at, link in draft.links.items()
        if at > 0 and link.key not in draft.transcript.fixed
    )

    def units(run: Sequence[int]) -> int:
        return len({draft.units[at] for at in run})

    def ends_before(run: Sequence[int], at: int) -> bool:
        is_full = len(run) == _MOST_CHECKS or units([*run, at]) > settings.batch_units
        return is_full or (run[-1] - start) // doubts.BLOCK != (at - start) // doubts.BLOCK

    def stretch(run: Sequence[int]) -> _Stretch:
        shown = {near for at in run for near in _evidence(draft, at, settings)}
        return _Stretch(draft, run, sorted(shown))

    run: list[int] = []
    for doubt in doubts.to_review(open_to_review, settings.unsure_messages, settings):
        if run and ends_before(run, doubt.at):
            yield stretch(run)
            while units(run) > settings.batch_overlap or len(run) > _MOST_SHARED:
                run = run[1:]
        run = [*run, doubt.at]
    if run:
        yield stretch(run)


def _evidence(draft: Draft, at: int, settings: ClaudeSettings) -> set[int]:
    """The message, those that it might follow, and the first reply to it."""
    earlier = range(max(0, at - _REACH), at)
    author = draft.messages[at].author
    near = [draft.parent(at), draft.position_of(draft.links[at].runner_up)]
    near += [other for other in earlier if draft.messages[other].author == author][-1:]
    near += earlier[-_LEAD_IN[settings.review] :]
    near += [other for other in range(at, at + _REACH) if draft.parent(other) == at][:1]
    if settings.review == "all":
        near += {draft.units[other]: other for other in earlier}.values()
    return {at} | {other for other in near if other is not None}


def _case(stretch: _Stretch, settings: ClaudeSettings) -> Case:
    draft = stretch.draft
    number = {at: n for n, at in enumerate(stretch.shown, 1)}
    units: dict[str, int] = {}
    lines = []
    for before, at in zip([stretch.shown[0], *stretch.shown], stretch.shown, strict=False):
        message = draft.messages[at]
        if at - before > 1:
            lines.append(left_out(at - before - 1))
        if (gap := message.created_at - draft.messages[before].created_at) >= _NOTABLE_GAP:
            lines.append(f"[{gap_in_words(gap)} later]")
        unit = units.setdefault(draft.units[at], len(units) + 1)
        lines.append(message_line(f"{number[at]} u{unit}", message, settings.grouping_characters))
    checks = [
        f"{number[at]} follows {0 if (parent := draft.parent(at)) is None else number[parent]}"
        for at in stretch.checked
    ]
    return Case(
        "\n".join([*lines, "Check: " + ", ".join(checks)]),
        reply_tokens=45 * len(checks),
        usual_reply_tokens=7 * len(checks),
        size=len({draft.units[at] for at in stretch.checked}),
    )


def _reconcile(draft: Draft, answered: Sequence[tuple[_Stretch, list[Relink] | Failure]]) -> None:
    """A change stands unless another verdict, from any stretch, puts the message elsewhere."""
    changes: dict[int, dict[int | None, str]] = defaultdict(dict)
    failed: dict[int, Failure] = {}
    senseless = set()
    for stretch, answers in answered:
        if isinstance(answers, Failure):
            failed |= dict.fromkeys(stretch.checked, answers)
            continue
        for checked in stretch.checked:
            draft.seen_with[checked].update(stretch.shown)
        numbered = dict(enumerate(stretch.shown, 1))
        for answer in answers:
            if (at := numbered.get(answer.message, -1)) not in stretch.checked:
                continue
            if 0 <= answer.follows < answer.message:
                changes[at].setdefault(numbered.get(answer.follows), answer.reason)
            else:
                senseless.add(at)
    for at in sorted({*failed, *draft.seen_with}):
        link, proposed = draft.links[at], changes[at]
        homes = {None if parent is None else draft.units[parent] for parent in proposed}
        if at not in draft.seen_with:
            draft.links[at] = replace(link, reason=doubts.unreviewed(link.reason, failed[at]))
        elif len(homes) > 1 or (at in senseless and not homes):
            draft.links[at] = replace(link, reason=doubts.disputed(link.reason))
        elif not homes or draft.parent(at) in proposed:
            draft.links[at] = replace(link, reason=doubts.upheld(link.reason))
        else:
            parent = max(proposed, key=lambda position: position or 0)
            verdict = "starts a unit" if parent is None else "follows an earlier message"
            draft.relink(at, parent, doubts.changed(verdict, proposed[parent]))
