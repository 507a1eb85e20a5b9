"""What the summariser carries from one day of a stack to the next. Its size is bounded."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import astuple, dataclass, field

from stack_pipeline.analysis.points.lexicon import TELLING, term
from stack_pipeline.analysis.points.questions import Waiting

_WORDS_KEPT = 40
_PEOPLE_KEPT = 20
_LONGEST_KEYWORD = 30


@dataclass
class Notes:
    words: dict[str, int] = field(default_factory=dict)  # as `leading_words` gives them
    people: list[str] = field(default_factory=list)  # the most recent first
    waiting: dict[int, Waiting] = field(default_factory=dict)
    is_titled: bool = False

    def dump(self) -> str:
        waiting = [(key, *astuple(question)) for key, question in self.waiting.items()]
        fields = (self.words, self.people[:_PEOPLE_KEPT], waiting, self.is_titled)
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def load(cls, text: str) -> "Notes":
        if not text.startswith("["):  # none yet, or another engine's
            return cls()
        words, people, waiting, is_titled = json.loads(text)
        return cls(words, people, {key: Waiting(*rest) for key, *rest in waiting}, is_titled)


def leading_words(counts: Mapping[str, int], names: Collection[str]) -> dict[str, int]:
    """The weightiest stems first, each as the first word that had it, with their uses."""
    forms: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for word, count in counts.items():
        stem, weight = term(word)
        if weight and stem not in names and len(word) <= _LONGEST_KEYWORD:
            uses[forms.setdefault(stem, word)] += count
    ranked = sorted(uses, key=lambda word: -term(word).weight * uses[word])
    return {word: uses[word] for word in ranked[:_WORDS_KEPT]}


def keywords(leading: Collection[str], count: int) -> tuple[str, ...]:
    return tuple(w for w in leading if term(w).weight >= TELLING and not w[0].isdigit())[:count]
