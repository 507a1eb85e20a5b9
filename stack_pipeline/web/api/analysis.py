"""Start a run, follow it, and ask what one would do."""

from dataclasses import MISSING, asdict, dataclass, fields
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from stack_pipeline.core.errors import InputError
from stack_pipeline.llm.consent import PAID_REANALYSIS_NOTICE
from stack_pipeline.services.status import Preview, preview
from stack_pipeline.store.results.runs import Mode, RunRecord
from stack_pipeline.web.fields import Dollars
from stack_pipeline.web.site import Site, ThisSite

router = APIRouter(prefix="/discussions/analyze", tags=["analysis"])


@dataclass(kw_only=True)
class Run(RunRecord):
    """A run's record, with the address of its page in Dagster."""

    dagster_url: str | None = None


@dataclass(kw_only=True)
class RunStatus(Run):
    """The latest run, with the latest ten under `runs`."""

    runs: list[Run]


class NoRun(BaseModel, extra="allow"):
    """The status before the first run. The other fields of a run are null or 0."""

    status: Literal["none"]
    runs: list[Run]


@dataclass(frozen=True, kw_only=True)
class RunPreview(Preview):
    """What a run would do. It also imports the `inbox_files`, which the other figures omit."""

    inbox_files: int


@router.post("", status_code=202)
def analyze(site: ThisSite, mode: Mode = "incremental", max_cost: Dollars = None) -> Run:
    """Import the inbox and analyse what is new, or everything. 409 while a run is going.

    Where a language model would do everything again, as after an upgrade, it needs `mode=full`.
    """
    if mode != "full" and site.backlog().needs_consent:
        raise InputError(f"{PAID_REANALYSIS_NOTICE} Agree to it with mode=full.")
    return _with_link(site, site.launcher.start(site.full_workspace, mode, max_cost))


@router.get("/status")
def analysis_status(site: ThisSite) -> RunStatus | NoRun:
    """Return the latest run, and those before it."""
    runs = [_with_link(site, record) for record in site.launcher.history(site.workspace, 10)]
    if runs:
        return RunStatus(**asdict(runs[0]), runs=runs)
    empty = {one.name: None if one.default is MISSING else one.default for one in fields(Run)}
    return NoRun.model_validate(empty | {"status": "none", "runs": []})


@router.get("/preview")
def analysis_preview(site: ThisSite, mode: Mode = "incremental") -> RunPreview:
    """Return what a run would do, and its expected cost and time. It changes nothing."""
    expected = preview(site.full_workspace, full=mode == "full")
    return RunPreview(**asdict(expected), inbox_files=site.waiting_files())


def _with_link(site: Site, record: RunRecord) -> Run:
    return Run(**asdict(record), dagster_url=site.dagster_link(record))
