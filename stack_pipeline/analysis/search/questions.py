"""What a question is about, and whether a passage speaks of it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from stack_pipeline.analysis.search.excerpts import excerpt
from stack_pipeline.analysis.search.index import searchable_text
from stack_pipeline.analysis.search.ranking import Query, Ranked
from stack_pipeline.analysis.search.terms import Word, query_words

if TYPE_CHECKING:
    from stack_pipeline.models.embedding import Embedder

# From `python -m benchmarks.ask CORPORA --fit`, which reads the tuning questions only.
WEIGHTS = {"bias": -12.7, "in_message": 6.8, "in_passage": 2.4, "in_stack": 3.2, "meaning": 10.8}
WEIGHTS_WITHOUT_MEANING = {"bias": -8.1, "in_message": 6.9, "in_passage": 3.0, "in_stack": 3.9}
_PASSAGES_READ = 6
_READ_CHARACTERS = 400

# Words that put a question, and that its answer need not have.
_ASKING = frozenset(
    """agree agreed anybody anyone anything ask asked better chat conclude concluded conclusion
    current currently decide decided deciding decision decisions discuss discussed discussion ever
    exactly final finally going happen happened happening kind know lately latest made many mention
    mentioned outcome people please recent recently recommend recommended regarding said say says
    shall somebody someone something status suggest suggested talk talked team tell think told
    whether whom whose getting gets
    що хто коли де чому як який яка яке які скільки чи ми ви про щодо на до для із за та вирішили
    что кто когда где почему как какой какая какие сколько ли мы вы по решили в у з с о і и
    wer wann wo warum wie welche der die das den ist wir haben über wurde zum zur entschieden
    beschlossen
    qué quién cuándo dónde cómo cuál por el la los las de del se es en sobre decidimos
    qui quand où pourquoi quel quelle est le les des du nous sur que décidé""".split()  # noqa: SIM905
)
_ASKING_UNSPACED = re.compile(
    "什么时候|为什么|什么|怎么样|怎么|多少|哪里|我们|[谁吗呢的了是]|ですか|ますか|いつ"
)
_DECIDING = re.compile(
    r"\b(?:decided?|decisions?|agreed?|settled?|end(?:ed)? up|вирішили|решили|entschieden"
    r"|beschlossen|decidimos|décidé)\b",
    re.I,
)
_HOW_MUCH = re.compile(
    r"\bhow (?:long|often|far|soon|come)\b|\bend(?:ed)? up\b|\bin the end\b", re.I
)


@dataclass(frozen=True)
class Passage:
    """A few consecutive messages, as evidence for an answer."""

    best: Ranked
    members: Sequence[Ranked]
    signals: Mapping[str, float]
    odds: float  # above zero, it is likelier than not to speak of what was asked


def subject_words(question: str) -> list[Word]:
    bare = _ASKING_UNSPACED.sub(" ", _HOW_MUCH.sub(" ", question))
    return [word for word in query_words(bare) if word.text not in _ASKING]


def is_about_decisions(question: str) -> bool:
    return bool(_DECIDING.search(question))


def weigh(query: Query, ranked: Sequence[Ranked], embedder: "Embedder | None") -> list[Passage]:
    """The likeliest passages, best first. Few enough are read to afford the transformer."""
    passages: dict[int, list[Ranked]] = defaultdict(list)
    stacks: dict[str, list[str]] = defaultdict(list)
    text_of = {}
    for one in ranked:
        passages[one.match.passage].append(one)
        # A question may name the speaker or the place, which the message itself does not.
        said = one.message
        text_of[said.key] = f"{said.author}\n{said.conversation_name}\n{searchable_text(said)}"
        stacks[one.stack_id].append(text_of[said.key])
    asked = embedder.encode([query.text])[0] if embedder else np.zeros(0)
    weights = WEIGHTS if asked.any() else WEIGHTS_WITHOUT_MEANING
    weighed = []
    for members in list(passages.values())[:_PASSAGES_READ]:
        best = members[0]
        signals = {
            "bias": 1.0,
            "in_message": max(query.coverage(text_of[one.message.key]) for one in members),
            "in_passage": query.coverage("\n".join(text_of[one.message.key] for one in members)),
            "in_stack": query.coverage("\n".join([best.title, *stacks[best.stack_id]])),
        }
        if embedder and asked.any():
            said_there = [
                excerpt(one.message.content, query, _READ_CHARACTERS) for one in members[:2]
            ]
            cosines = embedder.encode(said_there) @ asked
            best, signals["meaning"] = members[int(cosines.argmax())], float(cosines.max())
        odds = sum(weight * signals[name] for name, weight in weights.items())
        weighed.append(Passage(best, members, signals, odds))
    return sorted(weighed, key=lambda passage: -passage.odds)
