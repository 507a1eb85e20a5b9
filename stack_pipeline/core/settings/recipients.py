"""Where a digest is posted. The settings name where the secret is, and never hold it."""

from typing import Literal

from stack_pipeline.core.settings.sharing import Grant

RecipientService = Literal[
    "slack", "discord", "teams", "mattermost", "zulip", "matrix", "email", "webhook"
]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class RecipientSettings(Grant):
    service: RecipientService
    secret_env: str = ""  # holds a webhook's address, a token or a password
    secret_file: str = ""  # holds it instead; a relative path starts at the workspace
    url: str = ""  # the server, where there is no webhook
    to: str = ""  # a channel, a room or an e-mail address
    sender: str = ""  # the e-mail address of the mail's sender, or of Zulip's bot
    topic: str = "Digest"  # Zulip's
    weekly: Weekday | None = None  # else daily
    reader: str = ""  # whose actions, questions and mentions come first
    conversations: tuple[str, ...] = ()  # the ids of the only ones to post; none sets no limit

    @property
    def server(self) -> str:
        """Where the secret is sent. One that was pasted goes nowhere else."""
        return f"{self.service} {self.url.rstrip('/')}"
