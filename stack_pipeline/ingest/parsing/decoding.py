"""Bytes to text, however the file was saved."""

from collections.abc import Iterable

import chardet

SAMPLE_BYTES = 1 << 23
# What editors and spreadsheets save in. Rarer encodings would only win by chance.
_IN_USE = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("koi8-r", "cp932", "gb18030", "big5", "cp949"),
)


def encoding_of(sample: bytes, among: Iterable[str] = _IN_USE) -> str:
    """The name of a codec. ASCII counts as UTF-8, which the text after the sample may need."""
    found = chardet.detect(
        sample, max_bytes=SAMPLE_BYTES, include_encodings=among, compat_names=False
    )
    return (found["encoding"] or "utf-8").replace("ascii", "utf-8")
