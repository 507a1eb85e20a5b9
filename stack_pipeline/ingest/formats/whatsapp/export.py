"""Reads WhatsApp's exports from iOS, Android and the web. They have no ids or time zone."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import takewhile
from pathlib import PurePosixPath

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import (
    NAMED_BY_APP,
    NAMED_BY_GUESS,
    Items,
    Misreading,
    Post,
    SetAside,
    with_attachments,
)
from stack_pipeline.ingest import limits
from stack_pipeline.ingest.formats.whatsapp import web, words
from stack_pipeline.ingest.formats.whatsapp.stamps import MARKS, Stamp, read_stamp
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.times import DateParts, WallClock, infer_date_order, read_date
from stack_pipeline.ingest.source import Export, Source

_APP_MARK = "\u200e"  # iOS puts this mark before its own words.
_APP_MARK_RTL = "\u200f"
_APP_TEXT = re.compile(f"{_APP_MARK}([^{_APP_MARK}\n]+)$", re.MULTILINE)
_INVISIBLE = re.compile("[\u200e\u202a-\u202e\u2066-\u2069]")
_AUTHOR = re.compile(r"(.{1,200}?)(?::[ \u00a0]|:$)")
_SHARED = re.compile(r"[^:\n]{1,30}: ?https?://|[^\sa-z:]{2,20} ?:\s*\n|@")  # a place, a poll
_PLACE = re.compile(rf"{_APP_MARK}[^:\n]{{1,30}}: ?https?://\S+")
_QUOTE = re.compile(r"""["“”„«»「」]|(?<!\w)['‘]|['’](?!\w)""")
_STAMP_WITHIN_LINES = 10


@dataclass(frozen=True, slots=True)
class _Record:
    line: int
    stamp: Stamp
    body: str
    is_marked: bool  # The line begins with the mark, as those of media do.


@dataclass(slots=True)
class _FileFacts:
    """The facts that take a pass over the whole file to find."""

    dates: dict[DateParts, None] = field(default_factory=dict)
    authors: Counter[str] = field(default_factory=Counter)
    attachments: set[str] = field(default_factory=set)
    title: str = ""
    former_name: str = ""  # the name that format 6 gave the chat, if that was another
    has_marks: bool = False  # An iPhone's export has, and the web's, which looks like it, has not.


def recognise(source: Source) -> Export | None:
    lines = source.head.lstrip().split("\n", _STAMP_WITHIN_LINES)[:_STAMP_WITHIN_LINES]
    opening = next(((line, s) for line in lines if (s := read_stamp(line))), None)
    if not opening or re.match(r"\s*(<\S+> |\*+ |-!-)", opening[0][opening[1].end :]):
        return None  # not a chat, or an IRC log with full dates
    facts = _scan_file(source.file)
    if not facts.authors:
        return None
    attachments = "|".join(map(re.escape, sorted(facts.attachments - {source.file.path.name})))
    companions = rf"(00\d{{6}}-[^/]*|{attachments})(/.*)?"
    markdown = source.neighbours.file(source.file.path.with_suffix(".md"))
    if markdown and (title := web.title(markdown.head())):
        facts.title, facts.former_name = title, source.file.path.stem
        items = _with_replies(_read(source.file, facts, source.date_order), markdown)
        companions += rf"|{re.escape(markdown.path.name)}|media/.*"
    else:
        items = _read(source.file, facts, source.date_order)
    return Export(items, companions, may_be_renamed=True)


def _with_replies(items: Items, markdown: File) -> Items:
    all_items = list(items)
    posts = [item for item in all_items if isinstance(item, Post)]
    web.link_replies(posts, markdown)
    yield from all_items


def _scan_file(file: File) -> _FileFacts:
    facts = _FileFacts()
    unknown_word, latest_hour = "", 0
    for index, record in enumerate(_records(file)):
        facts.dates[record.stamp.date] = None
        facts.has_marks = facts.has_marks or _APP_MARK in record.body
        unknown_word = unknown_word or record.stamp.unknown_word
        latest_hour = max(latest_hour, record.stamp.clock[0])
        if named := _AUTHOR.match(record.body):
            facts.authors[named[1]] += 1
            text = record.body[named.end() :]
            is_banner = _is_notice(record, text) or _is_marked_right_to_left(text, words.ENCRYPTED)
            if index == 0 and record.stamp.is_ios and is_banner:
                facts.title = _name(named[1])  # The chat itself says that it is encrypted.
            if attached := words.ANDROID_FILE.fullmatch(text.partition("\n")[0].strip(MARKS)):
                facts.attachments.add(attached[1] or attached[2])
            facts.attachments.update(words.IOS_FILE.findall(text))
    if unknown_word and latest_hour <= 12 and facts.authors:
        raise file.error(
            f"cannot tell which half of the day {unknown_word!r} means; "
            "set the phone to 24-hour time and export again"
        )
    return facts


def _read(file: File, facts: _FileFacts, date_order: str | None) -> Items:
    order = infer_date_order(facts.dates, file, date_order, in_sequence=True)
    conversation, name = _conversation(file.path, facts.title)
    if (bare := words.CONTACT.sub("", name)) != name:
        facts.former_name, conversation, name = name, NAMED_BY_APP + digest("whatsapp", bare), bare
    stray = "".join(takewhile(lambda line: not read_stamp(line), file.lines())).strip()
    if stray and not words.ENCRYPTED.search(stray):
        yield SetAside("line 1", "no readable time", stray, "", conversation)
    clock = WallClock()
    for record in _records(file):
        is_from_the_web = record.stamp.is_ios and not facts.has_marks
        author, text = _split_author(record.body, facts.authors)
        if edited := words.EDIT_MARK.search(text, max(len(text) - 70, 0)):
            text = text[: edited.start()].rstrip(f" {MARKS}")
        if not author or _is_notice_with_colon(author, text) or _is_notice(record, text):
            continue
        as_written = _INVISIBLE.sub("", text).strip()
        plain = web.normalise_media(text) if is_from_the_web else text
        plain = _INVISIBLE.sub("", _normalise_media(record, plain)).strip()
        created_at = _parse_time(record.stamp, order)
        is_wordy = facts.authors[author] < 2 and sum(map(str.islower, author.split())) > 4
        is_web_notice = is_from_the_web and author.startswith("- ")
        is_doubtful = (is_wordy and not is_web_notice) or (
            record.stamp.is_ios
            and plain == as_written
            and _is_marked_right_to_left(text, words.RIGHT_TO_LEFT_NOTICE)
        )
        if not created_at or is_doubtful:
            reason = "reads like a notice, not a message" if created_at else "no readable time"
            yield SetAside(f"line {record.line}", reason, record.body, _name(author), conversation)
            continue
        post = Post("", clock.read(created_at), _name(author), plain, conversation, name)
        post.is_private = True  # Groups too are by invitation.
        post.id_scope, post.edited_at = "moment", post.created_at if edited else None
        # Format 6 stored lines as written, notices included. Of forgotten ones it kept only
        # hashes, so the merge needs that reading to find them.
        if is_web_notice or words.DELETED.fullmatch(text.strip(MARKS)):
            post.kind, post.content = "deletion", ""
        if post.content != as_written or facts.former_name:
            post.formerly = Misreading(post.author, as_written, facts.former_name)
        elif record.is_marked and _PLACE.fullmatch(text):  # Format 14 took it for a file.
            post.formerly = Misreading(post.author, with_attachments("", [""]))
        yield post


def _records(file: File) -> Iterator[_Record]:
    first: Stamp | None = None
    opening: tuple[int, Stamp, bool] | None = None
    lines: list[str] = []
    size = 0
    for number, line in enumerate(file.lines(), start=1):
        stamp = read_stamp(line)
        first = first or stamp
        # A message may hold lines with stamps of their own, pasted from elsewhere.
        if (
            stamp
            and first
            and stamp.is_ios == first.is_ios
            and (stamp.spelling == first.spelling or _AUTHOR.match(line, stamp.end))
        ):
            if opening:
                yield _Record(opening[0], opening[1], "".join(lines).rstrip(), opening[2])
            opening = (number, stamp, line.startswith(_APP_MARK))
            lines, size = [line[stamp.end :]], 0
        elif (size := size + len(line)) > limits.MESSAGE_CHARACTERS:
            raise file.too_long()
        else:
            lines.append(line)
    if opening:
        yield _Record(opening[0], opening[1], "".join(lines).rstrip(), opening[2])


def _split_author(body: str, authors: Container[str]) -> tuple[str, str]:
    """Split a record into its author and its text. A notice has no author."""
    name, colon, text = body.partition(":")
    if colon and (name in authors or (text.startswith("\n") and "\n" not in name)):
        return name, text.lstrip(" \u00a0")
    named = _AUTHOR.match(body)
    return (named[1], body[named.end() :]) if named else ("", body)


def _is_notice_with_colon(author: str, text: str) -> bool:
    """Check whether the apparent author is only the start of a notice that has a colon."""
    if author.count(" ") < 2 and author.isascii():
        return False
    is_in_quotes = len(_QUOTE.findall(author)) % 2 == 1 and _QUOTE.search(text)
    return bool(is_in_quotes or (author.count(" ") > 2 and words.NOTICE_VERB.search(author)))


def _is_notice(record: _Record, text: str) -> bool:
    """Check whether the app wrote this text under someone's name."""
    own = text.lstrip(MARKS)
    if not (record.stamp.is_ios and text.startswith(_APP_MARK)):
        return bool(words.PLACEHOLDER.fullmatch(own))
    if words.DELETED.fullmatch(own) or _SHARED.match(own):
        return False
    return _normalise_media(record, text) == text


def _is_marked_right_to_left(text: str, wording: re.Pattern[str]) -> bool:
    return text.startswith(_APP_MARK_RTL) and bool(wording.search(text))


def _normalise_media(record: _Record, text: str) -> str:
    """Spell attachments in one way, so that exports with and without media agree."""
    first_line, _, caption = text.partition("\n")
    first_line = first_line.strip(MARKS)
    is_view_once = text == "null" and not record.stamp.is_ios
    if not text or is_view_once or words.MEDIA_LEFT_OUT.fullmatch(first_line):
        return with_attachments(caption, [""])
    if attached := words.ANDROID_FILE.fullmatch(first_line):
        return with_attachments(caption, [attached[1] or attached[2]])
    if not record.stamp.is_ios or _PLACE.fullmatch(text):
        return text
    if attached := words.IOS_FILE.search(text):
        return with_attachments(_remove_match(attached), [attached[1]])
    if _is_marked_right_to_left(text, words.LEFT_OUT) and len(text.split()) <= 6:
        return with_attachments("", [""])
    for own in _APP_TEXT.finditer(text):
        is_short = len(own[1].split()) <= 5 and not words.CALL.search(own[1])
        is_whole = record.is_marked and own[0] == text and not words.NOTICE_VERB.search(text)
        if is_short and (words.LEFT_OUT.search(own[1]) or (is_whole and not text.endswith("."))):
            return with_attachments(_remove_match(own), [""])
    return text


def _remove_match(match: re.Match[str]) -> str:
    return (match.string[: match.start()] + match.string[match.end() :]).strip(f" \n{MARKS}")


def _parse_time(stamp: Stamp, order: str) -> datetime | None:
    with suppress(ValueError):
        day = read_date(stamp.date, order)
        return datetime.combine(day, time(*stamp.clock)) if day else None
    return None


def _name(author: str) -> str:
    return _INVISIBLE.sub("", author).strip(MARKS).removeprefix("~").strip()


def _conversation(path: PurePosixPath, title: str) -> tuple[str, str]:
    """Return the chat's id and name, from the name of the file or of the zip around it."""
    for name in (path.name, path.parent.name):
        stem = re.sub(r"( ?\(\d\d?\)| - Copy| copy)?(?i:\.txt|\.zip)*$", "", _name(name), count=1)
        if named := words.FILE_NAME.fullmatch(stem):
            title = _name(named[named.lastindex or 0])
            break
    if title:
        return NAMED_BY_APP + digest("whatsapp", title), title
    stem = path.stem.strip("_")
    return NAMED_BY_GUESS + digest("whatsapp", path.parent.name, stem), stem
