"""What each kind of recipient must be able to do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.settings.recipients import RecipientSettings
from stack_pipeline.services.delivery.layout import Row


class Sender(ABC):
    """Making one checks the settings, and sends nothing."""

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
    def send(self, rows: Sequence[Row], post_id: str) -> None:
        """Raise a `StacksError` unless it was taken. A post that is tried again keeps its id."""

    def require(self, **meanings: str) -> None:
        for name, meaning in meanings.items():
            if not (self.secret if name == "secret_env" else getattr(self.settings, name)):
                flag = name.replace("_", "-")
                raise InputError(f"{self.settings.service} needs --{flag}: {meaning}")
