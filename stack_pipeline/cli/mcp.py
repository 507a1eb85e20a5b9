"""`stacks mcp`."""

from stack_pipeline.cli.options import WorkspaceOption


def mcp_command(workspace: WorkspaceOption = None) -> None:
    """Let an assistant read the archive: an MCP server on standard input and output."""
    from stack_pipeline.mcp.server import build_server
    from stack_pipeline.store.workspace import Workspace

    build_server(Workspace(workspace).root).run("stdio")
