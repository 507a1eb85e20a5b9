"""A title: of the headlines that the encoder found in some messages, the one that fits best."""

import re
from collections.abc import Mapping, Sequence

from stack_pipeline.analysis.points.people import Utterance
from stack_pipeline.core.records import Encoding
from stack_pipeline.models.headlines import as_title
from stack_pipeline.text.cleaning import STRUCK, shorten
from stack_pipeline.text.dates import first_date_at
from stack_pipeline.text.lexicon import learned_weights, term_of
from stack_pipeline.text.parsing import BREAK, content_stems
from stack_pipeline.text.words import words

_USUAL_WORDS = 8  # more than people's titles have, as a quoted phrase needs more to be clear
_LATER_MESSAGE = 0.7  # a reply mostly names a detail, not the subject
_CHANCE_POWER, _FIT_OF_ANY = 0.46, 0.01  # tuned on model-labelled verdicts on dev
_UNFIT = 5  # divides the score of a phrase that is cut short, or has a date that may have moved
_CLAUSE_CHANCE = 0.002  # that a clause is a headline, where the encoder found none
_MESSAGES_TRIED, _SENTENCES_TRIED, _CHARACTERS_READ = 200, 4, 1000
_BEFORE_A_DATE = re.compile(
    r"(?: (?:on|from|by|for|until|to|at|of|the|is|are|will|be|now|takes? place|held|planned"
    r"|scheduled|moved|due|set))*[ :,]*$",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    rf"(?:[,;:!?]|(?<!\d)\.)[.!?]*(?:\s|$)|\s[-–—]+\s|\s\(|\)(?:\s|$)|\.\.+|[{BREAK}—…，。！？、：；¿¡؟،]"
    r"|[\u2600-\u27bf\U0001f000-\U0001faff]\ufe0f?|(?<!\w):[\w+-]+:"
)


def choose_title(
    utterances: Sequence[Utterance],
    encodings: Mapping[int, Encoding],
    chances: Mapping[str, float],
    limit: int,
) -> str:
    """Return the best phrase, of at most `limit` characters. It is empty if none has a subject.

    `encodings` are those of the English messages, by key. Any other gives its clauses. `chances`
    has each stem's chance of being in a title that a person would give.
    """
    with_terms = [one for one in utterances if any(sentence.terms for sentence in one.sentences)]
    best, title = 0.0, ""
    for at, one in enumerate(with_terms[:_MESSAGES_TRIED]):
        for found, chance in _phrases(one, encodings.get(one.message.key, Encoding())):
            phrase = found and _without_last_date(found, one.message.content)
            shown = shorten(phrase, limit)
            if not (own_fit := fit(shown, chances)):
                continue
            score = (own_fit + _FIT_OF_ANY) * chance**_CHANCE_POWER * (_LATER_MESSAGE if at else 1)
            score /= 1 if shown == phrase and not any(first_date_at(phrase)) else _UNFIT
            if score > best:
                best, title = score, shown
    return _capitalised(title)


def fit(title: str, chances: Mapping[str, float]) -> float:
    """The share of its words that it can be expected to have in common with a person's title."""
    own = words(title)
    stems = dict.fromkeys(term_of(word).stem for word in own)
    return sum(chances.get(stem, 0) for stem in stems) / (len(own) + _USUAL_WORDS)


def _phrases(utterance: Utterance, encoding: Encoding) -> list[tuple[str, float]]:
    """Return each phrase that could head a message, with the chance of that."""
    content = utterance.message.content[:_CHARACTERS_READ]
    struck = content_stems(" ".join(found[0] for found in STRUCK.finditer(content)))
    headlines = zip(encoding.headlines.splitlines(), encoding.headline_scores, strict=True)
    return [
        (_without_address(phrase, utterance), level / 255)
        for phrase, level in headlines
        if not struck or struck.isdisjoint(content_stems(phrase))
    ] or [
        (as_title(clause), _CLAUSE_CHANCE * (1 if sentence.is_prose else 0.3))
        for sentence in [one for one in utterance.sentences if one.terms][:_SENTENCES_TRIED]
        for clause in _CLAUSE_END.split(STRUCK.sub("", sentence.bare))
    ]


def _without_last_date(phrase: str, content: str) -> str:
    """Take off a date that ends the phrase, or that it ends within, if a subject remains."""
    following = content[:_CHARACTERS_READ].partition(phrase)[2].split(maxsplit=1)[:1]
    start, end = first_date_at(" ".join([phrase, *following]))
    if not start < len(phrase) <= end:
        return phrase
    rest = _BEFORE_A_DATE.sub("", phrase[:start], count=1)
    return rest if len(rest.split()) > 1 else phrase


def _without_address(phrase: str, utterance: Utterance) -> str:
    """Take off the name of the person whom the message speaks to."""
    first, _, rest = phrase.partition(" ")
    named = (one.name.partition(" ")[0] for own in utterance.sentences for one in own.mentions)
    return rest if first.rstrip(":,") in named else phrase


def _capitalised(title: str) -> str:
    """Give it a capital, unless it begins with the name of a program or a file."""
    first = title.partition(" ")[0]
    is_word = first.partition("-")[0] in learned_weights() or first.replace("'", "").isalpha()
    return title[:1].upper() + title[1:] if first.islower() and is_word else title
