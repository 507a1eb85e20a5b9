"""What the summariser carries from one day of a stack to the next. Its size is bounded."""

import json
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field

from stack_pipeline.analysis.points.inputs import History
from stack_pipeline.analysis.points.lexicon import TELLING, everyday_words, term

_WORDS_KEPT = 40
_LONGEST_KEYWORD = 30


@dataclass
class Notes:
    words: dict[str, int] = field(default_factory=dict)  # as `leading_words` gives them
    history: History = field(default_factory=History)
    opening: bytes = b""  # the encoder's vectors of the first message and of the last
    last: bytes = b""
    asked: list[int] = field(default_factory=list)  # the latest questions, answered or not
    subject: dict[str, float] = field(default_factory=dict)  # as `carried` gives it
    is_titled: bool = False  # by the source, for good

    def dump(self) -> str:
        vectors = {name: b64encode(getattr(self, name)).decode() for name in ("opening", "last")}
        fields = vars(self) | vectors | {"history": asdict(self.history)}
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def load(cls, text: str) -> "Notes":
        if not text.startswith('{"words"'):  # none yet, or another writer's
            return cls()
        fields = json.loads(text)
        vectors = {name: b64decode(fields[name]) for name in ("opening", "last")}
        return cls(**fields | vectors | {"history": History(**fields["history"])})


def leading_words(counts: Mapping[str, int], names: Collection[str]) -> dict[str, int]:
    """The weightiest stems first, each as the first word that had it, with their uses."""
    forms: dict[str, str] = {}
    uses: Counter[str] = Counter()
    everyday = everyday_words(counts)
    for word, count in counts.items():
        stem, weight = term(word)
        if weight and word not in everyday and stem not in names and len(word) <= _LONGEST_KEYWORD:
            uses[forms.setdefault(stem, word)] += count
    ranked = sorted(uses, key=lambda word: -term(word).weight * uses[word])
    return {word: uses[word] for word in ranked[:_WORDS_KEPT]}


def keywords(leading: Collection[str], count: int) -> tuple[str, ...]:
    return tuple(w for w in leading if term(w).weight >= TELLING and not w[0].isdigit())[:count]
