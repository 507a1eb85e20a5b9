"""What the requests of one server share: its workspace, its run, and what is left to analyse."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from stack_pipeline.defs.hosting.supervisor import Supervisor
from stack_pipeline.ingest.importing import inbox_files
from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline.services.daily import needs_daily_run
from stack_pipeline.services.decide.turns import default_user, guest_user
from stack_pipeline.store.db.stamp import database_stamp, file_stamp
from stack_pipeline.store.results.runs import RunRecord
from stack_pipeline.store.sharing import seen_by
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web import limits
from stack_pipeline.web.answerers import Answerers
from stack_pipeline.web.launcher import Launcher
from stack_pipeline.web.visit.redirects import FlashStore


@dataclass(frozen=True)
class Backlog:
    """What the Analyze button shows."""

    run: RunRecord | None  # the latest
    new_messages: int = 0
    days: int = 0
    replaces_results: bool = False
    needs_consent: bool = False  # as a language model would replace them

    @property
    def is_running(self) -> bool:
        return self.run is not None and self.run.status == "running"


class _ServedWorkspace(Workspace):
    def __init__(self, root: Path, launcher: Launcher) -> None:
        super().__init__(root)
        self._launcher = launcher

    @contextmanager
    def writing(self, wait_seconds: float = 1) -> Iterator[None]:
        with self._launcher.writing(), super().writing(wait_seconds):
            yield


class Site:
    """The state of one server as the owner sees it. `for_guests` is the guests' copy."""

    def __init__(self, root: Path, dagster_url: str) -> None:
        self.is_owner = True
        self.dagster_url = dagster_url.rstrip("/")
        self.launcher = Launcher()
        self.supervisor: Supervisor | None = None  # of Dagster's daemon, if this server has one
        self.answerers = Answerers(limits.QUESTIONS_AT_ONCE, limits.QUESTIONS_WAITING)
        self.flash = FlashStore()
        self._workspace = _ServedWorkspace(root, self.launcher)
        self._settings_stamp: object = None
        self._backlog: tuple[object, Backlog] | None = None

    @cached_property
    def for_guests(self) -> "Site":
        site = copy(self)
        site.is_owner, site._backlog = False, None
        return site

    @property
    def workspace(self) -> Workspace:
        """The workspace as the visitor may see it. Pages and answers read only from this."""
        return self.full_workspace if self.is_owner else seen_by(self.full_workspace, "guests")

    @property
    def full_workspace(self) -> Workspace:
        """The unfiltered workspace with its current settings, for imports, corrections and runs."""
        if (stamp := file_stamp(self._workspace.settings_file)) != self._settings_stamp:
            self._workspace, self._settings_stamp = self.reopened(), stamp
        return self._workspace

    def reopened(self) -> _ServedWorkspace:
        """Return a new copy of the full workspace, whose settings one request may change."""
        return _ServedWorkspace(self._workspace.root, self.launcher)

    def latest_run(self) -> RunRecord | None:
        return next(iter(self.launcher.history(self.workspace, 1)), None)

    def waiting_files(self) -> int:
        return len(inbox_files(self.workspace))

    def backlog(self) -> Backlog:
        """Return what waits to be analysed. It is cached until the workspace changes."""
        workspace = self.full_workspace
        files = file_stamp(workspace.settings_file), database_stamp(workspace.database.path)
        stamp = (*files, self.launcher.latest_id)
        if (kept := self._backlog) and kept[0] == stamp:
            return kept[1]
        if (backlog := Backlog(self.latest_run())).is_running:
            return backlog
        plan = make_plan(workspace)
        days = len(plan.days) + len(plan.emptied)
        is_paid_again = plan.needs_consent(workspace.settings)
        backlog = Backlog(
            backlog.run, plan.new_messages, days, plan.replaces_results, is_paid_again
        )
        self._backlog = (stamp, backlog)
        return backlog

    def run_needs_confirmation(self) -> bool:
        """Return whether the next run may cost money or replaces results."""
        return self.workspace.settings.uses_llm or self.backlog().replaces_results

    @property
    def may_change_zone(self) -> bool:
        """The zone moves the daily run and holds back its posts, so then it is the owner's."""
        return self.is_owner or not needs_daily_run(self.full_workspace.settings)

    def check_zone(self, timezone: str) -> None:
        """Raise if this would change the time zone, and the visitor may not."""
        if timezone not in ("", self.full_workspace.settings.timezone) and not self.may_change_zone:
            raise HTTPException(403, "only the owner may change the time zone")

    def decide_user(self, name: str) -> str:
        """Return the user name for Decide. Guests get a prefix, as anyone can take any name."""
        name = name.strip() or default_user()
        return name if self.is_owner else guest_user(name)

    def dagster_link(self, run: RunRecord) -> str | None:
        """Return the run's page in Dagster, or None if it had no day to analyse."""
        return f"{self.dagster_url}/runs/{run.id}" if run.first_day else None


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site if request.state.is_owner else site.for_guests


async def _this_site(request: Request) -> Site:  # Async, so that it needs no thread.
    return site_of(request)


def _only_the_owner(request: Request) -> None:
    if not request.state.is_owner:
        raise HTTPException(403, "only the owner may do that")


ThisSite = Annotated[Site, Depends(_this_site)]
OWNER_ONLY = [Depends(_only_the_owner)]
