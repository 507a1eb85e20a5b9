"""Finds the password that belongs to a name. Unlike a key, it may be any word."""

import re
import string

from stack_pipeline.text.masking import values
from stack_pipeline.text.masking.phrases import (
    ASSIGNED,
    SET_TO,
    SPACE,
    STATED,
    Value,
    value_after,
    value_at,
)
from stack_pipeline.text.masking.values import Span

_IN_A_VARIABLE = string.ascii_letters + string.digits + "_.-"
_OWNERS = ("db", "root", "admin", "user", "wifi", "store", "key", "require")
_SET_BEFORE = re.compile(
    r"""(?ix) \b(?: chang|set|reset|updat|rotat|switch|cambi|mud|alter|ändere|habe|помен|смени )
    [^\n.?!]{0,40}$"""
)
_BEFORE_NAME = re.compile(
    r"""(?ix) (?<!\S)\S{4,80}+ (?=\ (?:is|as|for)\ (?:the|your|my|our|a)\ (?:\w+\ ){0,2}$)"""
)
_USER_BEFORE = re.compile(r"(?i)\b(?:user(?:name)?|login|ssid):? \S+(?: and| with| /)? $|wi-?fi $")
_PAIR = re.compile(r"""[`"']?[\w.@+-]{1,60}+[`"']?(?:(?P<slash>\ /\ )|[/:](?!/))""")
_USER_AND = re.compile(r"""\ (?:with|as)\ \S{1,60}+\ (?:and|/)\ """)
_REST_OF_FIELD = re.compile(r"(?m)\S{1,40}+(?:\ \S{1,40}+){1,3}(?=[ \t]*$)")
_NEARBY = re.compile(
    r"""(?<![^\s`"'*(])(?=[^\s`"']{0,30}\d)[\w!@#$%^&+?-]{8,64}+(?![^\s`"'*),.])"""
)
_CLAUSE_END = re.compile(
    r"(?m)[.,;!)]*[ \t]*(?:$|[(:;\U0001f300-\U0001faff])|[.,;!)。，]|\ (?:btw|[-–—])\s?"
)
# These have the shape of code or of an address, but a sentence seldom says that a password is one.
_DOTTED = re.compile(r"[A-Z][A-Za-z0-9]{1,30}(?:\.[A-Z][A-Za-z0-9]{1,30}|@[\w.]{1,30})")
_PHRASE = re.compile(r"(?m)(?:[a-z]{3,20}\ ){2,11}[a-z]{3,20}(?=\.?[ \t]*$)")


def find_named(text: str, start: int, end: int, is_sure: bool) -> Span | None:
    """Return the span of the password that the name `text[start:end]` introduces, if any.

    `is_sure` says that the name can only mean a password.
    """
    name = text[start:end]
    before = text[max(0, start - 100) : start]
    prefix = before[len(before.rstrip(_IN_A_VARIABLE)) :]
    is_inside_a_word = len(name) < 6 and name.isascii() and name.islower() and prefix[-1:].isalpha()
    if is_inside_a_word and prefix.lower() not in _OWNERS:
        return None  # bypass, spin
    is_flag = prefix.startswith("--")
    is_variable = "_" in prefix or (len(prefix) > 1 and (prefix + name).isupper())
    if (is_variable or is_flag) and name.lower() in ("pass", "secret"):
        is_sure = len(prefix) > 2 if is_flag else name.isupper()

    if is_sure and (link := ASSIGNED.match(text, end)):
        value = value_at(text, link.end())
        is_code = "=" in link[0] or is_variable or link[0].startswith(("'", '"', "\\"))
        if value and is_code and not value.on_next_line:
            if name.isupper() and value.text == "secret":
                return value.span
            return value.span if _is_assigned(value, is_spaced=link[0][-1] in " \t") else None
    if is_flag:
        value = value_after(SPACE, text, end)
        is_given = is_sure and value and not (value.text.startswith("-") or value.on_next_line)
        return value.span if value and is_given and _is_assigned(value, is_spaced=True) else None

    links = [ASSIGNED, STATED, SET_TO] if _SET_BEFORE.search(before) else [ASSIGNED, STATED]
    for pattern in links:
        value = value_after(pattern, text, end)
        if value and is_sure and pattern is ASSIGNED and before[-1:] in ("", "\n"):
            field = _REST_OF_FIELD.match(text, value.span[0])  # a line of a form
            if field and not value.is_quoted and _is_unusual_word(value.text):
                return field.span()
        if value and (span := _find_in_sentence(text, value, is_sure, name.lower())):
            return span
    if is_sure or _USER_BEFORE.search(before):  # and not "pass int32_t"
        return _find_nearby(text, start, end, before)
    return None


def find_after_account(text: str, end: int) -> Span | None:
    """Return the span of the password in "login: ann / hunter2", where "login" ends at `end`."""
    if (value := value_after(_USER_AND, text, end)) and _looks_like_password(value.text):
        return value.span
    link = STATED.match(text, end)
    pair = link and _PAIR.match(text, link.end() + (text[link.end() : link.end() + 1] == " "))
    if pair and (value := value_at(text, pair.end())) and not value.on_next_line:
        return _find_in_sentence(text, value, is_sure=bool(pair["slash"]), name="")
    return None


def _find_nearby(text: str, start: int, end: int, before: str) -> Span | None:
    """Find a password that no "is" or "=" points at, which must then look like one."""
    if value := value_after(SPACE, text, end):
        is_sql = value.is_quoted and text[start:end].isupper()
        if _looks_like_password(value.text) or (is_sql and _is_assigned(value, is_spaced=False)):
            return value.span
        if before.endswith("with the ") and (
            span := _find_in_sentence(text, value, is_sure=True, name="")
        ):
            return span
    if word := _BEFORE_NAME.search(before):
        value = value_at(text, start - len(before) + word.start())
        if value and _looks_like_password(value.text):
            return value.span
    for word in _NEARBY.finditer(text[end : end + 120]):
        value = value_at(text, end + word.start())
        if value and _looks_like_password(value.text) and _has_mixed_case_or_symbol(value.text):
            return value.span
    return None


def _is_assigned(value: Value, is_spaced: bool) -> bool:
    """Return whether an assigned value is a password, and not a placeholder or more code."""
    if value.is_quoted:
        return not (values.is_placeholder(value.text) or values.is_variable_name(value.text))
    if (
        not values.is_literal(value.text)
        or values.is_variable_name(value.text)
        or len(value.text) < 3
    ):
        return False
    return not is_spaced or values.stands_out(value.text) or not values.is_ordinary(value.text)


def _find_in_sentence(text: str, value: Value, is_sure: bool, name: str) -> Span | None:
    """Return the value's span, unless it reads as the sentence going on."""
    word = value.text
    if is_sure and _DOTTED.fullmatch(word) and not re.search("(?i)pass|secret|env", word):
        return value.span
    if not values.is_literal(word) or word.endswith(":"):
        return None
    if not is_sure:
        is_code = name.endswith(("pin", "code")) and re.fullmatch(r"\d{4,10}#?", word)
        return value.span if is_code or _looks_like_password(word) else None
    if value.is_quoted:
        is_state = word.isalpha() and not values.stands_out(word) and values.is_ordinary(word)
        return None if is_state else value.span
    if values.stands_out(word):
        return value.span
    if phrase := _PHRASE.match(text, value.span[0]):
        words = phrase[0].split()
        if not value.on_next_line and 3 * sum(map(values.is_ordinary, words)) < len(words):
            return phrase.span()
    if not _is_unusual_word(word):
        return None
    return value.span if word.count("-") > 1 or _CLAUSE_END.match(text, value.span[1]) else None


def _is_unusual_word(word: str) -> bool:
    """Return whether it is only letters, and yet no word that a sentence would go on with."""
    is_word = len(word) >= 4 and word.replace("-", "").replace("_", "").isalpha()
    return is_word and not values.is_ordinary(word)


def _looks_like_password(word: str) -> bool:
    """Return whether it reads as a password even with no "is" or "=" before it."""
    return (
        values.has_letters_and_digits(word, 6)
        and values.stands_out(word)
        and values.is_literal(word)
    )


def _has_mixed_case_or_symbol(word: str) -> bool:
    return word not in (word.lower(), word.upper()) or re.search(r"[!@#$%^&]", word) is not None
