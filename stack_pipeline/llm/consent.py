"""What a user agrees to by choosing the Claude engine, or a writer."""

from stack_pipeline.core.settings import Settings
from stack_pipeline.llm.servers import server_for

_CHAT = "this workspace's chat (message text, authors' names, conversation names and dates)"

PAID_AGAIN = (
    "Stacks or its settings have changed, so Claude would analyse the whole archive again, which "
    "costs money."
)


def what_the_engine_gets(settings: Settings) -> str:
    return (
        f"The Claude engine sends {_CHAT} to Anthropic's API, or to the server in "
        "ANTHROPIC_BASE_URL: now, on every later or scheduled run, and with your questions to "
        f"`ask` and `decide`. {_limits(settings)}"
    )


def what_the_writer_gets(settings: Settings) -> str:
    """Empty if no writer is set, or if it lacks a model and so gets nothing yet."""
    writer = settings.writer
    if writer.provider == "none" or (writer.provider == "openai" and not writer.model):
        return ""
    server = server_for("writing", settings)
    where = f"{server.place}{', on this machine' * server.is_local}"
    return (
        f"The writer sends parts of {_CHAT} to {server.model} at {where}: for "
        "`stacks digest --written`, for the daily digest, and with your questions to `ask` and "
        f"`decide`. {_limits(settings)}"
    )


def _limits(settings: Settings) -> str:
    grant = settings.sharing.model
    if grant.private or grant.also:
        allowed = "all private conversations" if grant.private else "some private conversations"
        return f"Secrets are masked. You have allowed it {allowed}; see `stacks sharing`."
    return (
        "Secrets are masked, and private conversations are withheld unless you run "
        "`stacks sharing allow model NAME`, or `--all`."
    )
