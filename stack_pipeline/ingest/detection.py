"""Works out what each file is, by its content, and hands it to that format's reader."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.formats import chatgpt, claude, irc, matrix, telegram
from stack_pipeline.ingest.formats.discord import export as discord
from stack_pipeline.ingest.formats.discord import table as discord_csv
from stack_pipeline.ingest.formats.generic import records as generic
from stack_pipeline.ingest.formats.slack import export as slack
from stack_pipeline.ingest.formats.whatsapp import export as whatsapp
from stack_pipeline.ingest.formats.zulip import archive as zulip_archive
from stack_pipeline.ingest.formats.zulip import export as zulip
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import outline
from stack_pipeline.ingest.source import Export, Neighbours, Source

LOOKED_FOR = (
    "an export of Slack, Discord, Telegram, WhatsApp, Zulip, IRC, Matrix, ChatGPT or Claude, "
    "or CSV or JSON with the fields created_at, author and content (HTML cannot be read)"
)
# The first to recognise a file reads it.
_JSON_FORMATS = (slack, discord, telegram, zulip, zulip_archive, matrix, chatgpt, claude, generic)
_LOGS, _TABLES = (whatsapp, irc), (discord_csv, generic)
_JSON_START = re.compile(r"[\s\ufeff]*(\{\s*(\"|\}|$)|\[\s*([\[{\]]|$))")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def exports(files: Sequence[File], date_order: str | None) -> Iterator[tuple[File, Export | None]]:
    """Each file with its chat, or with None. An export's own lists and uploads are left out."""
    neighbours = Neighbours(files)
    found: list[tuple[File, Export | InputError | None]] = []
    companions: defaultdict[PurePosixPath, set[str]] = defaultdict(set)
    for file in files:
        try:
            export = _recognise(file, neighbours, date_order)
        except InputError as error:  # It counts only if the file turns out not to be an upload.
            found.append((file, error))
            continue
        found.append((file, export))
        if export and export.companions:
            companions[export.folder or file.path.parent].add(export.companions)
    for file, result in found:
        if len(files) > 1 and any(
            re.fullmatch(pattern, str(file.path.relative_to(folder)))
            for folder in file.path.parents
            for pattern in companions.get(folder, ())
        ):
            continue
        if isinstance(result, InputError):
            raise result
        yield file, result


def _recognise(file: File, neighbours: Neighbours, date_order: str | None) -> Export | None:
    head, suffix = file.head(), file.path.suffix.lower()
    if not _JSON_START.match(head):
        source = Source(file, head, None, neighbours, date_order)
        # A cell may hold a pasted log, and a line of a log may look like a header.
        formats = (*_TABLES, *_LOGS) if suffix in (".csv", ".tsv") else (*_LOGS, *_TABLES)
        export = next(filter(None, (text.recognise(source) for text in formats)), None)
        if export or not head.strip() or suffix not in _JSON_SUFFIXES:
            return export
    top = outline(file)  # For a file that only its name calls JSON, this says what is wrong.
    if not isinstance(top, dict | list):
        return None
    source = Source(file, head, top, neighbours, date_order)
    return next(filter(None, (json.recognise(source) for json in _JSON_FORMATS)), None)
