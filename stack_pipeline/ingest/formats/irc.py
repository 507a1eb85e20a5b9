"""Reads the IRC logs of irssi, WeeChat, ZNC, irclogs.ubuntu.com and similar loggers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from pathlib import PurePosixPath

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import NAMED_BY_APP, NAMED_BY_GUESS, Items, Place, Post, SetAside
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.spelled_dates import month_number
from stack_pipeline.ingest.parsing.times import WallClock
from stack_pipeline.ingest.source import Export, Source

_STAMP = re.compile(
    r"\[?(?:(?P<day>\d{4}-\d\d-\d\d)[ \xa0T])?"
    r"(?P<clock>\d\d?:\d\d(?::\d\d)?)(?:\.\d+)?(?P<utc>Z)?\]?"
)
_MESSAGE = re.compile(r"\s{0,4}<[\s@+%~&]?(?P<nick>[^\s<>]+)>(?:\s|$)")
_ACTION = re.compile(r"\s{0,4}\*\s[@+%~&]?(?P<nick>\S+)\s?")
# mIRC and HexChat write their notices as they write actions.
_STARRED_NOTICE = re.compile(
    r"\s*\* (?:(?:Joins|Parts|Quits): |Now talking (?:in|on) #|Topic (?:is '|for #)|\S+ (?:"
    r"\(\S+@\S+\) (?:has joined|has left|Quit)|has quit (?:IRC )?\("
    r"|is now known as \S+$|sets mode))"
)
_WEECHAT_MESSAGE = re.compile(r"\t[ @+%~&]?(?P<nick>[\w\[\]\\`^{|}]\S*)\t")
_NOTICE = re.compile(r"\s*($|---|===|\*\*\*|Session )")
_NEW_DAY = re.compile(
    r"(?:---\s(?:Log\sopened|Day\schanged)|Session\s(?:Start|Time):)\s+\S+\s+"
    r"(?:(?P<month>\S+)\s+(?P<day>\d\d?)|(?P<day_first>\d\d?)\.?\s+(?P<month_last>\S+))"
    r"\s+(?:[\d:]+\s+)?(?P<year>(?:19|20)\d\d)"
)
# IRC's own codes, and a terminal's.
_STYLE = re.compile(
    r"\x03(?:\d\d?(?:,\d\d?)?)?|\x04[0-9A-Fa-f]{6}|[\x02\x0f\x11\x16\x1d-\x1f]|\x1b\[[0-9;]{0,24}m"
)
_DATE = r"(?<!\d)((?:19|20)\d\d)[-_./]?(\d\d)[-_./]?(\d\d)(?!\d)"
_UBUNTU_PATH = re.compile(r"/\d{4}/\d\d/\d\d/(#|%23)[^/]+\.txt$")
# People quote each other in the same way, so only a nick that says so counts as a bridge.
_BRIDGE = re.compile(r"bridge|relay|discord|slack|telegram|matrix|gitter|bot\d*_*$", re.IGNORECASE)
_RELAYED = re.compile(r"(?:\[\w+\] )?<@?([^<>]{1,64})> ")
_BOT = re.compile(r"(?:^bot|[-_]bot|Bot|Serv)\d*_*$|^ubot")


def recognise(source: Source) -> Export | None:
    lines = [line for line in _STYLE.sub("", source.head).split("\n") if line.strip()]
    rests = [line[stamp.end() :] for line in lines if (stamp := _STAMP.match(line))]
    unstamped_notices = sum(bool(_NOTICE.match(line)) for line in lines)
    has_talk = any(_MESSAGE.match(rest) or _ACTION.match(rest) for rest in rests)
    is_weechat = bool(rests and _STAMP.match(lines[0])) and any(map(_WEECHAT_MESSAGE.match, rests))
    has_notices = any(rest.lstrip().startswith(("-!-", "***", "-->")) for rest in rests)
    is_log = has_talk or is_weechat or has_notices or unstamped_notices == len(lines) > 0
    if not is_log or 2 * (len(rests) + unstamped_notices) <= len(lines):
        return None
    conversation, name = _channel(source.file.path)
    items = _read(source.file, conversation, name)
    if conversation.startswith(NAMED_BY_GUESS):
        items = _detect_direct_chat(items, source.file.path, conversation, name)
        return Export(items, may_be_renamed=True)
    return Export(items)


def _detect_direct_chat(items: Items, path: PurePosixPath, conversation: str, name: str) -> Items:
    """Yield the items, then a private place if the log looks like a direct chat."""
    nicks = set()
    for item in items:
        if isinstance(item, Post):
            nicks.add(item.author.lower())
        yield item
    is_named_after_one = any(f"_{name.lower()}".endswith(f"_{nick}") for nick in nicks)
    # Of a channel that has a file for each day, some day has only two speakers.
    is_of_two = 0 < len(nicks) <= 2 and not _day_in(path)
    if is_named_after_one or is_of_two or path.suffix == ".weechatlog":
        yield Place(conversation, is_private=True)


def _read(file: File, conversation: str, name: str) -> Items:
    day, last = _day_in(file.path) or _day_before_first_change(file), None
    is_utc = bool(_UBUNTU_PATH.search(str(file.path)))
    clock = WallClock()
    for number, raw in enumerate(_lines(file), start=1):
        line = raw.rstrip("\n")
        if header := _NEW_DAY.match(line):
            day, last = _new_day(file, number, header), None
            continue
        stamp = _STAMP.match(line)
        moment = _parse_time(stamp, day or date.min) if stamp else None
        if not stamp or not moment:
            if not _NOTICE.match(line):
                yield SetAside(f"line {number}", "no readable time", line, "", conversation)
            continue
        if day and last and not stamp["day"] and last - moment > timedelta(hours=12):
            day, moment = day + timedelta(days=1), moment + timedelta(days=1)
        last = moment = clock.read(moment)
        if not (message := _parse_message(line[stamp.end() :])):
            continue
        if not (day or stamp["day"]):
            raise file.error(
                "this IRC log has times but no date; put the day in the file's name, "
                "as in #channel_2024-03-19.log"
            )
        nick, text = message
        yield Post(
            id=digest(text),
            id_scope="moment",
            created_at=moment.replace(tzinfo=UTC) if is_utc or stamp["utc"] else moment,
            author=nick,
            content=text,
            conversation_id=conversation,
            conversation_name=name,
            is_bot=bool(_BOT.search(nick)),
        )


def _lines(file: File) -> Iterator[str]:
    """Yield the lines without their colour and style codes.

    A log holds the bytes that each speaker's client sent. By IRC's convention they are UTF-8 where
    that is valid, and otherwise in the channel's code page.
    """
    if file.encoding.startswith(("utf-16", "utf-32")):  # An editor has saved the whole log.
        yield from (_STYLE.sub("", line) for line in file.lines())
        return
    code_page = file.code_page or ("cp1252" if file.encoding.startswith("utf") else file.encoding)
    for line in file.lines("latin-1"):  # This codec gives each byte as it is.
        raw = _STYLE.sub("", line).encode("latin-1")
        is_utf8 = raw.decode(errors="ignore").encode() == raw
        try:
            yield raw.decode("utf-8-sig" if is_utf8 else code_page)
        except UnicodeError:
            raise file.wrong_encoding() from None


def _parse_message(rest: str) -> tuple[str, str] | None:
    """Return the nick and the text of a line after its time, or None for a notice."""
    if (action := _ACTION.match(rest)) and not _STARRED_NOTICE.match(rest):
        return action["nick"], f"{action['nick']} {rest[action.end() :]}"
    if not (message := _MESSAGE.match(rest) or _WEECHAT_MESSAGE.match(rest)):
        return None
    nick, text = message["nick"], rest[message.end() :]
    if _BRIDGE.search(nick) and (relayed := _RELAYED.match(text)):
        return relayed[1].replace("\u200b", ""), text[relayed.end() :]
    return nick, text


def _parse_time(stamp: re.Match[str], day: date) -> datetime | None:
    with suppress(ValueError):
        hour, minute, second = map(int, f"{stamp['clock']}:0".split(":")[:3])
        own_day = date.fromisoformat(stamp["day"]) if stamp["day"] else day
        return datetime.combine(own_day, time(hour, minute, second))
    return None


def _new_day(file: File, number: int, header: re.Match[str]) -> date:
    month = month_number(header["month"] or header["month_last"])
    with suppress(ValueError):
        return date(int(header["year"]), month, int(header["day"] or header["day_first"]))
    raise file.error(f"line {number}: cannot read the date in {header[0]!r}")


def _day_before_first_change(file: File) -> date | None:
    """Infer the first day of an irssi log that has lost its opening line."""
    for number, line in enumerate(_lines(file), start=1):
        if header := _NEW_DAY.match(line):
            is_change = "changed" in header[0]
            return _new_day(file, number, header) - timedelta(days=1) if is_change else None
    return None


def _day_in(path: PurePosixPath) -> date | None:
    """Return the date in the file's name or in the nearest folders, or None."""
    nearby = "/".join(path.with_suffix("").parts[-4:]) if path.stem.strip(".") else ""
    for pattern, text in ((_DATE, path.name), (rf"{_DATE}(?:/[^/]*)?$", nearby)):
        for parts in re.findall(pattern, text):
            with suppress(ValueError):
                return date(*map(int, parts))
    return None


def _channel(path: PurePosixPath) -> tuple[str, str]:
    """Return the channel's id and name. Folders get renamed, so only a file names the network."""
    stem = re.sub(r"(\.(log|txt|weechatlog))?(\.\d)?$", "", path.name).replace("%23", "#")
    stem = re.sub(rf"{_DATE}| \(\d+\)$|[-_.]\d{{4}}-\d\d$", "", stem).strip("-_. ")
    for name in (stem, path.parent.name):
        network, sign, channel = name.partition("#")
        if channel := channel.lstrip("#") if sign else "":
            return NAMED_BY_APP + digest("irc", network.lower(), channel.lower()), channel
    name = stem or path.parent.name
    return NAMED_BY_GUESS + digest("irc", name), re.sub(r"^irc\.[^.]+\.", "", name)
