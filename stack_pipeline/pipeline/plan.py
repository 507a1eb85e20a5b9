"""What is left to do, read from the ledger. Planning changes nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from stack_pipeline.core.ids import digest
from stack_pipeline.core.settings import Settings
from stack_pipeline.pipeline.stages import (
    atomic_units,
    episodes,
    raw_messages,
    search_index,
    stacks,
    summaries,
    validated_units,
)
from stack_pipeline.pipeline.stages.stage import Stage
from stack_pipeline.store.results import analysis, ledger
from stack_pipeline.store.results.ledger import ArchiveDay
from stack_pipeline.store.results.runs import Mode
from stack_pipeline.store.workspace import Workspace

# Each comes after its upstream.
STAGES = {
    module.STAGE.name: module.STAGE
    for module in (
        raw_messages,
        atomic_units,
        validated_units,
        search_index,
        stacks,
        summaries,
        episodes,
    )
}


@dataclass(frozen=True)
class Plan:
    archive: dict[date, ArchiveDay]
    pending: dict[str, set[date]]  # by stage
    reopen_from: date | None  # days from here on are pending though their input is the same
    emptied: set[date]  # days with results and no messages any more
    mode: Mode
    replaces_results: bool  # a full run over days that were analysed before
    new_messages: int
    context_messages: int

    @property
    def days(self) -> list[date]:
        return sorted(set().union(*self.pending.values()))

    @property
    def message_count(self) -> int:
        return sum(self.archive[day].message_count for day in self.days)


def make_plan(workspace: Workspace, full: bool = False) -> Plan:
    versions = settings_hashes(workspace.settings)
    with workspace.database.read() as connection:
        archive = {entry.day: entry for entry in ledger.archive_days(connection)}
        done = ledger.entries(connection)
        reopen_from = date.min if full else ledger.first_fallback_day(connection)
        pending = {
            stage: {
                day
                for day, entry in archive.items()
                if done.get((stage, day)) != (entry.input, version)
                or day >= (reopen_from or date.max)
            }
            for stage, version in versions.items()
        }
        days = set().union(*pending.values())
        published = {made_by for (stage, _), (_, made_by) in done.items() if stage == "summaries"}
        is_full = full or versions["summaries"] not in published
        new = context = 0
        if days and is_full:
            new = sum(archive[day].message_count for day in days)
        elif days:
            new = analysis.unanalysed_count(connection, min(days))
            size = workspace.settings.context_messages
            context = analysis.context_count(connection, min(days), size)
    return Plan(
        archive=archive,
        pending=pending,
        reopen_from=reopen_from,
        emptied={day for _, day in done} - archive.keys(),
        mode="full" if is_full else "incremental",
        replaces_results=is_full and bool(published),
        new_messages=new,
        context_messages=context,
    )


def settings_hashes(settings: Settings) -> dict[str, str]:
    hashes: dict[str, str] = {}
    for name, stage in STAGES.items():
        hashes[name] = digest(hashes.get(stage.upstream or ""), repr(stage.depends_on(settings)))
    return hashes


def with_upstream(names: Iterable[str]) -> list[Stage]:
    """These stages and all that they are made from, in order."""
    needed = set(names)
    for stage in reversed(STAGES.values()):
        if stage.name in needed and stage.upstream:
            needed.add(stage.upstream)
    return [stage for stage in STAGES.values() if stage.name in needed]
