"""A correction as a form or a script asks for it."""

from pydantic import BaseModel, Field

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.core.records import CorrectionKind
from stack_pipeline.services import corrections
from stack_pipeline.store.queries.stacks import get_stack
from stack_pipeline.web.fields import Text
from stack_pipeline.web.site import Site


class CorrectionRequest(BaseModel):
    kind: CorrectionKind
    stack_id: Text = Field("", description="The stack to rename, mute or merge.")
    unit_id: Text = Field("", description="The unit to move.")
    into: Text = Field("", description="A stack's id. A move without one makes a new stack.")
    title: Text = ""

    def apply(self, site: Site) -> corrections.Change:
        """Make the correction. A visitor can name only the stacks and units that they see."""
        if self.kind == "move":
            into = self._stack(site, "into") if self.into else None
            return corrections.move(site.full_workspace, self._unit(site), into)
        stack = self._stack(site, "stack_id")
        if self.kind == "merge":
            return corrections.merge(site.full_workspace, stack, self._stack(site, "into"))
        if self.kind == "rename":
            return corrections.rename(site.full_workspace, stack, self.title)
        return corrections.mute(site.full_workspace, stack)

    def _stack(self, site: Site, field: str) -> str:
        # The command line also takes words of a title. Here a mistyped id must match nothing.
        with site.workspace.database.read() as connection:
            return get_stack(connection, self._required(field)).id

    def _unit(self, site: Site) -> str:
        with site.workspace.database.read() as connection:
            corrections.keys_of_unit(connection, self._required("unit_id"))
        return self.unit_id

    def _required(self, field: str) -> str:
        if value := getattr(self, field):
            return str(value)
        raise InputError(f"a correction of the kind {self.kind} needs {field}")


def undo(site: Site, number: int) -> corrections.Change:
    """Take back one of the corrections that the visitor sees."""
    if all(one.id != number for one in corrections.list_corrections(site.workspace)):
        raise NotFoundError(corrections.NO_SUCH_CORRECTION)
    return corrections.undo(site.full_workspace, number)
