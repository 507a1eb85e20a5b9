"""Remembers the answers of a model that is cheaper to ask about many texts at once."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

from stack_pipeline.models.layers import TEXTS_AT_ONCE

Text = TypeVar("Text", bound=Hashable)
Answer = TypeVar("Answer")


class Memo(Generic[Text, Answer]):
    def __init__(self, ask: Callable[[list[Text]], Iterable[Answer]], size: int) -> None:
        self._ask, self._size = ask, size
        self._known: dict[Text, Answer] = {}

    def __call__(self, texts: Sequence[Text]) -> list[Answer]:
        known = self._known
        new = [text for text in dict.fromkeys(texts) if text not in known]
        for start in range(0, len(new), TEXTS_AT_ONCE):
            part = new[start : start + TEXTS_AT_ONCE]
            known.update(zip(part, self._ask(part), strict=True))
        if len(known) > self._size:
            self._known = {}  # and not cleared, as another thread may be reading it
        return [known[text] for text in texts]
