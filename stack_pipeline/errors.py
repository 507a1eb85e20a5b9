"""Failures that a user can act on. Their text is shown as it is, with no traceback."""


class StacksError(Exception):
    """Any failure with a known cause."""

    exit_status = 1


class InputError(StacksError):
    """A bad file, setting or argument."""

    exit_status = 2


class NotFoundError(InputError):
    """An id or name that the archive does not hold."""


class BusyError(StacksError):
    """Another process is writing to the workspace."""
