"""Every command, option, setting, route and JSON field that the user docs name exists."""

import asyncio
import re
from pathlib import Path
from typing import get_args

import pytest
import typer
from mcp import Client
from pydantic import BaseModel

from stack_pipeline.cli.main import app
from stack_pipeline.core.settings import Settings
from stack_pipeline.mcp.server import build_server
from stack_pipeline.web.app import create_app
from stack_pipeline_tests.release.workspaces import FOLDER, unpack, values

ROOT = Path(__file__).parents[2]
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))
    if path.name != "architecture.md"  # It is for developers.
}
STACKS = typer.main.get_command(app)
FENCED = re.compile(r"^```.*?\n(.*?)^```", re.DOTALL | re.MULTILINE)
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
FILE = re.compile(r".*\.(json|jsonl|toml|yaml|duckdb|py|md|html|sessions)")
OTHER_PROGRAMS_OPTIONS = {"--password", "--include-threads"}
# The docs name these among the fields, but they are values or Python names.
NOT_FIELDS = {
    *("advised", "removed", "unplaced", "kept", "split", "merged", "today", "yesterday"),
    *("local", "claude", "episodes", "defs", "definitions_for"),
    *("delivered", "accepted", "nothing_new", "daily_digest"),
}


def spans(text):
    return re.findall(r"`([^`]+)`", FENCED.sub("", text))


def code(text):
    """Each span of code, and each line of a block of code."""
    return [*spans(text), *(line for block in FENCED.findall(text) for line in block.split("\n"))]


def options_of(command):
    return {"--help", *(name for one in command.params for name in one.opts)}


def commands_under(command):
    yield command
    for inner in getattr(command, "commands", {}).values():
        yield from commands_under(inner)


def unknown_commands(text):
    for snippet in code(text):
        for call in re.findall(
            r"(?:^|(?<=bin/)|(?<=; )|(?<=&& ))stacks ((?:(?!  |[;#&]).)+)", snippet
        ):
            command = STACKS
            for word in call.split():
                if not (hasattr(command, "commands") and re.fullmatch(r"[a-z][a-z-]*", word)):
                    break
                if (command := command.commands.get(word)) is None:
                    break
            if command is None or set(OPTION.findall(call)) - options_of(command):
                yield f"stacks {call}"


def unknown_options(text):
    """Those that stand alone must belong to some command, or to a script of the project."""
    known = {name for command in commands_under(STACKS) for name in options_of(command)}
    for folder in ("benchmarks", "training", "cluster"):
        for script in (ROOT / folder).rglob("*.py"):
            known.update(re.findall(r'"(--[a-z-]+)"', script.read_text(encoding="utf-8")))
    named = (one for span in spans(text) if span.startswith("--") for one in OPTION.findall(span))
    return [option for option in named if option not in known | OTHER_PROGRAMS_OPTIONS]


def is_setting(name):
    kind = Settings
    for part in name.removesuffix(".*").split("."):
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            if part not in kind.model_fields:
                return False
            kind = kind.model_fields[part].annotation
        elif getattr(kind, "__origin__", None) is dict:  # The user chooses this part's name.
            kind = get_args(kind)[1]
        else:
            return False
    return True


def unknown_settings(text):
    dotted = (span for span in spans(text) if re.fullmatch(r"\w+(\.[\w*]+)+", span))
    names = [one for one in dotted if is_setting(one.split(".")[0]) and not FILE.fullmatch(one)]
    names += re.findall(r"stacks config ([a-z][\w.]+)", text)
    unknown = [name for name in names if not is_setting(name)]
    # A table of one section's settings leaves the section out.
    sections = [name for name in Settings.model_fields if not is_setting(f"{name}.any")]
    prefixes = ["", "connections.any.", "recipients.any.", *(f"{name}." for name in sections)]
    for table in re.findall(r"^\| settings? \|.*\n((?:\|.*\n)+)", text, re.MULTILINE):
        for name in (one for row in table.splitlines() for one in spans(row.split("|")[1])):
            if not any(is_setting(prefix + name) for prefix in prefixes):
                unknown.append(name)
    return unknown


def matches_route(path, route):
    return re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", route), path)


def unknown_routes(text, api):
    for method, path, query in re.findall(r"`(GET|POST|DELETE) (/[^`?\s]*)([^`]*)`", text):
        routes = (own for route, own in api["paths"].items() if matches_route(path, route))
        operations = [own[method.lower()] for own in routes if method.lower() in own]
        taken = {one["name"] for own in operations for one in own.get("parameters", ())}
        if not (operations or path == "/openapi.json") or set(re.findall(r"(\w+)=", query)) - taken:
            yield f"{method} {path}{query}"


def unknown_fields(page, text, known):
    """It reads the pages for scripts, and elsewhere the rest of a line that names `--json`."""
    if page not in ("api.md", "cli.md", "mcp.md"):
        text = " ".join(re.findall(r"(?<=--json`).*", text))
    for span in spans(text):
        if re.fullmatch(r"[a-z_]+|\{[a-z_, ]+\}", span):
            yield from (name for name in re.findall(r"\w+", span) if name not in known)


def names_in(value):
    """Every field of a JSON value, and every name and choice that a JSON schema defines."""
    if isinstance(value, list):
        for inner in value:
            yield from names_in(inner)
    elif isinstance(value, dict):
        yield from value
        yield from value.get("enum", ())
        yield from [value["name"]] if "in" in value else ()
        yield from names_in(list(value.values()))


async def mcp_answers(root):
    async with Client(build_server(root)) as client:
        tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        calls = [("search", {"query": "cutoff"}), ("messages",), ("channels",), ("people",)]
        answers = [(await client.call_tool(*call)).structured_content for call in calls]
        prompts = {one.name: {} for one in (await client.list_prompts()).prompts}
        return [tools, prompts, answers]


@pytest.fixture
def api(workspace):
    return create_app(workspace.root).openapi()


@pytest.mark.parametrize("check", [unknown_commands, unknown_options, unknown_settings])
def test_the_commands_options_and_settings_exist(check):
    assert [(page, name) for page, text in PAGES.items() for name in check(text)] == []


def test_the_routes_exist(api):
    assert [(page, one) for page, text in PAGES.items() for one in unknown_routes(text, api)] == []


def test_the_json_fields_exist(api, workspace, stacks, monkeypatch):
    monkeypatch.setenv("LOGNAME", "reader")
    monkeypatch.setenv("HOOK", "http://127.0.0.1:9/")
    unpack(FOLDER / "14.zip", workspace.root)
    printed = [api, asyncio.run(mcp_answers(workspace.root))]
    for command in (
        *(f"export {what}" for what in ("messages", "stacks", "episodes", "atomic-units")),
        *("digest --json --since 2026-03-01", "decisions --json", "status --json"),
        *("search cutoff --json", "ask cutoff --json", "decide --json --undo"),
        *("sharing --json", "recipients add slack --secret-env HOOK --json"),
        "digest --post --json",
    ):
        outcome = stacks(*command.split())
        assert outcome.status == 0, outcome.err
        printed.append(values(outcome.out))
    (chat := workspace.root / "a.csv").write_text("time,text,other\n2026-03-02 09:00,,a\n")
    printed.append(stacks("import", chat, "--json").json)
    known = {*names_in(printed), *STACKS.commands, *NOT_FIELDS}
    found = ((page, unknown_fields(page, text, known)) for page, text in PAGES.items())
    assert [(page, name) for page, names in found for name in names] == []


def test_names_that_do_not_exist_are_found(api):
    text = (
        "`stacks digest --since 7d`, `stacks recap`, `stacks digest --port 1`, `--colour`, "
        "`stacks correct split`, `digest.topics`, `digest.webhook_url`, `recipients.news.to`, "
        "`GET /api/digest?since=`, `GET /api/digest?from=`, `POST /api/digest`.\n"
        "`--json` has `closed_by` and `superseded_by`.\n\n"
        "| setting | default |\n| --- | --- |\n| `breadth`, `depth` | 1 |\n"
    )
    commands = ["stacks recap", "stacks digest --port 1", "stacks correct split"]
    assert list(unknown_commands(text)) == commands
    assert unknown_options(text) == ["--colour"]
    assert unknown_settings(text) == ["digest.webhook_url", "depth"]
    assert list(unknown_routes(text, api)) == ["GET /api/digest?from=", "POST /api/digest"]
    assert list(unknown_fields("digest.md", text, set(names_in(api)))) == ["superseded_by"]
