"""What the summariser carries from one day of a stack to the next. Its size is bounded."""

import json
from base64 import b64decode, b64encode
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from stack_pipeline.analysis.points.features import History
from stack_pipeline.text.language import foreign_stop_words
from stack_pipeline.text.lexicon import CONTENT_WORD_WEIGHT, term_of

_WORDS_KEPT = 40
_LONGEST_KEYWORD = 30


@dataclass
class Notes:
    words: dict[str, int] = field(default_factory=dict)  # as `leading_words` gives them
    history: History = field(default_factory=History)
    opening: bytes = b""  # the encoder's vectors of the first message and of the last
    last: bytes = b""
    asked: list[int] = field(default_factory=list)  # the latest questions, answered or not
    subject: dict[str, float] = field(default_factory=dict)  # as `leading_stems` gives it
    is_titled: bool = False  # by the source or a language model, for good

    def dump(self) -> str:
        vectors = {name: b64encode(getattr(self, name)).decode() for name in ("opening", "last")}
        fields = (
            vars(self)
            | vectors
            | {"history": {name: getattr(self.history, name) for name in History.__slots__}}
        )
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def load(cls, text: str) -> "Notes":
        if not text.startswith('{"words"'):  # none yet, or another writer's
            return cls()
        fields = json.loads(text)
        vectors = {name: b64decode(fields[name]) for name in ("opening", "last")}
        return cls(**fields | vectors | {"history": History(**fields["history"])})


def leading_words(
    counts: Mapping[str, int], names: Collection[str], language: str
) -> dict[str, int]:
    """The words that weigh most in all their uses, with their counts, but for these `names`.

    Words of one stem are counted under the first of them.
    """
    forms: dict[str, tuple[str, float]] = {}
    uses: dict[str, int] = {}
    stop_words = foreign_stop_words(language)
    for (word, stem, weight), count in zip(map(term_of, counts), counts.values(), strict=True):
        if (
            weight
            and word not in stop_words
            and stem not in names
            and len(word) <= _LONGEST_KEYWORD
        ):
            forms.setdefault(stem, (word, weight))
            uses[stem] = uses.get(stem, 0) + count
    ranked = sorted(uses, key=lambda stem: -forms[stem][1] * uses[stem])
    return {forms[stem][0]: uses[stem] for stem in ranked[:_WORDS_KEPT]}


def keywords(leading: Collection[str], count: int) -> tuple[str, ...]:
    """The first so many of the leading words that are content words."""
    return tuple(
        w for w in leading if term_of(w).weight >= CONTENT_WORD_WEIGHT and not w[0].isdigit()
    )[:count]
