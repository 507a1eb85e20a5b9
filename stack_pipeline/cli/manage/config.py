"""`stacks config`."""

import tomllib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption, open_workspace
from stack_pipeline.cli.output import say, say_json, to_json, warn
from stack_pipeline.core.errors import InputError

if TYPE_CHECKING:
    from stack_pipeline.store.workspace import Workspace


def config_command(
    name: Annotated[str, typer.Argument(help="A setting such as stacks.breadth.")] = "",
    value: Annotated[str | None, typer.Argument(help="Its new value.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to its default.")] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show the settings, or change one."""
    from stack_pipeline.llm.consent import sending_notice

    opened = open_workspace(workspace)
    if value is not None or reset:
        is_text = isinstance(dict(_flatten(opened.settings.model_dump())).get(name), str)
        used_llm = opened.settings.llm_groups
        opened.change_settings({name: value if is_text or value is None else _parse_value(value)})
        if value and name.endswith(("secret_env", "token_env")):  # It replaces a pasted secret.
            opened.change_settings({f"{name.removesuffix('env')}file": None})
        if name == "writer.provider":
            _set_start(opened)
        with opened.writing():
            opened.save_settings()
        is_chosen = name.startswith("writer.") or (opened.settings.llm_groups and not used_llm)
        if is_chosen and (notice := sending_notice(opened.settings)):
            warn(f"{notice} `stacks preview` says what the next run will cost.")
    everything = _flatten(opened.settings.model_dump(mode="json"))
    shown = {key: own for key, own in everything if f"{key}.".startswith(name and f"{name}.")}
    if not shown:
        raise InputError(f"there is no setting {name}; `stacks config` lists them")
    if as_json:
        say_json(shown)
    else:
        say("\n".join(f"{key} = {to_json(own)}" for key, own in shown.items()))


def _set_start(workspace: "Workspace") -> None:
    """Fix the writer's first day when a provider is set, and drop what no model is left for."""
    from stack_pipeline.services.writer import default_start

    settings = workspace.settings
    if not settings.has_writer:
        workspace.change_settings({"writer.key_file": None})
    if not settings.llm_writes:
        workspace.change_settings({"writer.since": None})
    elif settings.has_writer and not settings.writer.since:
        workspace.change_settings({"writer.since": default_start(settings)})


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in values.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _parse_value(text: str) -> object:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
