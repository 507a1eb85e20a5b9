"""Finds secrets by their position in addresses, headers and command lines."""

import re
from collections.abc import Iterator

from stack_pipeline.text.masking.values import (
    Span,
    is_literal,
    is_placeholder,
    is_random,
    is_variable_name,
)

_ARGUMENT = r"""(?: "([^"\n]{1,200})" | '([^'\n]{1,200})' | ([^\s"'`-][^\s"'`]{0,199}+) )"""
_SAME_COMMAND = r"(?:[^\n|;]|(?<=\\)\n){0,300}?\s"
_WEBHOOK = r"""(?: hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers)
    | discord(?:app)?\.com/api(?:/v\d+)?/webhooks | hooks\.zapier\.com/hooks/catch
    | (?:webhook|outlook)\.office(?:365)?\.com/webhook(?:b2)? ) / ([A-Za-z0-9_/@%=-]{12,}+)"""

# A pattern is tried only on text that holds its key. The last group that matched is the value.
_ANYWHERE = {
    # People paste passwords unescaped, so it runs to the last @. A port is no password.
    "://": r"""://[^\s:/\[]{0,100}+: (?!\d{1,5}[/?\#),])
        ((?:(?!://)[^\s"`]){1,200}) @(?=[\w\[<${/])""",
    "hook": _WEBHOOK,
    "@tcp(": r"""(?<![\w.-])[\w.-]{1,64}+:(?!//)([^\s"`]{1,200}?)@tcp\(""",
    "oracle:": r"""(?i)\boracle:\w{1,8}:[\w$\#]{1,64}+/([^\s"`]{1,200}?)@""",
    "identified": r"""(?i)\bidentified\ (?:with\ \w+\ )?by\ ["']([^"'\n]{1,200})["']""",
    "<pass": r"(?i)<pass(?:word|phrase)>([^<\n]{1,200})</",
}
_WITH_FLAGS = {
    "curl": rf"""\bcurl{_SAME_COMMAND}(?:-[a-zA-Z]{{0,3}}u|--(?:proxy-)?user)[ =]?
        (?: "[^\s:"]{{0,100}}:([^"\n]{{1,200}})" | '[^\s:']{{0,100}}:([^'\n]{{1,200}})'
        | [^\s:]{{0,100}}:(?!//){_ARGUMENT} )""",
    "mysql": rf"\bmysql\w{{0,6}}(?=\s){_SAME_COMMAND}-p{_ARGUMENT}",
    "mariadb": rf"\bmariadb(?=\s){_SAME_COMMAND}-p{_ARGUMENT}",
    "mongo": rf"\bmongo(?:sh|dump|restore)?(?=\ -){_SAME_COMMAND}-p[ ]?{_ARGUMENT}",
    "sshpass": rf"\bsshpass\ -p[ ]?{_ARGUMENT}",
    " login": rf"\b(?:docker|podman|az|oc|registry)\ login{_SAME_COMMAND}-p[ ]?{_ARGUMENT}",
    "redis-cli": rf"\bredis-cli{_SAME_COMMAND}-a[ ]{_ARGUMENT}",
    "sqlcmd": rf"\bsqlcmd{_SAME_COMMAND}-P[ ]?{_ARGUMENT}",
    "ldap": rf"\bldap(?:search|add|modify|delete|whoami){_SAME_COMMAND}-w[ ]?{_ARGUMENT}",
    "pass:": rf"-pass(?:in|out|word)?\ pass:{_ARGUMENT}",
    "echo": rf"\becho\ {_ARGUMENT}\ ?\|\ ?(?:sudo\ -S|[^\n|]{{0,100}}--password-stdin)",
}
_HEADER = re.compile(
    r"""(?ix) authorization["']?\ ?[:=,]\ ?["']?(?:bearer|basic|token|bot|api-?key)\ +
    ([\w.~+/=:-]{6,}+)(?<![.:])"""
)
_TOKEN_AS_USER = re.compile(r"://([\w-]{20,200}+)(?::[\w-]{0,20})?@")


def find(text: str, lower: str) -> Iterator[Span]:
    for key, pattern in (_ANYWHERE | _WITH_FLAGS if " -" in text else _ANYWHERE).items():
        if key in lower:
            yield from _values(pattern, text)
    if "authorization" in lower:
        for match in _HEADER.finditer(text):
            value = match[1]
            if (
                is_literal(value)
                and not is_variable_name(value)
                and not (value.isalpha() and value.islower())
            ):
                yield match.span(1)
    if "@" in text and "://" in text:
        yield from (match.span(1) for match in _TOKEN_AS_USER.finditer(text) if is_random(match[1]))


def _values(pattern: str, text: str) -> Iterator[Span]:
    for match in re.finditer(pattern, text, re.VERBOSE):
        group = match.lastindex or 0
        value = match[group]
        if not is_placeholder(value) and value.lower() not in ("password", "pass", "passwd", "pw"):
            yield match.span(group)
