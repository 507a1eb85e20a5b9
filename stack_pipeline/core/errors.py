"""Failures that a user can act on. Their text is shown as it is, with no traceback."""

INTERRUPTED = "interrupted; finished work is kept, and the next run goes on from there"


class StacksError(Exception):
    """Any failure with a known cause."""

    exit_status = 1


class InputError(StacksError):
    """A bad file, setting or argument."""

    exit_status = 2


class NotFoundError(InputError):
    """An id or name that the archive does not hold."""


class MissingSecretError(InputError):
    """No token, password or webhook address was given. A terminal can then ask for it."""

    def __init__(self, service: str, noun: str, option: str) -> None:
        super().__init__(service, noun, option)
        self.service, self.noun, self.option = service, noun, option

    def __str__(self) -> str:
        return (
            f"{self.service} needs {self.option}, the variable that holds the {self.noun}, "
            f"unless you paste the {self.noun} in Settings or at a terminal"
        )


class AmbiguousDatesError(InputError):
    """A file in whose dates the day or the month may come first."""

    def __init__(self, source: str, example: tuple[int, int, int]) -> None:
        super().__init__(source, example)
        self.source, self.example = source, example

    def __str__(self) -> str:
        return (
            f"{self.source}: ambiguous dates: in {'/'.join(map(str, self.example))} the day or the "
            "month may come first; add --date-order dmy or --date-order mdy"
        )


class BusyError(StacksError):
    """Another process is writing to the workspace, or the server has too much to do."""


def explain(error: BaseException) -> str:
    """Describe any failure in one line for the user."""
    # A library that is being imported turns Ctrl-C into an error of its own.
    if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
        text = INTERRUPTED
    elif isinstance(error, StacksError):
        text = str(error)
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif not isinstance(error, Exception):
        text = INTERRUPTED
    else:
        text = f"{type(error).__name__}: {error}"
    return " ".join(text.splitlines())
