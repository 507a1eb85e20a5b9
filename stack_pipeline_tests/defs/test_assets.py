import re
from dataclasses import replace
from datetime import date

import dagster as dg
import pytest

from stack_pipeline.defs.build import build_definitions
from stack_pipeline.defs.launch import launch_run
from stack_pipeline.defs.partitions import range_tags
from stack_pipeline.pipeline.plan import STAGES, make_plan
from stack_pipeline.services.status import run_history
from stack_pipeline_tests.chat import analyse, record, write_lines

DAY = date(2026, 3, 3)


def materialize(workspace, selection=None, **options):
    job = build_definitions(workspace).resolve_job_def("analyse")
    keys = selection and [dg.AssetKey(name) for name in selection]
    tags = range_tags(DAY, DAY)
    return job.execute_in_process(tags=tags, asset_selection=keys, raise_on_error=False, **options)


def break_stage(monkeypatch, name):
    def analyse(batch, *_):
        raise KeyError(batch.messages[batch.first][0].content)

    monkeypatch.setitem(STAGES, name, replace(STAGES[name], analyse=analyse))


@pytest.mark.parametrize("name", STAGES)
def test_the_asset_of_a_broken_stage_is_the_one_that_fails(imported, monkeypatch, name):
    break_stage(monkeypatch, name)
    [failure] = materialize(imported).get_step_failure_events()
    assert failure.step_key == name
    frames = failure.step_failure_data.user_failure_data.metadata["traceback"].value
    assert re.search(r"test_assets.py., line \d+, in analyse", frames)
    assert run_history(imported)[0].error.startswith("KeyError: 'We decided")


def test_dagster_is_told_nothing_from_the_chat(imported, monkeypatch):
    launch_run(imported)
    break_stage(monkeypatch, "episodes")
    with pytest.raises(KeyError, match="okapi"):
        launch_run(imported, full=True)
    files = [path for path in imported.dagster_home.rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files).lower()
    assert b"keyerror" in stored and b"okapi" not in stored


def test_an_asset_catches_up_on_its_own_days_and_on_no_others(imported):
    assert materialize(imported, ["raw_messages"]).success
    pending = {name: len(days) for name, days in make_plan(imported).pending.items()}
    assert pending == dict.fromkeys(STAGES, 3) | {"raw_messages": 1}


def test_an_asset_whose_upstream_is_not_ready_says_so(imported):
    [failure] = materialize(imported, ["stacks"]).get_step_failure_events()
    said = failure.step_failure_data.error.message
    assert "validated_units is not up to date from 2026-03-02" in said


def test_only_the_archive_imports(imported):
    waiting = write_lines(imported.inbox / "more.jsonl", [record("more", 5)])
    materialize(imported, ["raw_messages"])
    assert waiting.exists()
    assert materialize(imported, ["archive"]).success and not waiting.exists()


def test_a_run_from_the_ui_has_full_and_max_cost(imported):
    analyse(imported)
    config = {"resources": {"run": {"config": {"options": {"full": True, "max_cost": 2.5}}}}}
    assert materialize(imported, ["stacks", "summaries", "episodes"], run_config=config).success
    latest = run_history(imported)[0]
    assert (latest.mode, latest.max_cost_usd, latest.days) == ("full", 2.5, 3)
    assert not make_plan(imported).days


def test_rows_tokens_and_cost_are_numbers_on_every_day(imported):
    job = build_definitions(imported).resolve_job_def("analyse")
    result = job.execute_in_process(tags=range_tags(DAY, date(2026, 3, 4)))
    names = ("dagster/partition_row_count", "input_tokens", "output_tokens", "cost_usd")
    for stage in STAGES:
        events = result.asset_materializations_for_node(stage)
        assert {e.partition: [e.metadata[name] for name in names] for e in events} == {
            day: [*map(dg.IntMetadataValue, (rows, 0, 0)), dg.FloatMetadataValue(0.0)]
            for day, rows in (("2026-03-03", 1), ("2026-03-04", 0))
        }


def test_each_asset_is_handed_over_as_a_frame(imported):
    frames = {}
    ours = build_definitions(imported)
    days = ours.resolve_assets_def("summaries").partitions_def
    names = ("archive", "corrections", *STAGES)

    @dg.asset(partitions_def=days, ins={name: dg.AssetIn(name) for name in names})
    def mine(**given) -> None:
        frames.update(given)

    merged = dg.Definitions.merge(ours, dg.Definitions(assets=[mine]))
    job = merged.resolve_implicit_global_asset_job_def()
    assert job.execute_in_process(partition_key=str(DAY)).success
    assert {name: len(f) for name, f in frames.items()} == dict.fromkeys(names, 1) | {
        "corrections": 0
    }
    assert frames["raw_messages"].author[0] == frames["stacks"].participants[0][0] == "Okapi Jones"
    assert "okapi" in frames["raw_messages"].content[0] and frames["summaries"].title[0]
