"""Every released format opens whole. A new format needs its own workspace in `formats/`:

python -m stack_pipeline_tests.store.test_formats
"""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from stack_pipeline.store.db.schema import MIGRATIONS
from stack_pipeline_tests.chat import sample_records, write_lines

FOLDER = Path(__file__).parent / "formats"
INPUTS = (
    "config timezone --json",
    "config stacks.breadth --json",
    "correct list --json",
    "set-aside --json",
    "decide --history --json",
)
RESULTS = ("export messages", "export stacks", "export episodes", "export atomic-units")
FORGOTTEN = "m003"


def values(printed):
    """One JSON value, or the list of those on its lines."""
    try:
        return json.loads(printed)
    except ValueError:
        return [json.loads(line) for line in printed.split("\n") if line]


def holds(now, then):
    """Later versions may add fields, and nothing else."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("archive", sorted(FOLDER.glob("*.zip")), ids=lambda path: path.stem)
def test_a_released_workspace_opens_whole_and_goes_on(
    archive, workspace, stacks, tmp_path, monkeypatch
):
    monkeypatch.setenv("LOGNAME", "reader")
    with zipfile.ZipFile(archive) as files:
        files.extractall(workspace.root)
    for command, then in json.loads((workspace.root / "printed.json").read_text()).items():
        assert holds(values(stacks(*command.split()).out), then), command
    assert stacks("search", "cutoff", "--json").json
    more = write_lines(tmp_path / "more.jsonl", sample_records()[:130])
    assert stacks("run", more, "--json").json["status"] == "completed"
    messages = stacks("export", "messages").rows
    assert len(messages) == 129 and all(row["stack_id"] for row in messages)
    assert FORGOTTEN not in [row["id"] for row in messages]
    assert "My own title" in [stack["title"] for stack in stacks("export", "stacks").rows]


def test_the_present_format_has_its_workspace():
    assert (FOLDER / f"{len(MIGRATIONS)}.zip").exists()


def write_workspace(folder):
    def stacks(*arguments):
        command = [sys.executable, "-m", "stack_pipeline", *arguments, "--workspace", "workspace"]
        environment = os.environ | {"LOGNAME": "reader"}
        return subprocess.check_output(command, cwd=folder, env=environment, encoding="utf-8")

    write_lines(folder / "chat.jsonl", [*sample_records()[:100], {"id": "x", "content": "no time"}])
    stacks("config", "stacks.breadth", "0.45")
    stacks("run", "chat.jsonl", "--timezone", "Europe/Kyiv")
    stacks("forget", "--message", FORGOTTEN, "--yes")
    *_, first, second, third, fourth = (row["id"] for row in values(stacks("export", "stacks")))
    stacks("correct", "rename", first, "My own title")
    stacks("correct", "merge", second, third)
    stacks("correct", "mute", fourth)
    stacks("digest", "--since", "last")
    stacks("decide", "Should we move the order cutoff to midnight?")
    stacks("decide", "I would try it with one bakery first.")
    printed = {command: values(stacks(*command.split())) for command in INPUTS + RESULTS}
    with zipfile.ZipFile(FOLDER / f"{len(MIGRATIONS)}.zip", "x", zipfile.ZIP_LZMA) as files:
        files.writestr("printed.json", json.dumps(printed))
        for name in ("settings.toml", "stacks.duckdb"):
            files.write(folder / "workspace" / name, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_workspace(Path(scratch))
