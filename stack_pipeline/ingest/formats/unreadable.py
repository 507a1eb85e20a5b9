"""Recognises exports that cannot be read, and says what to export instead."""

import re

from stack_pipeline.ingest.parsing.fields import first, has
from stack_pipeline.ingest.source import Export, Source

_DISCORD_AS_JSON = "export the channel again with DiscordChatExporter, as JSON"
_BY_CONTENT = {
    re.compile(r"\A\s*={62}\nGuild: "): "Discord as plain text has no ids, seconds or time zone; "
    + _DISCORD_AS_JSON,
    re.compile(r"chatlog__message|preamble__entry"): "Discord as HTML cannot be read; "
    + _DISCORD_AS_JSON,
    re.compile(r"mx_MatrixChat|mx_EventTile"): "Element's HTML cannot be read; "
    "export the chat again, as JSON",
}
_META_PAGE = re.compile(r"/messages/[^/]+/[^/]+/message_\d+\.html$")
_SLACKDUMP = (
    "this is slackdump's archive; turn it into an export with `slackdump convert -f export`, "
    "and import that"
)
_DISCORD_PACKAGE = (
    "Discord's data package holds only its owner's side of each conversation; "
    "export the channels with DiscordChatExporter, as JSON"
)
_PACKAGE_FOLDERS = (
    r"(?i:(account|activities\w*|activity|ads|messages|programs|servers|support_tickets)/.*"
    r"|readme\.txt)"
)


def recognise(source: Source) -> Export | None:
    path, head, record = source.file.path, source.head, first(source.outline)
    is_chunk = has(source.outline, "t", "ts") and all(len(key) <= 2 for key in record)
    if path.name == "slackdump.sqlite" or is_chunk:
        return Export(iter(()), r"__(uploads|avatars)/.*", refusal=_SLACKDUMP)
    if has(record, "ID", "Timestamp", "Contents") or head.startswith("ID,Timestamp,Contents,"):
        root = path.parent.parent.parent
        return Export(iter(()), _PACKAGE_FOLDERS, root, refusal=_DISCORD_PACKAGE)
    if _META_PAGE.search(str(path)):
        refusal = "Messenger or Instagram as HTML cannot be read; request the download as JSON"
        return Export(iter(()), r"files/.*", refusal=refusal)
    is_page_or_text = path.suffix.lower() in (".html", ".htm") or head.lstrip().startswith("=")
    for sign, refusal in _BY_CONTENT.items() if is_page_or_text else ():
        if sign.search(head):
            return Export(iter(()), r"[^/]+_Files/.*|files/.*", refusal=refusal)
    return None
