"""Vectors for text. Importing this loads neither a model nor numpy."""

from functools import cache
from typing import TYPE_CHECKING

from stack_pipeline.core.settings.grouping import EmbeddingSettings
from stack_pipeline.models.embedding.files import model_files
from stack_pipeline.models.embedding.language import language_hint

if TYPE_CHECKING:
    from stack_pipeline.models.embedding.embedder import Embedder

__all__ = ["Embedder", "language_hint", "load_embedder"]


@cache
def load_embedder(settings: EmbeddingSettings) -> "Embedder":
    """The chosen model, downloaded on first use and loaded once in each process."""
    from stack_pipeline.models.embedding.embedder import Embedder

    return Embedder(model_files(settings), multilingual=settings.model == "multilingual")


def __getattr__(name: str) -> object:
    if name != "Embedder":
        raise AttributeError(name)
    from stack_pipeline.models.embedding.embedder import Embedder

    return Embedder
