import pytest

from stack_pipeline.embedding import load_embedder
from stack_pipeline.grouping.network import load_model
from stack_pipeline.grouping.traits import Reader
from stack_pipeline.settings.grouping import EmbeddingSettings


@pytest.fixture(scope="session")
def reader():
    return Reader(load_embedder(EmbeddingSettings()), load_model().manner)
