"""Parses what follows a secret's name: the words that link it to a value, and that value."""

import re
from typing import NamedTuple

from stack_pipeline.text.masking import values
from stack_pipeline.text.masking.values import Span

ASSIGNED = re.compile(
    r"""(?x) (?:_?(?:\d|BASE|base|PROD|DEV))? (?:\\?["'`]\]?|\*{1,2})?
    (?: [ \t]{0,40} (?::=|=>|[=:：]) \*{0,2}(?=\s) | [ \t]{0,40}[=:：](?![=:])
    | (?<=["']),(?=\ ?["']) ) [ \t]{0,40}"""
)
_IS = r"""(?: is|was|are|will\ be|should\ be|would\ be|remains|ist|lautet|war|est|c['’]est|sera
    |es|era|é|è|jest|är|это|будет|теперь|है|هي )"""
_FOR = r"""(?: for|to|of|on|in|at|i|we|you|that|für|vom|zum|de|du|des|pour|del|para|d[oa]|di|per
    |voor|от|для|к|на )"""
_NOW = r"""(?: now|still|just|actually|simply|currently|always|usually|probably|literally|jetzt
    |ahora|agora|maintenant )"""
_SET = r"(?:changed?|set|reset|updated?|rotated?|switched)"
_WHICH = rf"(?:\ {_FOR}\b(?:[^\n.?!,;:=]|\.(?=\w)){{1,70}}?|\ \([^\n()]{{1,40}}\))?"
STATED = re.compile(
    rf"""(?ix) [*_`]{{0,2}} {_WHICH} (?:\ {_NOW})?
    (?: (?: \ {_IS}|['’]s | (?:\ (?:is|was|has\ been|got))?(?:\ now)?\ {_SET}\ to
          | [?,.]\ (?:it['’]?s|it\ is) ) (?:\ {_NOW})? (?:\ ?[:：]|,|\.{{3}}|(?=\s))
      | \ ?(?:[:：]|=>?|-?->|→) | \ [-–—](?=\ ) | \ ?(?:是|为|為|改成|改为|は|는|은)[:：]? )"""
)
SET_TO = re.compile(rf"(?ix) {_WHICH} (?:\ back)?\ (?:to|auf|en|a|por|para|на)(?:\ ?:|(?=\s))")
SPACE = re.compile(r"[ \t]+")

_VALUE = re.compile(
    r"""(?x) (?P<gap>[ \t]{0,40}+ (?>(?:\r?\n[ \t>]{0,40}+){0,3}))
    (?: ```(?:[a-z]{0,10}\r?\n)?\s{0,9}(?P<block>[^\n`]{1,300}?)\s{0,9}```
    | (?:\*\*?)?`(?P<code>[^`\n]{1,300}+)` | \\"(?P<escaped>[^"\\\n]{1,300}+)\\"
    | "(?P<double>(?>(?:[^"\\\n]|\\.){1,300}))" | '(?P<single>[^'\n]{1,300}+)'(?!\w)
    | [“„«‘「]\ ?(?P<curly>[^”“»’」\n]{1,300}?)\ ?[”“»’」]
    | (?P<mark>\*\*|\|\||\*|__?)(?P<bold>[^\s*][^\n]{0,100}?)(?P=mark)(?![\w*])
    | ["'`]?(?P<word>[^\s`"，。、！？\u3040-\u9fff\uac00-\ud7af]{1,300}+) )"""
)
_SETTING = re.compile(r"[A-Za-z_.-]+(?::$|=[^=])")
_TAIL = re.compile(r"""[^\s`"']*""")
_NEXT_FIELD = re.compile(r"&(?:amp;)?[\w.-]+=|;[\w ]+(?:=|$)|,['\w]+[=:]|\\n|</")


class Value(NamedTuple):
    text: str
    span: Span
    is_quoted: bool
    on_next_line: bool


def value_after(link: re.Pattern[str], text: str, end: int) -> Value | None:
    match = link.match(text, end)
    return value_at(text, match.end()) if match else None


def value_at(text: str, position: int) -> Value | None:
    """Return the quoted text or the word at this position, without the punctuation around it."""
    match = _VALUE.match(text, position)
    if not match or not match.lastgroup:
        return None
    word, (start, end) = match[match.lastgroup], match.span(match.lastgroup)
    is_quoted = match.lastgroup != "word"
    if "\n" in match["gap"] and not is_quoted and _SETTING.match(word):
        return None
    if not is_quoted:
        if field := _NEXT_FIELD.search(word):
            word = word[: field.start()]
        word = word.rstrip(".,;'") or word
        for opening, closing in ("()", "[]", "{}"):
            if word.endswith(closing) and opening not in word:
                word = word.rstrip(closing + ".,;'")
        bare = word.rstrip("!?")
        if bare != word and values.is_ordinary(bare) and not values.stands_out(bare):
            word = bare  # "it is wrong!", and not "it is hunter2!"
        end = start + len(word)
        if len(word) > 290 and values.is_random(word) and values.is_literal(word):
            tail = _TAIL.match(text, end)
            end = tail.end() if tail else end
    return Value(word, (start, end), is_quoted, "\n" in match["gap"]) if word else None
