"""Keeps chat out of the errors that Dagster stores, as `forget` cannot purge its history."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from stack_pipeline.core.errors import StacksError
from stack_pipeline.defs.resources import Session

_FRAME = re.compile(r'^  File ".*", line \d+, in \S+$', re.MULTILINE)


@contextmanager
def redacting_errors(session: Session) -> Iterator[None]:
    """Give Dagster only an error's type and traceback. An analysis keeps it whole in its record."""
    try:
        yield
    except BaseException as error:
        if run := session.started:
            run.error = run.error or error
        if not isinstance(error, Exception):
            raise
        unquoted = type(error).__name__ + ("; `stacks status` has its message" if run else "")
        frames = _FRAME.findall("".join(traceback.format_exception(error)))
        failure = dg.Failure(
            str(error) if isinstance(error, StacksError) else unquoted,
            metadata={"traceback": dg.MetadataValue.md("\n".join(["```", *frames, "```"]))},
        )
        try:
            raise failure from None
        finally:
            failure.__context__ = None  # Dagster would store it in spite of `from None`.
