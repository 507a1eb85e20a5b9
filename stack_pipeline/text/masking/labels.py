"""Finds secrets that follow their name in an assignment, a flag, a query or a sentence."""

import re
from collections.abc import Iterator
from itertools import filterfalse

from stack_pipeline.text.masking import passwords, values
from stack_pipeline.text.masking.phrases import ASSIGNED, SET_TO, SPACE, STATED, value_after
from stack_pipeline.text.masking.values import Span

# After these any word may be the secret.
_PASSWORDS = """password passwd passphrase passcode pword pwd pw psk passwort kennwort mdp
    contraseña contrasena senha wachtwoord hasło haslo şifre lösenord пароль
    密码 密碼 口令 パスワード 暗証番号 비밀번호 비번 पासवर्ड"""
# These have other meanings too, so the value must stand out.
_MAYBE_PASSWORDS = "pass pin secret clave"
# After these the value must look random.
_KEYS = """token key auth bearer sig signature cookie sessionid schlüssel clé jeton chave
    токен ключ 密钥 令牌 トークン 토큰"""
_PASSWORD_NAMES = (*_PASSWORDS.split(), "mot de passe", "pass phrase", "كلمة المرور", "كلمة السر")
_CODES = ("door code", "access code", "alarm code", "gate code")
_MAYBE_NAMES = (*_MAYBE_PASSWORDS.split(), *_CODES)
# After these comes a user's name, and then the password.
_ACCOUNT_NAMES = ("creds", "credentials", "login", "log in", "sign in", "account", "wifi", "wi-fi")
_NAMES = sorted(
    [*_PASSWORD_NAMES, *_MAYBE_NAMES, *_ACCOUNT_NAMES, *_KEYS.split()], key=len, reverse=True
)
# A name may end a longer word, as in PGPASSWORD. Read backwards, only the words' ends need trying.
_NAME_BACKWARDS = re.compile(f"[^a-z]({'|'.join(name[::-1] for name in _NAMES if name.isascii())})")
_OTHER_NAME = re.compile(f"(?:{'|'.join(filterfalse(str.isascii, _NAMES))})(?![a-zа-я])")
_KEY_KIND = re.compile(
    r"(?i)(?:api|access|secret|private|auth|account|master|signing|encryption|licen[cs]e|app|bot"
    r"|client|admin|refresh|session|subscription|service)[ _.-]?$"
)
_NO_SECRET = re.compile(r"(?i)(?:public|pub|cache|primary|foreign|host|gpg|pgp|page|by)[ _.-]?$")


def find(text: str, lower: str) -> Iterator[Span]:
    """Yield the secrets' spans. `lower` is the text in lower case, with the same offsets."""
    done = 0
    for start, end in _find_names(lower):
        name = lower[start:end]
        if start < done or text[max(0, start - 1) : end + 1] == values.MASK:
            continue
        if name in _PASSWORD_NAMES or name in _MAYBE_NAMES:
            span = passwords.find_named(text, start, end, is_sure=name in _PASSWORD_NAMES)
        elif name in _ACCOUNT_NAMES:
            span = passwords.find_after_account(text, end)
        else:
            span = _find_key(text, start, end)
        if span:
            done = span[1]
            yield span


def _find_names(lower: str) -> list[Span]:
    edge = len(lower) + 1
    backwards = _NAME_BACKWARDS.finditer(" " + lower[::-1])
    spans = [(edge - match.end(1), edge - match.start(1)) for match in backwards]
    if not lower.isascii():
        spans += [match.span() for match in _OTHER_NAME.finditer(lower)]
    return sorted(spans)


def _find_key(text: str, start: int, end: int) -> Span | None:
    before = text[max(0, start - 14) : start]
    name = text[start:end].lower()
    if _NO_SECRET.search(before) or (name == "sig" and before[-1:].isalpha()):
        return None
    is_named = name in ("token", "bearer") or _KEY_KIND.search(before) is not None
    for link in (ASSIGNED, STATED, SET_TO, SPACE):
        value = value_after(link, text, end)
        if not value or " " in value.text or not values.stands_out(value.text):
            continue
        if not values.is_literal(value.text):
            continue
        if link is ASSIGNED and is_named:
            if values.is_random(value.text, 8) or values.has_letters_and_digits(value.text, 8):
                return value.span
        elif values.is_random(value.text, 12 if is_named else 16) and (
            link is not SPACE or is_named
        ):
            return value.span
    return None
