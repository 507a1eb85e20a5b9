"""Works out what each file is, by its content, and hands it to that format's reader."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, tzinfo
from itertools import islice
from pathlib import Path, PurePosixPath
from types import ModuleType

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.formats import (
    chatgpt,
    claude,
    google_chat,
    irc,
    messenger,
    unreadable,
)
from stack_pipeline.ingest.formats.discord import export as discord
from stack_pipeline.ingest.formats.discord import table as discord_csv
from stack_pipeline.ingest.formats.generic import records as generic
from stack_pipeline.ingest.formats.matrix import export as matrix
from stack_pipeline.ingest.formats.mattermost import export as mattermost
from stack_pipeline.ingest.formats.mattermost import table as mattermost_csv
from stack_pipeline.ingest.formats.slack import export as slack
from stack_pipeline.ingest.formats.teams import extension as teams_extension
from stack_pipeline.ingest.formats.teams import graph as teams
from stack_pipeline.ingest.formats.teams import table as teams_csv
from stack_pipeline.ingest.formats.telegram import export as telegram
from stack_pipeline.ingest.formats.telegram import pages as telegram_html
from stack_pipeline.ingest.formats.whatsapp import export as whatsapp
from stack_pipeline.ingest.formats.whatsapp import web as whatsapp_web
from stack_pipeline.ingest.formats.zulip import archive as zulip_archive
from stack_pipeline.ingest.formats.zulip import export as zulip
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import outline
from stack_pipeline.ingest.source import Export, NearbyFiles, Source

_SUPPORTED_FORMATS = (
    "an export of Slack, Discord, Teams, Google Chat, Mattermost, Zulip, Matrix, IRC, Telegram, "
    "WhatsApp, Messenger, Instagram, ChatGPT or Claude, "
    "or CSV or JSON with the fields created_at, author and content"
)
# The first to recognise a file reads it.
_JSON_FORMATS = (
    *(unreadable, slack, discord, telegram, zulip, zulip_archive, matrix, chatgpt, claude),
    *(teams, teams_extension, google_chat, mattermost, messenger, generic),
)
_LOGS, _TABLES = (whatsapp, irc), (discord_csv, teams_csv, mattermost_csv, generic)
_DOCUMENTS = (unreadable, telegram_html, whatsapp_web)
# An export may bring any number of these along, so only their own readers look at them.
_DOCUMENT_SUFFIXES = (".html", ".htm", ".md", ".sqlite")
_ADVICE_BY_SUFFIX = {
    (".xlsx", ".xls", ".ods", ".numbers"): "a spreadsheet cannot be read, so save it as CSV",
    (".7z", ".rar"): "this kind of archive cannot be read, so unpack it first",
    (".crypt14", ".crypt15"): "WhatsApp's backup is encrypted, so use Export chat in the app",
}
_MAX_FILES_LISTED = 1000
_JSON_START = re.compile(r"[\s\ufeff]*(\{\s*(\"|\}|$)|\[\s*([\[{\]]|$))")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def exports(
    files: Sequence[File], date_order: str | None, zone: tzinfo = UTC
) -> Iterator[tuple[File, Export | None]]:
    """Yield each file with its export, or with None if it is not chat.

    Files that only accompany an export, such as its list of users and its uploads, are left out.
    """
    neighbours = NearbyFiles(files)
    found: list[tuple[File, Export | InputError | None]] = []
    # For each folder: the patterns of its companion files, and whether their export is refused.
    companions: defaultdict[PurePosixPath, set[tuple[str, bool]]] = defaultdict(set)
    for file in files:
        try:
            export = _recognise(Source(file, file.head(), None, neighbours, date_order, zone))
        except InputError as error:  # It counts only if the file turns out not to be an upload.
            found.append((file, error))
            continue
        found.append((file, export))
        if export and export.companions:
            companions[export.folder or file.path.parent].add(
                (export.companions, bool(export.refusal))
            )
    for file, result in found:
        owners = [
            is_refused
            for folder in (file.path.parents if len(files) > 1 else ())
            for pattern, is_refused in companions.get(folder, ())
            if re.fullmatch(pattern, str(file.path.relative_to(folder)))
        ]
        if owners and not all(owners):
            continue
        if owners and not (isinstance(result, Export) and result.refusal):
            result = None
        if isinstance(result, InputError):
            raise result
        if result or file.path.suffix.lower() not in _DOCUMENT_SUFFIXES:
            yield file, result


def no_messages_error(path: Path, files: Sequence[File]) -> InputError:
    """Build the error for a path whose files gave no message."""
    others = (one for one in path.rglob("[!.]*") if one.is_file()) if path.is_dir() else [path]
    present = list(islice(others, _MAX_FILES_LISTED))
    kinds = sorted(
        {one.suffix.lower() for one in (*present, *(file.path for file in files))} - {""}
    )
    if not present or (len(files) == len(present) == 1 and not files[0].head().strip()):
        return InputError(f"{path}: it is empty; looked for {_SUPPORTED_FORMATS}")
    among = f" among its {', '.join(kinds[:8])} files" if path.is_dir() and kinds else ""
    advice = next((how for known, how in _ADVICE_BY_SUFFIX.items() if set(known) & set(kinds)), "")
    return InputError(
        f"{path}: no messages found{among}; {advice or f'looked for {_SUPPORTED_FORMATS}'}"
    )


def _recognise(source: Source) -> Export | None:
    """Return the export of the first format that recognises the file, or None."""
    suffix = source.file.path.suffix.lower()
    if suffix in _DOCUMENT_SUFFIXES and (export := _first_match(_DOCUMENTS, source)):
        return export
    if suffix in _DOCUMENT_SUFFIXES and not source.neighbours.is_alone:
        return None
    if not _JSON_START.match(source.head):
        # A cell may hold a pasted log, and a line of a log may look like a header.
        formats = (*_TABLES, *_LOGS) if suffix in (".csv", ".tsv") else (*_LOGS, *_TABLES)
        export = _first_match((unreadable, whatsapp_web, *formats), source)
        if export or not source.head.strip() or suffix not in _JSON_SUFFIXES:
            return export
    top = outline(source.file)  # For a file that only its name calls JSON, this says what is wrong.
    is_a_collection = isinstance(top, dict | list)
    return _first_match(_JSON_FORMATS, replace(source, outline=top)) if is_a_collection else None


def _first_match(formats: Sequence[ModuleType], source: Source) -> Export | None:
    return next(filter(None, (one.recognise(source) for one in formats)), None)
