"""The notices that tell a user what the Claude engine or a writer will be sent."""

from stack_pipeline.core.settings import Settings
from stack_pipeline.llm.servers import server_for

_CHAT = "this workspace's chat (message text, authors' names, conversation names and dates)"

PAID_REANALYSIS_NOTICE = (
    "Stacks or its settings have changed, so Claude would analyse the whole archive again, which "
    "costs money."
)


def engine_notice(settings: Settings) -> str:
    return (
        f"The Claude engine sends {_CHAT} to Anthropic's API, or to the server in "
        "ANTHROPIC_BASE_URL: now, on every later or scheduled run, and with your questions to "
        f"`ask` and `decide`. {_sharing_notice(settings)}"
    )


def writer_notice(settings: Settings) -> str:
    """Return the notice, or "" if no writer is set or it has no model yet."""
    writer = settings.writer
    if writer.provider == "none" or (writer.provider == "openai" and not writer.model):
        return ""
    server = server_for("writing", settings)
    where = f"{server.place}{', on this machine' * server.is_local}"
    return (
        f"The writer sends parts of {_CHAT} to {server.model} at {where}: for "
        "`stacks digest --written`, for the daily digest, and with your questions to `ask` and "
        f"`decide`. {_sharing_notice(settings)}"
    )


def _sharing_notice(settings: Settings) -> str:
    grant = settings.sharing.model
    if grant.private or grant.also:
        allowed = "all private conversations" if grant.private else "some private conversations"
        return f"Secrets are masked. You have allowed it {allowed}; see `stacks sharing`."
    return (
        "Secrets are masked, and private conversations are withheld unless you run "
        "`stacks sharing allow model NAME`, or `--all`."
    )
