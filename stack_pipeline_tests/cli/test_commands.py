import csv
import io
import os
import subprocess
import sys

import duckdb
import pytest

from stack_pipeline.cli.main import COMMANDS
from stack_pipeline_tests.chat import analyse, record, sample_records, write_lines

HOSTILE = "=cmd|' /C calc'!A0 \x1b[2J\x9b31m\u202e and then some more words"


@pytest.fixture
def chat(tmp_path):
    return write_lines(tmp_path / "chat.jsonl", sample_records()[:40])


def test_run_prints_a_digest_and_then_has_nothing_to_do(stacks, chat):
    first = stacks("run", chat, "--timezone", "Europe/Kyiv")
    assert first.status == 0 and "40 new messages" in first.err
    assert any(stack["title"] in first.out for stack in stacks("export", "stacks").rows)
    again = stacks("run", chat, "--json").json
    expected = {"mode": "incremental", "status": "completed", "days": 0, "new_messages": 0}
    zeros = ("context_messages", "input_tokens", "output_tokens", "cost_usd", "set_aside")
    assert again.items() >= (expected | dict.fromkeys(zeros, 0)).items() and again["stacks"]
    assert stacks("config", "timezone", "--json").json == {"timezone": "Europe/Kyiv"}
    assert [run["days"] > 0 for run in stacks("status", "--json").json["runs"]] == [False, True]


def test_imported_messages_have_no_groups_until_a_run(stacks, chat):
    assert stacks("status", "--json").json["status"] == "none"
    stacks("import", chat)
    assert {row["stack_id"] for row in stacks("export", "messages").rows} == {None}
    assert stacks("preview", "--json").json.items() >= {"mode": "full", "new_messages": 40}.items()


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (None, [], "chat.json"),
        ("", [], "empty"),
        ('[{"id": 1, ', [], "chat.json"),
        ("good", ["--timezone", "Mars/Olympus"], "Mars/Olympus"),
        ("good", ["--timezone", "../etc"], "time zone"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(
    stacks, workspace, tmp_path, content, options, cause
):
    path = tmp_path / "chat.json"
    if content == "good":
        write_lines(path, [record("1", 0)])
    elif content is not None:
        path.write_text(content)
    refused = stacks("run", path, *options)
    assert (refused.status, refused.out, refused.err.count("\n")) == (2, "", 1)
    assert cause in refused.err and not workspace.root.exists()


def test_a_bad_setting_is_named(stacks, workspace, monkeypatch):
    assert "schedule_hour cannot be 25" in stacks("config", "schedule_hour", "25").err
    assert stacks("config", "no.such", "1").status == 2
    monkeypatch.setenv("EPISODE_BOUNDARY_THRESHOLD", "high")
    assert "EPISODE_BOUNDARY_THRESHOLD" in stacks("run").err
    workspace.create()
    workspace.settings_file.write_text("engine = ")
    refused = stacks("run")
    assert refused.status == 2 and "settings.toml" in refused.err


def test_a_model_that_cannot_be_loaded_names_the_way_out(stacks, chat, tmp_path):
    stacks("config", "embedding.folder", str(tmp_path / "missing"))
    refused = stacks("run", chat)
    assert refused.status == 2 and "embedding.folder" in refused.err
    assert stacks("run", chat, "--engine", "rules").status == 0


def test_exports_agree_in_every_format(stacks, analysed, tmp_path):
    for what in ("messages", "stacks", "episodes", "atomic-units"):
        rows = stacks("export", what).rows
        table = list(csv.DictReader(io.StringIO(stacks("export", what, "--format", "csv").out)))
        stacks("export", what, "--output", tmp_path / "rows.parquet")
        parquet = duckdb.read_parquet(str(tmp_path / "rows.parquet"))
        assert list(rows[0]) == list(table[0]) == parquet.columns
        ids = [row["id"] for row in rows]
        assert ids == [row["id"] for row in table] == [i for (i,) in parquet["id"].fetchall()]


def test_chat_text_stays_text(stacks, workspace):
    workspace.change_settings({"engine": "rules"})
    analyse(workspace, [record("1", 0, HOSTILE, author="@everyone")])
    [row] = csv.DictReader(io.StringIO(stacks("export", "messages", "--format", "csv").out))
    assert row["content"].startswith("'=cmd") and row["author"] == "'@everyone"
    [exported] = stacks("export", "messages").rows
    assert exported["content"] == HOSTILE
    for command in (["export", "messages"], ["show", exported["stack_id"]], ["digest"]):
        assert not {"\x1b", "\x9b", "\u202e"} & set(stacks(*command).out)


def test_show_gives_the_account_the_messages_and_the_reasons(stacks, analysed):
    stack = max(stacks("export", "stacks").rows, key=lambda row: row["message_count"])
    shown = stacks("show", stack["id"], "--json").json
    assert len(shown["messages"]) == stack["message_count"]
    assert "in this stack:" in stacks("show", stack["id"], "--why").out
    assert stacks("show", "nothing is called this").status == 2


def test_a_backup_is_a_workspace(stacks, analysed, tmp_path):
    assert stacks("backup", tmp_path / "copy").status == 0
    assert stacks("export", "stacks", root=tmp_path / "copy").out == stacks("export", "stacks").out
    assert stacks("run", "--json", root=tmp_path / "copy").json["days"] == 0
    assert stacks("backup", tmp_path / "copy").status == 2


def test_every_command_takes_a_workspace(stacks):
    for name in COMMANDS:
        assert "--workspace" in stacks(name, "--help").out


@pytest.mark.parametrize(
    ("command", "heavy"), [("run --help", "duckdb"), ("run", "dagster"), ("digest", "dagster")]
)
def test_light_commands_leave_heavy_imports_out(analysed, command, heavy):
    arguments = ["-X", "importtime", "-m", "stack_pipeline", *command.split()]
    arguments += ["--workspace", analysed.root]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and heavy not in imported


def test_only_a_csv_for_excel_begins_with_a_byte_order_mark(stacks, analysed, tmp_path):
    stacks("export", "messages", "--output", tmp_path / "plain.csv")
    stacks("export", "messages", "--excel", "--output", tmp_path / "excel.csv")
    plain = (tmp_path / "plain.csv").read_bytes()
    assert plain.startswith(b"id,")
    assert (tmp_path / "excel.csv").read_bytes() == b"\xef\xbb\xbf" + plain


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_an_export_goes_into_a_pipe_and_does_not_replace_it(stacks, workspace, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        stacks("export", "messages", "--format", "csv", "--output", pipe)
        assert reader.read().startswith("id,") and pipe.is_fifo()
