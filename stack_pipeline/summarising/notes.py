"""What the summariser carries from one day of a stack to the next. Its size is bounded."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field

from stack_pipeline.summarising.lexicon import TELLING, term
from stack_pipeline.summarising.questions import Waiting
from stack_pipeline.summarising.sentences import Sentence

_STEMS_KEPT = 40
_PEOPLE_KEPT = 20


@dataclass
class Vocabulary:
    """How many sentences use each stem, and the word that it first came as."""

    uses: Counter[str] = field(default_factory=Counter)
    forms: dict[str, str] = field(default_factory=dict)

    def add(self, sentences: Iterable[Sentence]) -> None:
        for sentence in sentences:
            self.uses.update(sentence.terms.keys())
            if len(self.forms) < len(self.uses):
                for word in sentence.words:
                    if (stem := term(word).stem) in sentence.terms:
                        self.forms.setdefault(stem, word)

    def top(self, count: int) -> list[str]:
        scores = {stem: term(word).weight * self.uses[stem] for stem, word in self.forms.items()}
        return sorted(scores, key=scores.__getitem__, reverse=True)[:count]

    def keywords(self, count: int) -> tuple[str, ...]:
        found = (self.forms[stem] for stem in self.top(3 * count))
        telling = (w for w in found if term(w).weight >= TELLING and not w[0].isdigit())
        return tuple(word for word in telling if len(word) <= 30)[:count]


@dataclass
class Notes:
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    people: list[str] = field(default_factory=list)  # the most recent first
    waiting: dict[int, Waiting] = field(default_factory=dict)
    is_titled: bool = False

    def dump(self) -> str:
        known = self.vocabulary
        kept = {known.forms[stem]: known.uses[stem] for stem in known.top(_STEMS_KEPT)}
        waiting = [(key, *astuple(question)) for key, question in self.waiting.items()]
        fields = (kept, self.people[:_PEOPLE_KEPT], waiting, self.is_titled)
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def load(cls, text: str) -> "Notes":
        if not text.startswith("["):  # none yet, or another engine's
            return cls()
        kept, people, waiting, is_titled = json.loads(text)
        uses = Counter({term(word).stem: count for word, count in kept.items()})
        vocabulary = Vocabulary(uses, {term(word).stem: word for word in kept})
        return cls(vocabulary, people, {key: Waiting(*rest) for key, *rest in waiting}, is_titled)
