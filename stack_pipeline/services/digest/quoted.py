"""Tells a period in its members' own words: reads, ranks, selects and groups."""

from collections.abc import Sequence
from datetime import date

from stack_pipeline.analysis.digest.ranking import is_routine, rank
from stack_pipeline.core.settings import Settings
from stack_pipeline.services.digest.candidates import load_candidates
from stack_pipeline.services.digest.entries import stack_entries
from stack_pipeline.services.digest.lines import Offers
from stack_pipeline.services.digest.reading import load_threads
from stack_pipeline.services.digest.records import DigestStack
from stack_pipeline.services.digest.selection import Room, select_lines
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries.period import Period


def quoted_entries(
    connection: Connection,
    period: Period,
    settings: Settings,
    ranked: Sequence[Row],
    room: Room,
    followed: Sequence[str],
    as_of: date,
) -> list[DigestStack]:
    """Return the entries for these rows of `rank_stacks`, in the order of their best lines."""
    stacks, sources = load_candidates(connection, period, settings.zone, ranked)
    sizes = {stack.id: stack.message_count for stack in stacks}
    threads = load_threads(connection, period, settings, sizes)
    offers = Offers(stacks, sources, rank(threads, settings.embedding.model == "english"))
    read = list(zip(stacks, threads, strict=True))
    chosen = select_lines([one for own in read for one in offers.of_stack(*own)], room, followed)
    entries = [
        entry
        for stack, thread in read
        if (own := [line for line in chosen if line.stack_id == stack.id])
        for entry in stack_entries(stack, thread, own, as_of)
    ]
    # The sort is stable, so these go last in their own order.
    chosen.sort(
        key=lambda line: (
            line.stack_id not in followed
            and any(is_routine(turn, as_of) for turn in line.turns[:1])
        )
    )
    place = {line.point.citations[0]: at for at, line in enumerate(chosen)}

    def best_place(entry: DigestStack) -> int:
        return min(place.get(point.citations[0], len(chosen)) for point in entry.points)

    return sorted(entries, key=best_place)
