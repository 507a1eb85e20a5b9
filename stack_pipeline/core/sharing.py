"""The one rule on who may see a conversation. The owner sees everything, and is no audience.

| visibility | a recipient       | a model, MCP, `digests/`, guests |
| public     | yes               | yes                              |
| unstated   | if the owner says | yes                              |
| private    | if the owner says | if the owner says                |
"""

from dataclasses import dataclass
from typing import Literal

from stack_pipeline.core.settings.recipients import RecipientSettings
from stack_pipeline.core.settings.sharing import Grant, SharingSettings

Visibility = Literal["public", "unstated", "private"]
AudienceName = Literal["model", "mcp", "digests", "guests"]

AUDIENCES: dict[AudienceName, str] = {
    "model": "the language model",
    "mcp": "an assistant through MCP",
    "digests": "the files in digests/",
    "guests": "everyone who has the app's token",
}


def visibility_of(
    conversation_id: str, is_private: bool | None, owner: SharingSettings
) -> Visibility:
    """Combine what the source and the owner say of a conversation. Either can make it private."""
    if is_private or conversation_id in owner.private:
        return "private"
    return "public" if is_private is False or conversation_id in owner.public else "unstated"


@dataclass(frozen=True)
class Audience:
    """Someone or something other than the owner that chat goes to."""

    named: tuple[str, ...]  # the ids of the conversations that the owner named for it
    gets_unstated: bool
    gets_everything: bool  # Only this also shows the private threads of a visible conversation.

    @classmethod
    def called(cls, name: AudienceName, owner: SharingSettings) -> "Audience":
        return cls.of(getattr(owner, name))

    @classmethod
    def of(cls, grant: Grant) -> "Audience":
        if isinstance(grant, RecipientSettings):
            named = (*grant.conversations, *grant.also)
            return cls(named, gets_unstated=False, gets_everything=grant.private)
        return cls(grant.also, gets_unstated=True, gets_everything=grant.private)

    def may_see(self, conversation_id: str, visibility: Visibility) -> bool:
        by_default = visibility == "public" or (visibility == "unstated" and self.gets_unstated)
        return by_default or self.gets_everything or conversation_id in self.named
