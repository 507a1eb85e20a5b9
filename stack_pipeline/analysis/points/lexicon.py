"""How much a word says about the subject of a chat."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

import Stemmer
import stopwordsiso

from stack_pipeline.text.words import STOP_WORDS

TELLING = 0.3  # from this weight up, two texts that share a word have something in common


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What the lists of stopwordsiso lack: the greetings of chat, and most of Ukrainian.
_UNLISTED = {
    "de": "hallo moin danke bitte hab gibt's gerne passt eigentlich halt nochmal",
    "es": "hola gracias alguien vale favor saludos tardes noches mañana",
    "fr": "salut bonsoir c'est j'ai qu'il n'est quelqu'un demain",
    "it": "ciao buongiorno qualcuno domani",
    "lv": """es tu mēs jūs viņš viņi man mums tas tās tie to tam šis šī šo kas ko kur kad kāds kādu
        kāpēc cik nav būtu varētu varbūt vēl tur šeit tagad viss visu daudz laikam vajag paldies""",
    "pt": "olá oi pessoal alguém amanhã",
    "ru": "привет всем завтра",
    "uk": """і й а або ця ці цю цього в у на зі по за не ні я мене мені нас вже ще ж же бо якщо хто
        щось хтось буде будуть треба можна може можу дуже тут там сьогодні завтра після через тільки
        зараз поки тоді тому теж всі усі всім усім привіт дякую будь ласка добре немає нема щоб""",
}
_FILLERS = word_set(
    """hi hey hello heya hiya morning afternoon evening folks guys everyone everybody anyone anybody
    someone somebody nobody thanks thank thx ty cheers please pls plz sorry lol lmao haha hahaha
    hehe hmm hm mm uh um ah ooh huh wow yep yup yea nope nah sure btw fyi imo tbh im ive ill dont
    cant doesnt didnt isnt thats whats u ur gonna wanna something anything nothing everything thing
    things stuff lovely awesome cool great nice alright anyway whatever unrelated separately
    attachment"""
)
_TIMES = word_set(
    """today tomorrow tonight yesterday week weeks weekend day days month monday tuesday wednesday
    thursday friday saturday sunday minutes hour hours last next two three four five six"""
)
_ENDINGS = (("ly", 0.15), ("n't", 0.0), ("'ll", 0.0), ("'re", 0.0), ("ed", 0.55), ("ing", 0.75))
_FOREIGN_STEM = 5
_stem = Stemmer.Stemmer("english", 0).stemWord


class Term(NamedTuple):
    stem: str
    weight: float  # from 0, a function word, to 1, a name or a term of art


@cache
def learned_weights() -> dict[str, float]:
    """Of everyday English words: what `training/titles.py` learns from people's topic names."""
    learned: dict[str, float] = json.loads(files(__package__).joinpath("model.json").read_bytes())
    return learned


@lru_cache(maxsize=200_000)
def term(word: str) -> Term:
    """Of a word in lower case."""
    stem = _stem(word) if word.isascii() else word[:_FOREIGN_STEM]
    if word in STOP_WORDS or word in _FILLERS:
        return Term(stem, 0.0)
    if word in _TIMES:
        return Term(stem, 0.2)
    return Term(stem, learned_weights().get(word) or weight_by_shape(word))


def everyday_words(said: Iterable[str]) -> frozenset[str]:
    """The function words of the language that these words are in; none if that is English.

    One list for all languages would take "van", "hat" and "vim" from an English chat.
    """
    said = set(said)
    english = len(_english_words().intersection(said))
    # One plain word may be chance, but not one in letters of its own.
    voters = [word for word in said if word in _languages()]
    voters += [word for word in voters if not word.isascii()]
    if len(voters) <= max(english, 1):
        return frozenset()
    votes = Counter(chain.from_iterable(map(_languages().__getitem__, voters)))
    language, most = max(sorted(votes.items()), key=itemgetter(1))
    return _function_words(language) if most > max(english, 1) else frozenset()


@cache
def _function_words(language: str) -> frozenset[str]:
    return frozenset(stopwordsiso.stopwords(language)) | word_set(_UNLISTED.get(language, ""))


@cache
def _english_words() -> frozenset[str]:
    """Any common word speaks for English."""
    return frozenset(filter(_tells_a_language, {*STOP_WORDS, *_FILLERS, *learned_weights()}))


@cache
def _languages() -> dict[str, list[str]]:
    """For each function word, the other languages that have it."""
    found = defaultdict(list)
    for language in stopwordsiso.langs() - {"en"}:
        for word in filter(_tells_a_language, _function_words(language)):
            found[word].append(language)
    return dict(found)


def _tells_a_language(word: str) -> bool:
    return word.isalpha() and (len(word) > 1 or not word.isascii())


def weight_by_shape(word: str) -> float:
    """For a word that was never seen."""
    if word.isdigit():
        return 0.3
    if word >= "\u0e00" and len(word) <= 2:  # a pair of characters from a script without spaces
        return 0.1 if all("\u3040" <= letter <= "\u309f" for letter in word) else 0.6
    for ending, weight in _ENDINGS:
        if word.endswith(ending):
            return weight
    return min(1.0, len(word) * (0.25 if word.isascii() else 0.15))
