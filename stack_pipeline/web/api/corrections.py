"""Rename, mute, merge, move and undo."""

from fastapi import APIRouter

from stack_pipeline.services import corrections
from stack_pipeline.services.corrections import DescribedCorrection
from stack_pipeline.web.correcting import CorrectionRequest, undo
from stack_pipeline.web.site import ThisSite

router = APIRouter(prefix="/corrections", tags=["corrections"])


@router.get("")
def list_corrections(site: ThisSite) -> list[DescribedCorrection]:
    """List the corrections, the latest first."""
    return corrections.list_corrections(site.workspace)


@router.post("", status_code=201)
def add_correction(site: ThisSite, wanted: CorrectionRequest) -> DescribedCorrection:
    """Make a correction. It takes effect at once, and survives later runs."""
    with site.full_workspace.writing():
        made = wanted.apply(site).correction
        seen = (one for one in list_corrections(site) if one.id == made.id)
        # A guest's correction may be stored against a message that is withheld from them.
        return next(
            seen, DescribedCorrection(made.id, made.created_at, made.kind, made.kind, False)
        )


@router.delete("/{id}", status_code=204)
def undo_correction(site: ThisSite, id: int) -> None:
    """Take a correction back."""
    undo(site, id)
