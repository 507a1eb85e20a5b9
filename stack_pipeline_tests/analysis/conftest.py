import pytest

from benchmarks.encoding import MemoryEncodings
from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.pipeline.groupers.local import load_extractor


@pytest.fixture(scope="session")
def extractor():
    return load_extractor(EmbeddingSettings(), MemoryEncodings())
