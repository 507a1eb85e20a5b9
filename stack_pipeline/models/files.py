"""Where the models' files are: in the package, in a user's folder or on the hub."""

import logging
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.settings.analysis import EmbeddingSettings


class Release(NamedTuple):
    repository: str
    revision: str


class ModelFiles(NamedTuple):
    tokenizer: Path
    weights: Path


class EncoderFiles(NamedTuple):
    tokenizer: Path
    tokens: Path  # MiniLM's token table, which training leaves as it is
    weights: Path
    headlines: Path  # the head for titles

    @classmethod
    def under(cls, folder: Path) -> "EncoderFiles":
        names = (
            "tokenizer.json",
            "tokens.safetensors",
            "encoder.safetensors",
            "headlines.safetensors",
        )
        return cls(*(folder / name for name in names))


WEIGHTS_FOLDER = Path(__file__).with_name("weights")
ENCODER_FILES = EncoderFiles.under(WEIGHTS_FOLDER)
COMMON_WORDS_FILE = WEIGHTS_FOLDER / "common_words.json"
GROUPING_FILE = WEIGHTS_FOLDER / "grouping.safetensors"
READER_FILE = WEIGHTS_FOLDER / "reader.safetensors"
RELEASES = {
    "english": Release(
        "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    ),
    "multilingual": Release(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    ),
}
READER_RELEASE = Release("deepset/tinyroberta-squad2", "12b287c9df677e28b07f0a023850dba68c997dbf")
FILE_NAMES = ("tokenizer.json", "model.safetensors")


def model_files(settings: EmbeddingSettings) -> ModelFiles:
    """The embedding model's files: from the user's folder, else the hub's cache, else the hub."""
    way_out = ", or use `--engine rules`"
    return _files(RELEASES[settings.model], settings.folder, "embedding.folder", way_out)


def reader_files(folder: str) -> ModelFiles:
    """The files of the model that the reader builds on, found in the same way."""
    return _files(READER_RELEASE, folder, "ask.reader_folder")


def _files(release: Release, folder: str, setting: str, way_out: str = "") -> ModelFiles:
    names = " and ".join(FILE_NAMES)
    if not folder:
        advice = f"put its {names} in a folder and set {setting} (`stacks config {setting} DIR`)"
        return ModelFiles(*(_from_hub(release, name, advice + way_out) for name in FILE_NAMES))
    files = ModelFiles(*(Path(folder).expanduser() / name for name in FILE_NAMES))
    for file in files:
        if not file.is_file():
            raise InputError(
                f"{file}: no such file; {setting} must hold {names} of {release.repository}"
            )
    return files


@cache
def file_hash(path: Path) -> str:
    """The SHA-256 of a shipped file, which is read once in each process."""
    return sha256(path.read_bytes()).hexdigest()


def _in_hub_cache(release: Release, name: str) -> Path:
    from huggingface_hub import constants

    # The cache's layout is documented. The hub's own lookup takes a third of a second to import.
    folder = "--".join(["models", *release.repository.split("/")])
    return Path(constants.HF_HUB_CACHE, folder, "snapshots", release.revision, name)


def _from_hub(release: Release, name: str, advice: str) -> Path:
    if (cached := _in_hub_cache(release, name)).is_file():
        return cached
    from huggingface_hub import constants, hf_hub_download

    # The hub logs each retry at length, and the error below says all that a user can act on.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # Our variable comes too late for a program that imported the hub before us.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        # The models are public, and the user's token would tell the hub who runs Stacks.
        path = hf_hub_download(release.repository, name, revision=release.revision, token=False)
        return Path(path)
    except Exception as error:  # the hub raises its own, its HTTP client's and the system's
        raise InputError(
            f"cannot download {release.repository} ({type(error).__name__}): {advice}"
        ) from error
