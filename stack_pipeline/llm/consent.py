"""The notices that tell a user what a language model will be sent."""

from stack_pipeline.core.settings import Settings
from stack_pipeline.llm.servers import Job, server_for

_CHAT = "this workspace's chat (message text, authors' names, conversation names and dates)"

PAID_REANALYSIS_NOTICE = (
    "Stacks or its settings have changed, so the language model would analyse the archive again, "
    "which costs money."
)


def sending_notice(settings: Settings) -> str:
    """Return what is sent where and when, or "" if no model is chosen yet."""
    writer = settings.writer
    if not settings.llm_writes or writer.lacks_model:
        return ""
    if settings.llm_groups:
        sender, where = "The engine", _destination("grouping", settings)
        runs = "now, on every later or scheduled run; "
    else:
        sender, where = "The writer", _destination("writing", settings)
        runs = f"on every run, for the days from {writer.since} on; " * bool(writer.since)
    return (
        f"{sender} sends {_CHAT} to {where}: {runs}for each written digest; and with your "
        f"questions to `ask` and `decide`. {_sharing_notice(settings)}"
    )


def _destination(job: Job, settings: Settings) -> str:
    server = server_for(job, settings)
    return f"{server.model} at {server.place}{', on this machine' * server.is_local}"


def _sharing_notice(settings: Settings) -> str:
    grant = settings.sharing.model
    if grant.private or grant.also:
        allowed = "all private conversations" if grant.private else "some private conversations"
        return f"Secrets are masked. You have allowed it {allowed}; see `stacks sharing`."
    return (
        "Secrets are masked, and private conversations are withheld. To allow them, run "
        "`stacks sharing allow model NAME`, or `--all`."
    )
