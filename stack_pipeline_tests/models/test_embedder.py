import json
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.models.embedder import load_embedder
from stack_pipeline.models.files import FILE_NAMES, model_files
from stack_pipeline.services.status import language_hint
from stack_pipeline_tests.chat import record

TEXTS = ["my laptop will not boot", "the computer fails to start", "who wants pizza for lunch"]


@pytest.fixture
def embedder():
    return load_embedder(EmbeddingSettings())


@pytest.mark.parametrize("method", ["static_vectors", "sentence_vectors"])
def test_like_texts_get_like_vectors_whatever_their_batch(embedder, method):
    vectors = getattr(embedder, method)(TEXTS)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.1
    assert np.array_equal(vectors[1], getattr(embedder, method)(TEXTS[1:2])[0])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)


@pytest.mark.parametrize("method", ["static_vectors", "sentence_vectors"])
def test_text_that_the_model_cannot_read_is_like_nothing(embedder, method):
    assert not getattr(embedder, method)(["Принтер знову не друкує", "打印机坏了", "", "🎉"]).any()


def test_sentence_vectors_are_those_of_the_published_model(embedder):
    # Made in full precision by the whole graph of Xenova/all-MiniLM-L6-v2.
    reference = json.loads(Path(__file__).with_name("reference_vectors.json").read_bytes())
    cosines = (embedder.sentence_vectors(list(reference)) * list(reference.values())).sum(axis=1)
    assert cosines.min() > 0.99


def test_a_folder_with_the_models_two_files_serves_as_well(embedder, tmp_path):
    for name, file in zip(FILE_NAMES, model_files(EmbeddingSettings()), strict=True):
        (tmp_path / name).symlink_to(file)
    from_folder = load_embedder(EmbeddingSettings(folder=str(tmp_path)))
    assert np.array_equal(from_folder.sentence_vectors(TEXTS), embedder.sentence_vectors(TEXTS))


def test_a_failed_download_names_both_ways_out(monkeypatch, tmp_path):
    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", offline)
    with pytest.raises(InputError, match=r"embedding\.folder.*--engine rules"):
        model_files(EmbeddingSettings())


def test_a_folder_without_the_model_is_named(tmp_path):
    settings = EmbeddingSettings(folder=str(tmp_path))
    with pytest.raises(InputError, match=r"tokenizer\.json: no such file"):
        load_embedder(settings)
    for name in FILE_NAMES:
        (tmp_path / name).write_text("not a model")
    with pytest.raises(InputError, match="cannot read the model"):
        load_embedder(settings)


@pytest.mark.parametrize(
    ("text", "model", "suggested"),
    [
        ("Принтер на третьому поверсі знову не друкує наліпки", "english", True),
        ("Der Drucker im dritten Stock druckt schon wieder nicht", "english", True),
        ("The printer on the third floor is jammed again", "english", False),
        ("Принтер на третьому поверсі знову не друкує наліпки", "multilingual", False),
    ],
)
def test_the_multilingual_model_is_suggested_when_it_would_help(workspace, text, model, suggested):
    import_records(workspace, [record(str(n), n, text) for n in range(9)])
    workspace.change_settings({"embedding.model": model})
    hint = language_hint(workspace)
    assert ("embedding.model multilingual" in (hint or "")) == suggested
