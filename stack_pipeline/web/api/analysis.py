"""Start a run, follow it, and ask what one would do."""

from dataclasses import asdict

from fastapi import APIRouter

from stack_pipeline.core.errors import InputError
from stack_pipeline.llm.consent import PAID_REANALYSIS_NOTICE
from stack_pipeline.services.status import preview
from stack_pipeline.store.results.runs import Mode, RunRecord
from stack_pipeline.web.api import shapes
from stack_pipeline.web.fields import Dollars
from stack_pipeline.web.site import Site, ThisSite

router = APIRouter(prefix="/discussions/analyze", tags=["analysis"])


@router.post("", status_code=202)
def analyze(site: ThisSite, mode: Mode = "incremental", max_cost: Dollars = None) -> shapes.Run:
    """Import the inbox and analyse what is new, or everything. 409 while a run is going.

    Where Claude would analyse everything again, as after an upgrade, only `mode=full` starts it.
    """
    if mode != "full" and site.workspace.settings.uses_llm and site.backlog().replaces_results:
        raise InputError(f"{PAID_REANALYSIS_NOTICE} Agree to it with mode=full.")
    return _described(site, site.launcher.start(site.whole, mode, max_cost))


@router.get("/status")
def analysis_status(site: ThisSite) -> shapes.RunStatus:
    """The latest run, and those before it."""
    runs = [_described(site, record) for record in site.launcher.history(site.workspace, 10)]
    latest = runs[0] if runs else shapes.Run(status="none")
    return shapes.RunStatus(**dict(latest), runs=runs)


@router.get("/preview")
def analysis_preview(site: ThisSite, mode: Mode = "incremental") -> shapes.Preview:
    """What a run would do, and its expected cost and time. It changes nothing."""
    expected = preview(site.whole, full=mode == "full")
    return shapes.Preview(**asdict(expected), inbox_files=site.waiting_files())


def _described(site: Site, record: RunRecord) -> shapes.Run:
    return shapes.Run(**asdict(record), dagster_url=site.dagster_link(record))
