"""Gives the stages each text's encoding: from memory, else from the store, else from the models."""

from collections.abc import Iterable, Sequence

from stack_pipeline.core.ids import digest
from stack_pipeline.core.records import Encoding, Message
from stack_pipeline.core.settings import Settings
from stack_pipeline.models.files import (
    COMMON_WORDS_FILE,
    ENCODER_FILES,
    RELEASES,
    file_hash,
)
from stack_pipeline.store.results.encodings import (
    load_encodings,
    save_encodings,
    texts_without_encoding,
)
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.parsing import parse

VERSION = 2  # Raise it when a change of code gives a text another encoding.
_UNREAD = Encoding()


class Encodings:
    """Call it with messages to get their encodings. Only `store` writes to the workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[str, Encoding] = {}

    def __call__(self, messages: Sequence[Message]) -> list[Encoding]:
        known = self._known
        try:
            return [_UNREAD if message.is_bot else known[message.content] for message in messages]
        except KeyError:
            self.of_texts([message.content for message in messages if not message.is_bot])
            return self(messages)

    def of_texts(self, texts: Sequence[str]) -> list[Encoding]:
        if missing := self.load(texts):
            self._known |= encode_texts(missing, self._workspace.settings)
        return [self._known[text] for text in texts]

    def load(self, texts: Iterable[str]) -> list[str]:
        """Read these texts' encodings from the store at once, and return those that have none."""
        if wanted := [text for text in dict.fromkeys(texts) if text not in self._known]:
            model = encoding_version(self._workspace.settings)
            with self._workspace.database.read() as connection:
                self._known |= load_encodings(connection, model, wanted)
        return [text for text in wanted if text not in self._known]

    def unstored(self, texts: Iterable[str]) -> set[str]:
        """Those of these texts that the store has no encoding of."""
        model = encoding_version(self._workspace.settings)
        with self._workspace.database.read() as connection:
            return texts_without_encoding(connection, model, texts)

    def keep_only(self, texts: Iterable[str]) -> None:
        """Free the memory of all other texts' encodings."""
        self._known = {text: self._known[text] for text in texts if text in self._known}

    def store(self, new: dict[str, Encoding]) -> None:
        """Keep these for later runs. Give it only texts of the archive, which can be forgotten."""
        self._known |= new
        with self._workspace.database.write() as connection:
            save_encodings(connection, encoding_version(self._workspace.settings), new)


def encoding_version(settings: Settings) -> str:
    """A hash of all that an encoding is made from, but for its text."""
    return digest(VERSION, *map(file_hash, ENCODER_FILES), embedding_version(settings))


def embedding_version(settings: Settings) -> object:
    """The weights that the vectors and the rarity of words come from, if the engine has any."""
    release = RELEASES[settings.embedding.model]
    return settings.uses_embeddings and (release, file_hash(COMMON_WORDS_FILE))


def encode_texts(
    texts: Sequence[str], settings: Settings, processes: int = 1
) -> dict[str, Encoding]:
    """Run the models on these texts, with this process's part of the machine's cores."""
    # Late, as planning a run needs neither numpy nor a model.
    from stack_pipeline.models.embedder import load_embedder
    from stack_pipeline.models.encoder import load_encoder
    from stack_pipeline.models.transformer import CORES

    threads = max(1, CORES // processes)
    parsed = {text: parse(text) for text in texts}
    latin = {text: own for text, own in parsed.items() if own.is_latin}
    found = dict.fromkeys(texts, _UNREAD)
    found.update(zip(latin, load_encoder().encode([*latin.values()], threads), strict=True))
    if not settings.uses_embeddings:
        return found
    vectors = load_embedder(settings.embedding).message_vectors(
        [*parsed.values()], [own.sentence_vector for own in found.values()], threads
    )
    pairs = zip(found.items(), vectors, strict=True)
    return {text: own._replace(sentence_vector=vector) for (text, own), vector in pairs}
