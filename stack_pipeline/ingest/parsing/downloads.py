"""Finds the name under which an app saved a file."""

import re

from stack_pipeline.ingest.parsing.files import File

_COPY = re.compile(r"( ?\(\d{1,4}\)| - Copy| copy( \d{1,4})?){1,5}$")


def name_as_saved(file: File) -> str:
    """Return the file's name without its suffix, or what a browser or a copy added to it."""
    return _COPY.sub("", file.path.stem) or file.path.stem
