"""Results cannot change unless a version does, and a version changes only with its inputs."""

import json
from dataclasses import replace

import pytest

from stack_pipeline.analysis.stacks import matching
from stack_pipeline.core.settings import Settings
from stack_pipeline.models import files
from stack_pipeline.models.encoder import load_encoder
from stack_pipeline.pipeline import encodings, engine
from stack_pipeline.pipeline.plan import STAGES, stage_versions
from stack_pipeline_tests.pipeline.versions import snapshot as stages

RECORD = "then run `python -m stack_pipeline_tests.pipeline.versions`"
AFTER_UNITS = ["validated_units", "search_index", "stacks", "summaries", "episodes"]


def snapshot(root, name):
    return stages.snapshot(stages.analysed(root, name))


@pytest.mark.parametrize("name", stages.ENGINES)
def test_each_stage_gives_the_results_of_its_version(tmp_path, name):
    now, recorded = snapshot(tmp_path, name), json.loads(stages.RECORDED.read_bytes())[name]
    assert not stages.changed_stages(name, now), f"raise the first one's version, {RECORD}"
    assert [own["version"] for own in now.values()] == [
        own["version"] for own in recorded.values()
    ], f"if the new versions are meant, {RECORD}"


def test_the_encoder_gives_the_encodings_of_its_version(tmp_path):
    assert stages.encoder_agrees(tmp_path), f"raise VERSION in pipeline/encodings.py, {RECORD}"


def test_another_threshold_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(matching, "_NEEDED_ODDS", 2)
    assert stages.changed_stages("local", snapshot(tmp_path, "local"))[0] == "stacks"


def test_a_dropped_layer_is_noticed(tmp_path, monkeypatch):
    transformer = load_encoder()._transformer
    monkeypatch.setattr(transformer, "_layers", transformer._layers[:-1])
    assert not stages.encoder_agrees(tmp_path)


def changed_since(before):
    return [name for name, now in stage_versions(Settings()).items() if now != before[name]]


def test_a_stated_version_changes_its_stage_and_those_after_it(monkeypatch):
    before = stage_versions(Settings())
    monkeypatch.setitem(STAGES, "stacks", replace(STAGES["stacks"], version=-1))
    assert changed_since(before) == ["stacks", "summaries", "episodes"]


@pytest.mark.parametrize("file", sorted(files.WEIGHTS_FOLDER.iterdir()), ids=lambda file: file.name)
def test_other_weights_change_the_stages_that_use_models(monkeypatch, file):
    before = stage_versions(Settings())
    for module in (encodings, engine):
        monkeypatch.setattr(module, "file_hash", lambda path: path == file or files.file_hash(path))
    # Only `ask` uses the reader, and it stores nothing.
    assert changed_since(before) == ([] if file == files.READER_FILE else AFTER_UNITS)
