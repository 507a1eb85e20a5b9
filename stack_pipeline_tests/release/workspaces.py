"""A lived-in workspace of each released format, with what that release printed from it."""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

FOLDER = Path(__file__).parent
PRINTED = (
    *("config timezone --json", "config stacks.breadth --json"),
    *("correct list --json", "set-aside --json", "decide --history --json"),
    *("export messages", "export stacks", "export episodes", "export atomic-units"),
)
MESSAGES = 100  # the first of the sample
FORGOTTEN, DELETED = "m003", "m020"
FORGOTTEN_PERSON, FORGOTTEN_CONVERSATION = "Zelpha", "vault"


def unpack(archive, root):
    """Returns what the release printed, by command."""
    with zipfile.ZipFile(archive) as files:
        files.extractall(root, ["settings.toml", "stacks.duckdb"])
        return json.loads(files.read("printed.json"))


def values(printed):
    """One JSON value, or the list of those on its lines."""
    try:
        return json.loads(printed)
    except ValueError:
        return [json.loads(line) for line in printed.split("\n") if line]


def pack(archive, sample):
    """Make one with the Stacks that is installed."""
    with tempfile.TemporaryDirectory() as scratch:
        printed = _live_in(Path(scratch), values(sample.read_text(encoding="utf-8"))[:MESSAGES])
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_LZMA) as files:
            files.writestr("printed.json", json.dumps(printed))
            for name in ("settings.toml", "stacks.duckdb"):
                files.write(Path(scratch, "workspace", name), name)


def _live_in(folder, records):
    def stacks(*arguments):
        command = [sys.executable, "-m", "stack_pipeline", *arguments, "--workspace", "workspace"]
        environment = os.environ | {"LOGNAME": "reader"}
        return subprocess.check_output(command, cwd=folder, env=environment, encoding="utf-8")

    def write(name, records):
        (folder / name).write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
        return name

    by_id = {record["id"]: record for record in records}
    private = {"conversation_id": FORGOTTEN_CONVERSATION, "conversation_name": "vault"}
    unwanted = [
        records[0] | {"id": "z1", "author": FORGOTTEN_PERSON},
        records[0] | {"id": "v1"} | private,
        {"id": "x", "content": "no time"},
    ]
    stacks("config", "stacks.breadth", "0.45")
    stacks("import", write("chat.jsonl", records + unwanted), "--timezone", "Europe/Kyiv")
    stacks("forget", "--message", FORGOTTEN, "--yes")
    stacks("forget", "--person", FORGOTTEN_PERSON, "--yes")
    stacks("forget", "--conversation", FORGOTTEN_CONVERSATION, "--yes")
    stacks("run", write("later.jsonl", [records[0], by_id[DELETED] | {"deleted": True}]))
    *others, first, second, third, fourth = values(stacks("export", "stacks"))
    stacks("correct", "rename", first["id"], "My own title")
    stacks("correct", "merge", second["id"], third["id"])
    stacks("correct", "mute", fourth["id"])
    largest = max(others, key=lambda stack: stack["message_count"])["id"]
    units = [m["unit_id"] for m in values(stacks("export", "messages")) if m["stack_id"] == largest]
    stacks("correct", "move", units[-1])
    stacks("digest", "--since", "last")
    stacks("decide", "Should we move the order cutoff to midnight?")
    stacks("decide", "I would try it with one bakery first.")
    return {command: values(stacks(*command.split())) for command in PRINTED}
