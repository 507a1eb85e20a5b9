"""Reads Telegram Desktop's HTML export, which has no edit times and no chat or user ids."""

import re
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import PurePosixPath

from stack_pipeline.core.post import NO_ID_OR_TIME, NO_TEXT, Items, Place, Post, SetAside
from stack_pipeline.ingest.formats.telegram.page_content import (
    is_call,
    line,
    message_text,
    unread_parts,
)
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.html import (
    Element,
    find_all,
    find_child,
    has_class,
    parse_html,
    render,
)
from stack_pipeline.ingest.source import Export, NearbyFiles, Source

_COMPANIONS = r"files/.*"
_NAMELESS = "Deleted Account"
_NUMBER = re.compile(r"message(-?\d+)$")
_UNSUPPORTED = "This message is not supported by this version"
_VIA_BOT = re.compile(r"\s+via @\w+$")


def recognise(source: Source) -> Export | None:
    if not re.search(r'class="page_body chat_page"', source.head):
        return None
    return Export(_read(source.file, source.zone, source.neighbours), _COMPANIONS)


def _read(file: File, zone: tzinfo, neighbours: NearbyFiles) -> Items:
    source = file.read_page()
    if "</html>" not in source[-100:]:
        raise file.error("it ends too early, so the file is probably truncated")
    page = parse_html(source)
    titles = (one for header in find_all(page, "page_header") for one in find_all(header, "bold"))
    name = line(next((one for one in titles if has_class(one, "text")), None)) or _NAMELESS
    conversation = f"telegram-{name}"
    author, first_author, authors, notices = "", "", set(), set()
    for message in find_all(page, "message"):
        own_id, body = _number(message.get("id", "")), find_child(message, "body")
        if not has_class(message, "default") or body is None:
            notices.add(own_id)
            if (notice := line(body)).startswith(_UNSUPPORTED):
                yield SetAside(f"message {own_id}", NO_TEXT, notice, "", conversation)
            continue
        if not has_class(message, "joined"):  # Otherwise it is by the author of the one before.
            author = _name(body)
            authors.add(author)
        stamp = find_child(body, "date")
        created_at = _time(stamp.get("title", ""), zone) if stamp is not None else None
        if not own_id or not created_at:
            yield SetAside(f"message {own_id}", NO_ID_OR_TIME, render(body), author, conversation)
            continue
        parent, forward = _parent(body), _forwarded_body(body)
        if forward is not None:  # A run of forwards names their author once.
            first_author = _name(forward) or first_author
        own = body if forward is None else forward
        post = Post(
            id=f"{conversation}-{own_id}",
            id_scope="local",  # Two chats may have one name.
            created_at=created_at,
            author=author,
            content=message_text(
                own, None if own is body or first_author == author else first_author
            ),
            conversation_id=conversation,
            conversation_name=name,
            reply_to=f"{conversation}-{parent}" if parent and parent not in notices else None,
            reactions=sum(map(_reactors, find_all(body, "reaction"))),
            unread=unread_parts(own),
        )
        yield post.as_withdrawn() if is_call(body) else post
    folder = file.path.parent
    is_listed = folder.name in neighbours.once(_direct_chats, folder.parent.parent)
    # A direct chat is named after the other person. So is a channel, but it has one author.
    if is_listed or name == _NAMELESS or (len(authors) == 2 and name in authors):
        yield Place(conversation, is_private=True)


def _direct_chats(neighbours: NearbyFiles, root: PurePosixPath) -> set[str]:
    """Return the folders of direct chats, from an account's list of its chats."""
    listing = neighbours.file(root / "lists" / "chats.html")
    return {
        PurePosixPath(entry.get("href", "")).parent.name
        for entry in (find_all(parse_html(listing.read_page()), "entry") if listing else ())
        if entry.get("href", "")
        and any(render(one) in ("private", "bot") for one in find_all(entry, "info"))
    }


def _time(title: str, zone: tzinfo) -> datetime | None:
    """Parse a message's time. The stated offset ignores daylight saving, but the clock does not."""
    clock, _, offset = title.partition(" UTC")
    with suppress(ValueError):
        moment = datetime.strptime(clock, "%d.%m.%Y %H:%M:%S")
        if not offset:
            return moment
        stated = datetime.fromisoformat(f"{moment}{offset}")
        seasons = (datetime(moment.year, month, 1, tzinfo=zone).utcoffset() for month in (1, 7))
        return moment if stated.utcoffset() == min(o for o in seasons if o is not None) else stated
    return None


def _parent(body: Element) -> str:
    links = (one for reply in find_all(body, "reply_to") for one in reply)
    return next((_number(link.get("href", "")) for link in links), "")


def _forwarded_body(body: Element) -> Element | None:
    """Return what a message forwards. Its first author's picture is `forwarded` too."""
    return next(
        (one for one in body if has_class(one, "forwarded") and has_class(one, "body")), None
    )


def _reactors(reaction: Element) -> int:
    """Count the people behind a reaction, who are shown as pictures or as a number."""
    count = line(find_child(reaction, "count"))
    is_number = count.isdecimal() and len(count) < 10
    return int(count) if is_number else len(find_all(reaction, "userpic")) or 1


def _name(body: Element) -> str:
    return _VIA_BOT.sub("", line(find_child(body, "from_name")))


def _number(reference: str) -> str:
    found = _NUMBER.search(reference)
    return found[1] if found else ""
