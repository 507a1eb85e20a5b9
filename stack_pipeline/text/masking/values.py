"""Tells a secret's value from a placeholder, a piece of code and an ordinary word."""

import re
from functools import cache

MASK = "[secret]"

Span = tuple[int, int]

_PLACEHOLDER = re.compile(
    r"""(?x)
    \$(?: [A-Z_][A-Z0-9_]* | [a-z_]+ | \d | env:\w+ ) | \$?\{.* | \$\(.* | \#\{.* | %\(?\w+[%)]?s?
    | <.*> | <[A-Za-z_/-]+ | \[[A-Za-z _:.-]*\]? | \[secret\].*
    | [\W_]* | (?i: (?:\w{1,12}[-_]){0,2} (?:[x*•.…_-]{3,}|…) )
    | (?i: (?:your|insert|enter|some|example|dummy|fake)[-_ a-z]*(?:pass|key|token|secret)[-_ a-z]*
    | my[-_ ]?(?:pass(?:word)?|(?:api[-_]?)?key|token|secret) | [-_ a-z]+[-_ ]here
    | redacted | removed | hidden | none | null | nil | undefined | true | false | todo | n/a )
    """
)
_CODE = re.compile(
    r"""(?x)
    [&*@:]?[A-Za-z_]+ (?: (?:\.|::|->|\?\.) [A-Za-z_]+ )+ [?!]?
    | [&*]?[A-Za-z_][\w.:]* !? (?: [(\[] (?: ["'$)\]].* | [a-z_.]* (?:[,)\]].*)? ) | <[A-Z&].* )
    | &?(?i: str | string | text | bytes | bool | boolean | int | any | char | varchar | await
    | new | self | this | yes | no | optional | required | secretstr )
    """
)
_NAME = re.compile(
    r"""(?x) (?: [A-Za-z_]*_ | [a-z]+(?=[A-Z]) )?
    (?i: pass(?:w(?:or)?d|phrase)? | pwd? | secret | token | key ) (?:_[A-Za-z_]+)?"""
)
_PATH_OR_ADDRESS = re.compile(
    r"""(?x) (?:\w+:)?//.* | .*\]\(.* | www\..* | [A-Z]:\\.*
    | (?:~|\.{1,2})?/[a-z_.][\w.-]*(?:/[\w.-]*)*
    | [\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,6} | [\#@][A-Za-z][a-z_-]*
    | [\w-]{1,12}(?:\.[\w-]{1,12}){3,} | [\w.-]+@[\d.]{7,15}(?::\d+)?
    | [\w./-]+\.(?:txt|json|ya?ml|toml|env|conf|cfg|ini|pem|py|js|rs|sh|md|kdbx|com|org|net|io)
    """
)
# Names with a digit that stand where a password might: where it is kept, or how.
_TERM = re.compile(
    r"""(?ix) (?:sha|md|aes|rsa|utf|base|argon|pbkdf|wpa|oauth|ed|tls)-?\d+[a-z]{0,2}
    | 1pass(?:word)? | ~?\d+[kmg]b | [2m]fa | k8s | s3 | ec2
    | v?\d+(?:\.\d+)+ | \d+(?:st|nd|rd|th) | \d+-?(?:bit|char|digit)\w*
    """
)
_SWITCH = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])|[A-Z](?=[A-Z][a-z])")
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{3,}+|[A-Z]{3,}+(?![a-z]))")
_MARKED = re.compile(r"\d|[!@#$%^&*+=~?]|[a-z][A-Z]")

_LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "pl", "ru")
# What is said of a password, beyond the stop words and the endings below.
_PASSWORD_TALK = """
    wrong right correct incorrect invalid valid weak strong short long simple easy hard complex
    bad good fine okay blank empty absent unset reset sent set lost gone forgotten unknown broken
    stale safe unsafe secure insecure secret private public plain plaintext cleartext clear random
    unique identical different optional mandatory necessary temporary default standard legacy dead
    case sensitive lowercase uppercase numeric alphanumeric ready obvious stupid silly important
    shown hidden written given chosen stolen taken kept read bitwarden lastpass keepass vault
    wrongly trivial critical essential automatic manual local global constant static dynamic
    permanent current overkill garbage rubbish nonsense obsolete redundant irrelevant characters
    prompt field error failure enter type try sorry login log user username root sudo thanks
    falsch richtig korrekt abgelaufen ungültig gültig leer sicher unsicher geheim geändert schwach
    faux mauvais expiré invalide vide changé obligatoire requis faible oublié
    incorrecta correcta incorrecto inválida errónea obligatoria segura débil caducada vacía
    errada incorreta correta fraca obrigatória expirada sbagliata errata scaduta
    fout onjuist verlopen błędne nieprawidłowe неверный неправильный верный правильный устарел
"""
_ENDING = re.compile(r"(?:ed|ing|ly|[ai]ble|less|ful|ous|ive|tion|n't)$")


def is_placeholder(value: str) -> bool:
    """Return whether it only stands for a secret: $TOKEN, <your-key>, ***, or the mask itself."""
    return _PLACEHOLDER.fullmatch(value) is not None


def is_literal(value: str) -> bool:
    """Return whether it could be a secret, being no placeholder, code, path or address."""
    return not (
        is_placeholder(value) or _CODE.fullmatch(value) or _PATH_OR_ADDRESS.fullmatch(value)
    )


def is_variable_name(value: str) -> bool:
    """Return whether it reads as a variable that holds a secret, such as db_password."""
    return _NAME.fullmatch(value) is not None


def is_random(value: str, shortest: int = 16) -> bool:
    """Return whether it looks generated: digits and cases alternate, and words are rare."""
    value = value[:200]
    if len(value) < shortest or len(_SWITCH.findall(value)) < max(3, len(value) // 12):
        return False
    return sum(len(word) for word in _WORDS.findall(value) if len(word) > 3) < 0.7 * len(value)


def has_letters_and_digits(word: str, shortest: int) -> bool:
    """Return whether it is one word of at least `shortest` characters, with letters and digits."""
    is_word = len(word) >= shortest and " " not in word
    return is_word and any(map(str.isdigit, word)) and any(map(str.isalpha, word))


def stands_out(value: str) -> bool:
    """Return whether a digit, a symbol or an inner capital sets it apart from ordinary words."""
    return len(value) >= 4 and _MARKED.search(value) is not None and not _TERM.fullmatch(value)


def is_ordinary(word: str) -> bool:
    """Return whether it is a usual word in talk about passwords, as in "the password is wrong"."""
    word = word.lower().replace("’", "'")
    if not word[:1].isalpha() or _TERM.fullmatch(word):
        return True
    parts = word.split("-")
    return len(parts) < 3 and (parts[-1] in _ordinary() or _ENDING.search(word) is not None)


@cache
def _ordinary() -> frozenset[str]:
    from stopwordsiso import stopwords

    return frozenset(stopwords(_LANGUAGES)).union(_PASSWORD_TALK.split()) - {
        "test",
        "welcome",
        "hello",
    }
