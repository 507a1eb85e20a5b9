import pytest

from stack_pipeline.analysis.networks.network import load_model
from stack_pipeline.analysis.networks.traits import Reader
from stack_pipeline.core.settings.grouping import EmbeddingSettings
from stack_pipeline.models.embedding import load_embedder


@pytest.fixture(scope="session")
def reader():
    return Reader(load_embedder(EmbeddingSettings()), load_model().manner)
