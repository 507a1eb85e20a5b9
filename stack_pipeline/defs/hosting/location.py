"""What Stacks' own daemon and UI load: the workspace's definitions, with the user's assets."""

from stack_pipeline.defs.hosting.user_assets import definitions_with_user_assets
from stack_pipeline.store.workspace import Workspace

defs = definitions_with_user_assets(Workspace())
