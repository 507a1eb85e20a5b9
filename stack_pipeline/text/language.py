"""Tells which language some words are in, from their function words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from operator import itemgetter

import stopwordsiso

from stack_pipeline.text.lexicon import common_english_words
from stack_pipeline.text.words import word_set

ENGLISH = "en"
UNKNOWN = ""
WORDS_TO_JUDGE = 5  # Fewer say little of their language.
_ENGLISH_SHARE = 0.2  # of the distinct words, which even a terse English message reaches
_OTHER_SCRIPT = re.compile(r"[^\x00-\u024f\u1e00-\u1eff]")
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


def detect_language(words: Iterable[str]) -> str:
    """The ISO 639-1 code of the language of these lower-case words, or `UNKNOWN`."""
    distinct = set(words)
    english = len(distinct & _english_words())
    foreign = list(distinct & _foreign_words())
    # One plain word may be chance, but not one in letters of its own.
    foreign += [word for word in foreign if not word.isascii()]
    if len(foreign) > max(english, 1):
        votes = Counter(chain.from_iterable(map(_languages_by_word().__getitem__, foreign)))
        language, most = max(sorted(votes.items()), key=itemgetter(1))
        if most > max(english, 1):
            return language
    is_english = english and english >= _ENGLISH_SHARE * sum(map(str.isalpha, distinct))
    return ENGLISH if is_english else UNKNOWN


@cache
def foreign_stop_words(language: str) -> frozenset[str]:
    """A language's function words. English has none here, as the lexicon already weighs them.

    One list for all languages would take "van", "hat" and "vim" from an English chat.
    """
    if language in (ENGLISH, UNKNOWN):
        return frozenset()
    return frozenset(stopwordsiso.stopwords(language)) | word_set(_UNLISTED.get(language, ""))


def is_latin(word: str) -> bool:
    return word.isascii() or not _OTHER_SCRIPT.search(word)


def mostly_latin(words: Sequence[str]) -> bool:
    """Whether at least half of the words are in the Latin script."""
    return "".join(words).isascii() or 2 * sum(map(is_latin, words)) >= len(words)


@cache
def _english_words() -> frozenset[str]:
    return frozenset(filter(_is_distinctive, common_english_words()))


@cache
def _foreign_words() -> frozenset[str]:
    return frozenset(_languages_by_word())


@cache
def _languages_by_word() -> dict[str, list[str]]:
    """For each function word, the languages other than English that have it."""
    found = defaultdict(list)
    for language in stopwordsiso.langs():
        for word in filter(_is_distinctive, foreign_stop_words(language)):
            found[word].append(language)
    return dict(found)


def _is_distinctive(word: str) -> bool:
    return word.replace("'", "").isalpha() and (len(word) > 1 or not word.isascii())
