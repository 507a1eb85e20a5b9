"""How long a chat service asks its caller to wait."""

from typing import Any

from stack_pipeline.ingest.parsing.fields import at


def asked_wait(answer: Any, retry_after: str | None) -> float | None:
    """The first that is given, of Discord's, Zulip's, Matrix's and the header."""
    asked = (
        seconds(at(answer, "retry_after")),
        seconds(at(answer, "retry-after")),
        seconds(at(answer, "retry_after_ms"), per_second=1000),
        seconds(retry_after),
    )
    return next((wait for wait in asked if wait is not None), None)


def seconds(value: Any, per_second: int = 1) -> float | None:
    try:
        return float(value) / per_second if float(value) >= 0 else None
    except (TypeError, ValueError):
        return None
