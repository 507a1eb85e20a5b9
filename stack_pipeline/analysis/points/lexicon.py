"""How much a word says about the subject of a chat."""

import json
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple, TypedDict

import Stemmer

from stack_pipeline.core.text import STOP_WORDS

TELLING = 0.3  # from this weight up, two texts that share a word have something in common


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Function words and greetings of Spanish, Portuguese, French, Italian, German, Dutch, Polish,
# Ukrainian and Russian. A word that English uses too goes by its English weight.
_FOREIGN = word_set(
    """el la los las un una unos del al y que qué en es está están para por con sin se su sus lo le
    pero como cómo más muy ya hay este esta esto eso nos mi hola gracias todos alguien sí cuando
    um uma da das dos na nas em não com mas foi são você olá obrigado pessoal ao é
    les une des du et est sont pour avec dans sur pas ne je tu il elle nous vous ils ce cette qui
    au aux ou où mais très oui bonjour salut merci tous depuis c'est j'ai à ça
    gli di che è non per sono della nel anche ciao grazie tutti
    der die den dem ein eine einen einem einer und oder aber ist sind wird werden hat haben habe
    ich wir ihr sie mit für von zu zum zur im auf aus bei nach seit nicht auch noch schon dass wie
    wenn kann sich uns mal hallo danke zusammen jemand ja nein heute morgen
    het een van voor niet ik wij zijn maar ook dat op te w z się nie jest że czy ale tak cześć
    і й та а але або що як це цей ця в у на з із зі до від для про по за не ні так я ти ми ви він
    вона вони є був була було буде вже ще ж же чи бо коли якщо хто щось хтось нас нам мене мені
    привіт дякую всім усім треба можна дуже тут там сьогодні завтра після
    и но или что как это этот с со к от о из нет да ты мы вы он она они есть был была будет уже
    еще ещё ли если когда кто привет спасибо всем надо можно очень сегодня после"""
)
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


class Model(TypedDict):
    """What `training/titles.py` learns from the names that people gave their topics."""

    features: list[float]
    words: dict[str, float]


@cache
def model() -> Model:
    learned: Model = json.loads(files(__package__).joinpath("model.json").read_bytes())
    return learned


@lru_cache(maxsize=200_000)
def term(word: str) -> Term:
    """Of a word in lower case."""
    stem = _stem(word) if word.isascii() else word[:_FOREIGN_STEM]
    if word in STOP_WORDS or word in _FILLERS:
        return Term(stem, 0.0)
    if word in _TIMES:
        return Term(stem, 0.2)
    if word in model()["words"]:
        return Term(stem, model()["words"][word])
    return Term(stem, 0.0 if word in _FOREIGN else weight_by_shape(word))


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
