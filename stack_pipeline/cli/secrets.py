"""Asks for a token, a password or a webhook's address at a terminal."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import typer

from stack_pipeline.cli.output import warn
from stack_pipeline.core.errors import MissingSecretError

if TYPE_CHECKING:
    from stack_pipeline.services.guides import Guide

_Result = TypeVar("_Result")


def with_secret(guide: "Guide", use: Callable[[str], _Result], is_stored: bool = False) -> _Result:
    """Call `use` with no secret. If it lacks one, ask at a terminal, and call it again with that.

    If one `is_stored`, a terminal is asked first, and may replace it.
    """
    if not (is_stored and sys.stdin.isatty()):
        try:
            return use("")
        except MissingSecretError:
            if not sys.stdin.isatty():
                raise
    show_steps(f"To get the {guide.secret}:", guide)
    question = f"Paste the {guide.secret} (it is not shown)"
    if is_stored:
        question += ", or press Enter to keep the one that is stored"
    return use(prompt(question, is_secret=True).strip())


def prompt(question: str, is_secret: bool = False) -> str:
    """Ask at the terminal, on standard error. The answer may be empty."""
    return str(
        typer.prompt(question, default="", show_default=False, hide_input=is_secret, err=True)
    )


def show_steps(heading: str, guide: "Guide") -> None:
    warn(heading)
    for number, step in enumerate(guide.steps, start=1):
        warn(f"  {number}. {step}" + f"\n     {guide.link}" * (number == 1 and bool(guide.link)))
