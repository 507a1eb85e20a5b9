"""Where the models' files are: in the package, in a user's folder or on the hub."""

import logging
from collections.abc import Sequence
from contextlib import suppress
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


class ReaderFiles(NamedTuple):
    vocabulary: Path
    merges: Path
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
READER_RELEASE = Release("deepset/roberta-base-squad2", "adc3b06f79f797d1c575d5479d6f5efe54a9e3b4")
FILE_NAMES = ("tokenizer.json", "model.safetensors")
READER_FILE_NAMES = ("vocab.json", "merges.txt", "model.safetensors")


def model_files(settings: EmbeddingSettings) -> ModelFiles:
    """The embedding model's files: from the user's folder, else the hub's cache, else the hub."""
    release, way_out = RELEASES[settings.model], ", or use `--engine rules`"
    return ModelFiles(*_files(release, FILE_NAMES, settings.folder, "embedding.folder", way_out))


def reader_files(folder: str) -> ReaderFiles:
    """The files of the model that the reader builds on, found in the same way."""
    return ReaderFiles(*_files(READER_RELEASE, READER_FILE_NAMES, folder, "ask.reader_folder"))


def _files(
    release: Release, names: Sequence[str], folder: str, setting: str, way_out: str = ""
) -> list[Path]:
    listed = f"{', '.join(names[:-1])} and {names[-1]}"
    if not folder:
        advice = f"put its {listed} in a folder and set {setting} (`stacks config {setting} DIR`)"
        return [_from_hub(release, name, advice + way_out) for name in names]
    files = [Path(folder).expanduser() / name for name in names]
    for file in files:
        if not file.is_file():
            raise InputError(
                f"{file}: no such file; {setting} must hold {listed} of {release.repository}"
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
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    from stack_pipeline.core.transport import ProxyError

    # The hub logs each retry at length, and the error below says all that a user can act on.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # Our variable comes too late for a program that imported the hub before us.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        # The models are public, and the user's token would tell the hub who runs Stacks.
        address = hf_hub_url(release.repository, name, revision=release.revision)
        _use_our_transport(address)
        # With no network this fails at once, where the download would try for 20 seconds.
        with suppress(HfHubHTTPError):
            get_hf_file_metadata(address, token=False)
        path = hf_hub_download(release.repository, name, revision=release.revision, token=False)
        return Path(path)
    except Exception as error:  # the hub raises its own, its HTTP client's and the system's
        ours = (one for one in (error, error.__cause__) if isinstance(one, ProxyError | InputError))
        cause = next(ours, type(error).__name__)
        raise InputError(f"cannot download {release.repository} ({cause}): {advice}") from error


def _use_our_transport(address: str) -> None:
    """Give the hub a client like its own, which treats proxies as all of ours do."""
    import httpx2
    from huggingface_hub import constants, set_client_factory

    from stack_pipeline.core.proxies import proxy_for
    from stack_pipeline.core.transport import Transport

    if constants.HF_HUB_OFFLINE:  # It is the hub's own client that then sends nothing.
        return
    set_client_factory(
        lambda: httpx2.Client(transport=Transport(), follow_redirects=True, timeout=None)
    )
    if proxy_for(httpx2.URL(address)):
        constants.HF_HUB_DISABLE_XET = True  # Xet downloads with a client of its own.
