"""Bytes to text, however the file was saved."""

import re
from collections.abc import Iterable

import chardet

SAMPLE_BYTES = 1 << 23
# What editors and spreadsheets save in. Rarer encodings would only win by chance.
_IN_USE = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("koi8-r", "cp932", "gb18030", "big5", "cp949"),
)
_STRAY, _NOT_ASCII = re.compile("[\udc80-\udcff]"), re.compile(r"[^\0-\x7f]")
_TELLING_BYTES = 4


def encoding_of(sample: bytes, among: Iterable[str] = _IN_USE) -> str:
    """The name of a codec. ASCII counts as UTF-8, which the text after the sample may need."""
    found = chardet.detect(
        sample, max_bytes=SAMPLE_BYTES, include_encodings=among, compat_names=False
    )
    return (found["encoding"] or "utf-8").replace("ascii", "utf-8")


def doubt_about(sample: bytes, code_page: str) -> str:
    """Why reading it in this code page may garble it, if it may. It chooses no other reading."""
    as_utf8 = sample.decode(errors="surrogateescape")
    strays = [found.start() for found in _STRAY.finditer(as_utf8)]
    if not strays:
        return ""
    line = as_utf8.count("\n", 0, strays[0]) + 1
    if len(_NOT_ASCII.findall(as_utf8)) >= 2 * len(strays):
        return f"it is UTF-8 with bytes of another encoding, the first in line {line}; mend those"
    western, chosen = (sample.decode(one, errors="replace") for one in ("cp1252", code_page))
    if len(strays) < _TELLING_BYTES and western != chosen:
        return (
            f"it has too few accents to tell its encoding by: line {line} reads differently in "
            f"cp1252 and {code_page}; save it as UTF-8"
        )
    return ""
