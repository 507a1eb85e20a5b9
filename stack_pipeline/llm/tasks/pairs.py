"""The second review of units: the model may merge neighbours that no case showed together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.llm.cases import Answers, Case, CaseAnswer, Judge, Task
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.tasks import review
from stack_pipeline.llm.tasks.review import Draft, format_gap, sample_lines

_LOOKBACK = 120


class Merge(CaseAnswer):
    reason: str


TASK = Task(
    "pairs",
    """Each case shows two neighbouring parts of one group chat. Answer only for a case in which
the later part carries on the very same exchange as the earlier one, with a reason of a few words.
The same people, or a similar subject, is not enough.""",
    Answers[Merge],
)


def review_pairs(drafts: Sequence[Draft], judge: Judge) -> None:
    """Ask whether each reviewed unit carries on a nearby one, and link those that do."""
    pairs = [(draft, *pair) for draft in drafts for pair in _pairs(draft, judge.settings)]
    answers = judge.answer(TASK, [case for *_, case in pairs], judge.settings.batch_pairs)
    for (draft, opener, neighbour, _), answer in zip(pairs, answers, strict=True):
        link = draft.links[opener]
        if isinstance(answer, Failure):
            draft.links[opener] = replace(
                link, reason=review.reason_not_reviewed(link.reason, answer)
            )
        elif answer:
            reason = review.reason_changed("carries on a neighbouring unit", answer[0].reason)
            draft.relink(opener, neighbour, reason)


def _pairs(draft: Draft, settings: ClaudeSettings) -> Iterator[tuple[int, int, Case]]:
    """Pair each reviewed start of a unit with its author's nearest unit that was not shown.

    Yields the position of that start, the position of the earlier unit's last message, and the
    case.
    """
    members = defaultdict(list)
    for at, unit in enumerate(draft.units):
        members[unit].append(at)

    def part(positions: Sequence[int]) -> list[str]:
        return sample_lines([draft.messages[at] for at in positions], len(positions), settings)

    for opener, shown in sorted(draft.seen_with.items()):
        if draft.links[opener].parent is not None:
            continue
        seen = {draft.units[at] for at in shown}
        message = draft.messages[opener]
        unseen = [
            at
            for at in range(max(0, opener - _LOOKBACK), opener)
            if draft.messages[at].author == message.author and draft.units[at] not in seen
        ]
        if unseen:
            earlier = [at for at in members[draft.units[unseen[-1]]] if at < opener]
            gap = format_gap(message.created_at - draft.messages[earlier[-1]].created_at)
            later = members[draft.units[opener]]
            lines = ["Earlier:", *part(earlier), f"Later, by {gap}:", *part(later)]
            yield opener, earlier[-1], Case("\n".join(lines), 35, usual_reply_tokens=4)
