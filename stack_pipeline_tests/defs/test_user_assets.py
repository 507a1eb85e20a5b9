"""The manual's examples, loaded as Dagster and `stacks dagster` load them."""

import re
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.defs.hosting.user_assets import definitions_with_user_assets, load_user_file
from stack_pipeline_tests.automation import QUIET
from stack_pipeline_tests.chat import analyse

DOCS = Path(__file__).parents[2] / "docs"


def example(page, root):
    text = (DOCS / page).read_text(encoding="utf-8")
    [code] = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    code = re.sub(r"(?m)^  (?=from|defs)", "", code)
    return re.sub(r'"(data/demo|/archives/sales)"', repr(str(root)), code)


@pytest.fixture
def file(imported, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (path := tmp_path / "mine.py").write_text(example("pipeline.md", imported.root.name))
    return path


def test_dagster_itself_loads_the_examples(imported, file):
    (location := file.with_name("location.py")).write_text(example("cluster.md", imported.root))
    command = [Path(sys.executable).with_name("dagster"), "asset", "list", "-f"]
    for path, asset in ((file, "busiest"), (location, "summaries")):
        listed = subprocess.run([*command, path], cwd=file.parent, capture_output=True, text=True)
        assert asset in listed.stdout.split(), listed.stderr


def test_the_examples_give_their_results(imported, file):
    analyse(imported)
    code, last = file.read_text().rstrip().rsplit("\n\n\n", 1)
    last = last.replace("[busiest]", "[busiest, new_points]")
    file.write_text("\n\n".join([code, example("frames.md", imported.root), last]))
    job = load_user_file(imported, file).resolve_implicit_global_asset_job_def()
    own = [dg.AssetKey("busiest"), dg.AssetKey("new_points")]
    result = job.execute_in_process(QUIET, partition_key="2026-03-02", asset_selection=own)
    assert "okapi" in result.output_for_node("busiest")[0].lower()
    assert "okapi" in result.output_for_node("new_points")[0]["message"]


def test_the_example_follows_each_day_and_is_in_none_of_our_jobs(imported, daemon, file):
    def requested(cursor):
        result = dg.evaluate_automation_conditions(merged, daemon.instance, cursor=cursor)
        return result.get_requested_partitions(dg.AssetKey("busiest")), result.cursor

    daemon.definitions = merged = load_user_file(imported, file)
    for job in ("fetch", "analyse", "deliver"):
        assert "busiest" not in merged.resolve_job_def(job).graph.node_names()
    assert merged.resolve_sensor_def("your_assets").default_status.name == "RUNNING"
    nothing, cursor = requested(None)
    daemon.run("analyse", {"dagster/partition": "2026-03-02"})
    assert (nothing, requested(cursor)[0]) == (set(), {"2026-03-02"})


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("import dagster", "import dagstre", "ModuleNotFoundError: No module named 'dagstre'"),
        ("import dagster", "raise SystemExit(3)\nimport dagster", "SystemExit: 3"),
        ("(summaries)", "(sumaries)", "sumaries"),
        ("defs =", "other =", "must set `defs`"),
        ("'workspace'", "'another'", "another, not "),
    ],
)
def test_an_unfit_file_is_named_and_ours_go_on(imported, daemon, file, stacks, old, new, cause):
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_user_file(imported, file)
    refused = stacks("dagster", "-f", file, "--port", "0")
    assert refused.status == 2 and f"{file}: " in refused.err
    assert "definitions_file" not in imported.settings_file.read_text()

    imported.change_settings({"definitions_file": str(file)})
    daemon.definitions = definitions_with_user_assets(imported)
    assert daemon.tick("morning").run_requests
    with pytest.raises(dg.Failure, match=cause):
        daemon.tick("your_assets")
