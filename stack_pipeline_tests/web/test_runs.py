import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.pipeline.run import Run
from stack_pipeline.web import launcher
from stack_pipeline_tests.chat import record
from stack_pipeline_tests.web.serving import (
    ANALYZE,
    CHAT,
    DATABASE,
    DAY,
    client_of,
    finished_run,
    words_of,
)

LATER = [record(f"n{number}", 6 * DAY + number) for number in range(47)]


@pytest.fixture
def instead_of_a_run(monkeypatch):
    """Makes the server start this script, where a test needs no real analysis."""
    start, commands = subprocess.Popen, []

    def use(script):
        def popen(command, **options):
            commands.append(command)
            return start([sys.executable, "-c", script], **options)

        monkeypatch.setattr(launcher.subprocess, "Popen", popen)
        return commands

    return use


def test_before_the_first_run_the_status_is_none(empty_client):
    assert empty_client.get(f"{ANALYZE}/status").json()["status"] == "none"
    assert empty_client.get(f"{ANALYZE}/preview").json()["days"] == 0


def test_status_and_preview_are_those_of_the_command_line(client, threads, stacks):
    import_records(threads, LATER)
    assert client.get(f"{ANALYZE}/preview").json() == stacks("preview", "--json").json
    full = client.get(f"{ANALYZE}/preview?mode=full").json()
    assert full == stacks("preview", "--full", "--json").json
    status = client.get(f"{ANALYZE}/status").json()
    for run in (status, *status["runs"]):
        assert run.pop("dagster_url") == f"http://127.0.0.1:3000/runs/{run['id']}"
    assert status == stacks("status", "--json").json


def test_one_run_starts_and_pages_keep_answering_while_it_writes(client, threads):
    import_records(threads, LATER)
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: client.post(f"{ANALYZE}?mode=full"), range(6)))
    assert sorted(answer.status_code for answer in answers) == [202, *[409] * 5]
    started = next(answer.json() for answer in answers if answer.status_code == 202)
    status = client.get(f"{ANALYZE}/status").json()
    assert (status["status"], status["id"]) == ("running", started["id"])
    assert client.post("/api/messages", json=record("late", 7 * DAY)).status_code == 202

    def keep_reading(addresses):
        count = 0
        while client.get(f"{ANALYZE}/status").json()["status"] == "running":
            assert client.get(addresses[count % len(addresses)]).status_code == 200
            assert client.post("/api/digest/read").status_code == 204
            count += 1
            time.sleep(0.2)
        return count

    readers = [["/", "/days", "/topics"], [f"/stacks/{DATABASE}", "/search?q=printer"]]
    with ThreadPoolExecutor(2) as pool:
        assert min(pool.map(keep_reading, readers)) > 1
    run = finished_run(client)
    assert (run["status"], run["id"], run["mode"]) == ("completed", started["id"], "full")
    assert run["new_messages"] >= len(CHAT) + len(LATER)


def test_a_run_from_elsewhere_is_shown_and_blocks_another(client, threads):
    with threads.writing(), Run(threads, full=True):
        assert client.get(f"{ANALYZE}/status").json()["status"] == "running"
        assert client.post(ANALYZE).status_code == 409
        assert "Analyzing" in words_of(client.get("/"))
        mute = client.post("/corrections", data={"kind": "mute", "stack_id": DATABASE})
        assert "try again" in words_of(mute, 409)


def test_the_button_counts_what_is_new(client, threads):
    assert "Up to date" in words_of(client.get("/"))
    import_records(threads, LATER)
    assert "Analyze (47 new)" in words_of(client.get("/"))


def test_a_run_that_died_says_what_to_do(client, threads):
    with threads.writing():
        Run(threads, full=True).__enter__()
    assert client.get(f"{ANALYZE}/status").json()["status"] == "stale"
    assert "Press Analyze to go on" in words_of(client.get("/"))


def test_a_process_that_fails_before_its_first_record_shows_as_failed(client, instead_of_a_run):
    instead_of_a_run("raise SystemExit('stacks: the disk is full')")
    started = client.post(ANALYZE).json()
    run = finished_run(client)
    assert (run["status"], run["id"], run["error"]) == ("failed", started["id"], "the disk is full")
    assert "The last run failed: The disk is full" in words_of(client.get("/analysis"))
    assert client.post(ANALYZE).status_code == 202


def test_stopping_the_server_stops_its_run(threads, instead_of_a_run):
    instead_of_a_run("import time; time.sleep(600)")
    with client_of(threads) as client:
        client.post(ANALYZE)
    assert client.get(f"{ANALYZE}/status").json()["status"] == "failed"


def test_a_run_that_was_interrupted_has_no_cause_to_put_right(client, threads):
    with pytest.raises(KeyboardInterrupt), threads.writing(), Run(threads, full=True):
        raise KeyboardInterrupt
    page = words_of(client.get("/analysis"))
    assert "The last run was stopped" in page
    assert "failed" not in page


def test_a_run_does_not_write_to_a_pipe_that_a_killed_server_would_break(client, instead_of_a_run):
    instead_of_a_run("import os, stat; raise SystemExit(str(stat.S_ISREG(os.fstat(2).st_mode)))")
    client.post(ANALYZE)
    assert finished_run(client)["error"] == "True"


def test_a_full_run_asks_first(client, instead_of_a_run):
    commands = instead_of_a_run("")
    page = words_of(client.post("/analysis", data={"mode": "full"}))
    assert f"Messages {len(CHAT)} Days 3 Time, about" in page
    assert "Cost Free" in page
    assert not commands
    client.post("/analysis", data={"mode": "full", "confirmed": "true"})
    assert "--full" in commands[0]


def test_changed_settings_ask_first_too(client, threads, instead_of_a_run):
    commands = instead_of_a_run("")
    threads.change_settings({"summaries.title_characters": 30})
    threads.save_settings()
    assert "Analyze everything again?" in words_of(client.post("/analysis"))
    assert not commands


def test_with_claude_an_upload_shows_its_cost_first(empty_client, workspace, instead_of_a_run):
    commands = instead_of_a_run("")
    workspace.change_settings({"engine": "claude"})
    workspace.save_settings()
    uploaded = empty_client.post("/import", files={"files": ("chat.json", json.dumps(CHAT))})
    for page in (uploaded, empty_client.post("/analysis")):
        assert re.search(r"Cost, about (under )?\$\d.*claude-sonnet-5-5 at 127", words_of(page))
    assert not commands
    empty_client.post("/analysis", data={"confirmed": "true", "max_cost": "0.5"})
    assert "--max-cost=0.5" in commands[0]
