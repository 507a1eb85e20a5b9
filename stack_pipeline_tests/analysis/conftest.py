import pytest

from stack_pipeline.analysis.networks.network import load_networks
from stack_pipeline.analysis.networks.traits import TraitExtractor
from stack_pipeline.core.settings.grouping import EmbeddingSettings
from stack_pipeline.models.embedding import load_embedder


@pytest.fixture(scope="session")
def extractor():
    return TraitExtractor(load_embedder(EmbeddingSettings()), load_networks().role_table)
