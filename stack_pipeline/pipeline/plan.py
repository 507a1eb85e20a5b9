"""What is left to do, read from the ledger. Planning changes nothing."""

from collections.abc import Callable, Collection, Iterator, Mapping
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
from stack_pipeline.store.results import analysis, ledger
from stack_pipeline.store.results.ledger import ArchiveDay
from stack_pipeline.store.results.runs import Mode
from stack_pipeline.store.workspace import Workspace

# Light days share a transaction up to this many messages, which also bounds memory.
BATCH_MESSAGES = 16_000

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
RESULT_TABLES = ("ledger", *(table for stage in STAGES.values() for table in stage.tables))


@dataclass(frozen=True)
class Plan:
    archive: dict[date, ArchiveDay]
    pending: dict[str, set[date]]  # by stage
    versions: dict[str, str]  # by stage
    reopened: dict[str, date]  # by stage: days from here on are pending, with the same input
    emptied: set[date]  # days with results and no messages any more
    mode: Mode
    replaces_results: bool  # a full run over days that were analysed before
    backfills: bool  # A language model is to write days that were analysed without it.
    new_messages: int
    context_messages: int

    @property
    def days(self) -> list[date]:
        return sorted(set().union(*self.pending.values()))

    def days_for_llm(self, settings: Settings) -> list[date]:
        """The pending days on which chat would be sent to a language model."""
        return [day for day in self.days if settings.llm_groups or settings.llm_summarises(day)]

    def needs_consent(self, settings: Settings) -> bool:
        """Whether a language model would do again what was done, which may cost much."""
        return self.replaces_results and bool(self.days_for_llm(settings))

    def size(self, days: Collection[date]) -> int:
        """How many messages these days have."""
        return sum(self.archive[day].message_count for day in days)

    def batches(self, days: Collection[date]) -> Iterator[list[date]]:
        """The days in consecutive stretches, each of which a stage does in one transaction."""
        return self._stretches(days, lambda done: BATCH_MESSAGES)

    def passes(self, is_capped: bool = False) -> Iterator[list[date]]:
        """The pending days in stretches of at most a batch, which go through all stages in turn.

        In a first run they start small and grow, so that the first results come soon. A cost cap
        can stop one halfway, so under a cap each is small beside what is finished.
        """
        smallest = BATCH_MESSAGES if self.replaces_results else BATCH_MESSAGES // 4
        return self._stretches(
            set(self.days),
            lambda done: min(BATCH_MESSAGES, done // 2 if is_capped else max(done, smallest)),
        )

    def _stretches(
        self, days: Collection[date], limit: Callable[[int], int]
    ) -> Iterator[list[date]]:
        """`limit` gives the most messages of a stretch, from the number in those before it."""
        stretch: list[date] = []
        size = done = 0
        for day, entry in self.archive.items():
            if stretch and (day not in days or size + entry.message_count > limit(done)):
                yield stretch
                stretch, size, done = [], 0, done + size
            if day in days:
                stretch.append(day)
                size += entry.message_count
        if stretch:
            yield stretch


def make_plan(workspace: Workspace, full: bool = False, redoable: Collection[str] = STAGES) -> Plan:
    """What a run would do. Only the stages in `redoable` do a day again with the same input."""
    versions = stage_versions(workspace.settings)
    with workspace.database.read() as connection:
        archive = {entry.day: entry for entry in ledger.archive_days(connection)}
        done = ledger.entries(connection)
        failed = ledger.first_fallback_days(connection)
        unwritten = _first_unwritten_days(workspace.settings, done)
        reopened = _reopened_days(failed, unwritten, full)
        reopened = {stage: day for stage, day in reopened.items() if stage in redoable}
        done = {key: (own, made.partition(" ")[0]) for key, (own, made) in done.items()}
        pending = {
            stage: {
                day
                for day, entry in archive.items()
                if done.get((stage, day)) != (entry.input, version)
                or day >= reopened.get(stage, date.max)
            }
            for stage, version in versions.items()
        }
        days = set().union(*pending.values())
        published = {made for (stage, _), (_, made) in done.items() if stage == "summaries"}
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
        versions=versions,
        reopened=reopened,
        emptied={day for _, day in done} - archive.keys(),
        mode="full" if is_full else "incremental",
        replaces_results=is_full and bool(published),
        backfills=bool(unwritten),
        new_messages=new,
        context_messages=context,
    )


def made_by(stage: str, version: str, day: date, settings: Settings) -> str:
    """Return the ledger's note of what made a stage's day: its version, and perhaps a model."""
    is_written = STAGES[stage].asks_writer and settings.llm_summarises(day)
    return version + _written_mark(settings) if is_written else version


def _written_mark(settings: Settings) -> str:
    """A writer that is allowed more conversations has more to write."""
    return f" written {digest(settings.writer.since and settings.sharing.model)}"


def _first_unwritten_days(
    settings: Settings, done: Mapping[tuple[str, date], tuple[str, str]]
) -> dict[str, date]:
    """Return, by stage, the first day which a language model is now to write and has not."""
    if not settings.uses_llm:
        return {}
    firsts: dict[str, date] = {}
    mark, asking = _written_mark(settings), {name for name in STAGES if STAGES[name].asks_writer}
    for (name, day), (_, made) in done.items():
        if name in asking and settings.llm_summarises(day) and not made.endswith(mark):
            firsts[name] = min(day, firsts.get(name, day))
    return firsts


def _reopened_days(
    failed: Mapping[str, date], unwritten: Mapping[str, date], full: bool
) -> dict[str, date]:
    """Return, by stage, the first day to do again although nothing that it is made from changed."""
    reopened: dict[str, date] = {}
    for name, stage in STAGES.items():
        firsts = [failed.get(name), unwritten.get(name), reopened.get(stage.upstream or "")]
        if first := date.min if full else min(filter(None, firsts), default=None):
            reopened[name] = first
    return reopened


def stage_versions(settings: Settings) -> dict[str, str]:
    """For each stage, a hash of the version, weights and settings of it and all its upstream."""
    hashes: dict[str, str] = {}
    for name, stage in STAGES.items():
        upstream = hashes.get(stage.upstream or "")
        hashes[name] = digest(upstream, stage.version, repr(stage.depends_on(settings)))
    return hashes
