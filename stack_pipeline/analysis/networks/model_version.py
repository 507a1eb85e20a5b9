"""Names the shipped model and its vectors, so that the ledger notices a change of either."""

from functools import cache
from hashlib import blake2b
from pathlib import Path

from stack_pipeline.core.ids import digest
from stack_pipeline.core.settings.grouping import EmbeddingSettings
from stack_pipeline.models.embedding.files import RELEASES

MODEL_FILE = Path(__file__).with_name("model.safetensors")
COMMON_WORDS_FILE = Path(__file__).parents[2] / "models" / "embedding" / "common_words.json"


@cache
def model_version(settings: EmbeddingSettings) -> str:
    hashes = (blake2b(file.read_bytes()).hexdigest() for file in (MODEL_FILE, COMMON_WORDS_FILE))
    return digest(*hashes, *RELEASES[settings.model])
