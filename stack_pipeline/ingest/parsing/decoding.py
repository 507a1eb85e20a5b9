"""Bytes to text, however the file was saved."""

import codecs
import io
import re
from typing import IO

from charset_normalizer import from_bytes

_SAMPLE_BYTES = 1 << 16
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{4,}")


def decoded(stream: IO[bytes]) -> IO[str]:
    """The stream as text in which every kind of line end is a line feed."""
    encoding = _encoding(stream.read(_SAMPLE_BYTES))
    stream.seek(0)
    errors = "stray-western" if encoding.startswith("utf-8") else "replace"
    return io.TextIOWrapper(stream, encoding=encoding, errors=errors)


def _encoding(sample: bytes) -> str:
    for mark, encoding in _MARKS:
        if sample.startswith(mark):
            return encoding
    for start, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if sample[start::2].count(0) > len(sample) / 8 + sample[1 - start :: 2].count(0):
            return encoding
    text = sample.decode(errors="replace")
    strays = text.count("\ufffd")
    non_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    # Detection is reliable on whole words of another script, and not on a few accents.
    words = _FOREIGN_WORD.findall(sample) if strays > non_ascii / 2 else []
    if len(words) > 1 and sum(map(len, words)) > strays / 4:
        guess = from_bytes(sample.rpartition(b"\n")[0] or sample).best()
        return guess.encoding if guess else "utf-8"
    return "utf-8"


def _as_western(error: UnicodeError) -> tuple[str, int]:
    """Old logs mix UTF-8 with Latin-1, line by line."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


codecs.register_error("stray-western", _as_western)
