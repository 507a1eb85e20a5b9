"""A correction as a form or a script asks for it."""

from pydantic import BaseModel, Field

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.records import CorrectionKind
from stack_pipeline.services import corrections
from stack_pipeline.store.queries.stacks import get_stack
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web.fields import Text


class CorrectionRequest(BaseModel):
    kind: CorrectionKind
    stack_id: Text = Field("", description="The stack to rename, mute or merge.")
    unit_id: Text = Field("", description="The unit to move.")
    into: Text = Field("", description="A stack's id. A move without one makes a new stack.")
    title: Text = ""

    def apply(self, workspace: Workspace) -> corrections.Change:
        if self.kind == "move":
            into = self._stack(workspace, "into") if self.into else None
            return corrections.move(workspace, self._given("unit_id"), into)
        stack = self._stack(workspace, "stack_id")
        if self.kind == "merge":
            return corrections.merge(workspace, stack, self._stack(workspace, "into"))
        if self.kind == "rename":
            return corrections.rename(workspace, stack, self.title)
        return corrections.mute(workspace, stack)

    def _stack(self, workspace: Workspace, field: str) -> str:
        # The command line also takes words of a title. Here a mistyped id must match nothing.
        with workspace.database.read() as connection:
            return get_stack(connection, self._given(field)).id

    def _given(self, field: str) -> str:
        if value := getattr(self, field):
            return str(value)
        raise InputError(f"a correction of the kind {self.kind} needs {field}")
