"""Encodes messages for code that works without a workspace."""

from collections.abc import Sequence

from stack_pipeline.core.records import Encoding, Message
from stack_pipeline.core.settings import Settings
from stack_pipeline.pipeline.encodings import encode_texts


class MemoryEncodings:
    """Call it with messages to get their encodings. It keeps every one that it has made."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.known: dict[str, Encoding] = {}
        self._settings = settings or Settings()

    def __call__(self, messages: Sequence[Message]) -> list[Encoding]:
        encoded = iter(self.of_texts([one.content for one in messages if not one.is_bot]))
        return [Encoding() if message.is_bot else next(encoded) for message in messages]

    def of_texts(self, texts: Sequence[str]) -> list[Encoding]:
        if new := [text for text in texts if text not in self.known]:
            self.known |= encode_texts(new, self._settings)
        return [self.known[text] for text in texts]
