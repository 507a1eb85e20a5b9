"""The base class of the senders, of which there is one for each service."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from stack_pipeline.core.errors import InputError, MissingSecretError
from stack_pipeline.core.settings.recipients import RecipientSettings
from stack_pipeline.services.delivery.layout import Row
from stack_pipeline.store.delivery.log import Receipt


class Sender(ABC):
    """Sends posts to one recipient. Creating it checks the settings, and sends nothing."""

    if_missing = "Look whether it has arrived."  # said of a post that was only accepted

    def __init__(self, settings: RecipientSettings, secret: str, timeout: float) -> None:
        self.settings, self.secret, self.timeout = settings, secret, timeout
        self.check()

    @abstractmethod
    def check(self) -> None:
        """Raise an `InputError` that says what is missing, and repeats no secret."""

    @abstractmethod
    def fits(self, rows: Sequence[Row]) -> bool:
        """Whether the service takes these as one post."""

    @abstractmethod
    def send(self, rows: Sequence[Row], post_id: str) -> Receipt:
        """Send one post, or raise `StacksError`. A post that is tried again keeps its id."""

    @classmethod
    def caution(cls, settings: RecipientSettings) -> str | None:
        """Return why posts to such a recipient are likely to be refused, if they are."""
        return None

    def require(self, **meanings: str) -> None:
        """Raise `InputError` for the first of these settings that is empty, with its meaning."""
        for name, meaning in meanings.items():
            if not getattr(self.settings, name):
                raise InputError(f"{self.settings.service} needs --{name}: {meaning}")

    def require_secret(self, noun: str) -> None:
        if not self.secret:
            raise MissingSecretError(self.settings.service, noun, "--secret-env")
