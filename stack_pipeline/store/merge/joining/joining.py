"""Joins the files of an import to the chats that hold their messages under other ids.

It works on the table `posts`, before the merge, which then finds those messages known. A joined
message keeps its key.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from zoneinfo import ZoneInfo

from stack_pipeline.core.errors import InputError
from stack_pipeline.store.db.database import (
    Connection,
    Row,
    among,
    column,
    column_types,
    insert,
    scalar,
)
from stack_pipeline.store.merge.joining import loading
from stack_pipeline.store.merge.joining.chats import MINUTE, SECOND, UNKNOWN, Chat, Copy
from stack_pipeline.store.merge.joining.judging import compare, is_own
from stack_pipeline.store.merge.joining.rewriting import Rewriter, is_richer
from stack_pipeline.store.merge.pairing import text_hash

_TAKEN_OVER = (
    *("id", "family", "created_at", "day", "author", "is_bot"),
    *("conversation_id", "conversation_name"),
)


@dataclass(slots=True)
class Joined:
    """What joining found in one import."""

    takeovers: list[Row] = field(default_factory=list)  # posts, with the keys of stored messages
    moves: set[tuple[str, str]] = field(default_factory=set)  # from which conversation to which
    lasting: dict[str, str] = field(default_factory=dict)  # those that hold for later imports
    remarks: list[str] = field(default_factory=list)  # for the user


def join_posts(connection: Connection) -> Joined:
    """Rewrite the posts whose chat is known under other ids. The archive is only read."""
    earlier = loading.earlier_joins(connection)
    if not (earlier or loading.may_lack_ids(connection)):
        return Joined()
    neighbours = loading.neighbours(connection)
    for own, other in earlier.items():
        neighbours[own].add(other)
    joined = Joined(remarks=[_doubled(name) for name in loading.doubled(connection)])
    if not neighbours:
        return joined
    ids = set(neighbours).union(*neighbours.values())
    zone = ZoneInfo(scalar(connection, "SELECT value FROM facts WHERE name = 'timezone'") or "UTC")
    joiner = _Joiner(loading.stored(connection, ids), neighbours, zone, joined)
    joiner.join(loading.files(connection, ids), earlier)
    names = [name for name, _ in column_types(connection, "posts")]
    rows = [{name: row[name] for name in names} for row in joiner.changed]
    changed = among("sequence", (row["sequence"] for row in rows))
    connection.execute(f"DELETE FROM posts WHERE {changed}")
    insert(connection, "posts", rows)
    return joined


def take_over(connection: Connection, joined: Joined) -> set[date]:
    """Give stored messages the identity that a richer format has for them. Return their days."""
    if not joined.takeovers:
        return set()
    names = ("key", "thread_id", "thread_title", *_TAKEN_OVER)
    connection.execute(
        f"CREATE TEMP TABLE takeovers AS SELECT {', '.join(names)} FROM posts LIMIT 0"
    )
    insert(connection, "takeovers", [{n: row[n] for n in names} for row in joined.takeovers])
    sql = """
        SELECT DISTINCT day FROM messages WHERE key IN (SELECT key FROM takeovers)
            OR conversation_id IN (SELECT thread_id FROM takeovers WHERE id ^@ 'discord-')
    """
    days = column(connection, sql)
    connection.execute(
        f"""
        UPDATE messages SET {", ".join(f"{name} = t.{name}" for name in _TAKEN_OVER)}
        FROM takeovers t WHERE messages.key = t.key;
        -- A thread's CSV does not name its channel, so it was a conversation of its own.
        UPDATE messages m SET conversation_id = t.conversation_id, thread_id = t.thread_id,
            conversation_name = t.conversation_name, thread_title = t.thread_title
        FROM (SELECT DISTINCT ON (thread_id) * FROM takeovers WHERE id ^@ 'discord-') t
        WHERE m.conversation_id = t.thread_id AND t.thread_id != t.conversation_id;
        UPDATE past_texts SET family = t.family, created_at = t.created_at
        FROM takeovers t WHERE past_texts.key = t.key;
        """
    )
    return {*days, *(row["day"] for row in joined.takeovers)}


def save_joins(connection: Connection, joined: Joined) -> None:
    """Note the joins, and make each conversation private that a private one has joined."""
    for source, target in joined.lasting.items():
        hashes = [text_hash(f"conversation {one}") for one in (source, target)]
        connection.execute("DELETE FROM joined_chats WHERE source = ?", hashes[:1])
        connection.execute("INSERT INTO joined_chats VALUES (?, ?)", hashes)
    for source, target in sorted(joined.moves):
        if scalar(connection, "SELECT is_private FROM places WHERE hash = md5(?)", [source]):
            connection.execute("DELETE FROM places WHERE hash = md5(?)", [target])
            connection.execute(
                "INSERT INTO places (hash, is_private) SELECT md5(?), true", [target]
            )


class _Joiner:
    """Joins files one by one. The new messages of each are known to those after it."""

    def __init__(
        self,
        chats: dict[str, Chat],
        neighbours: Mapping[str, set[str]],
        zone: ZoneInfo,
        joined: Joined,
    ) -> None:
        self.changed: list[Row] = []
        self.joined = joined
        self._chats, self._neighbours, self._zone = chats, neighbours, zone
        self._unplaced = chats.pop(loading.UNPLACED)
        self._targets: dict[str, Chat] = {}  # where the files of each conversation went

    def join(self, files: Iterable[Chat], earlier: Mapping[str, str]) -> None:
        """Join the files. `earlier` maps conversations to those that they have joined before."""
        self._targets = {own: self._chats[other] for own, other in earlier.items()}
        alone = []
        for file in sorted(files, key=_poverty):
            file.has_joined = earlier.get(file.id)
            alone += [file] * (not self._join(file))
        # A log has a file for each day, and only some of them overlap the other log.
        for file in alone:
            if target := self._targets.get(file.id):
                self._rewrite(file, target, {})

    def _join(self, file: Chat) -> bool:
        """Join a file to the chats that have its messages. Return whether any has."""
        found = [compare(file, chat, self._unplaced) for chat in self._candidates(file)]
        found.sort(key=lambda one: _rank(file, one.alignment.chat, one.alignment.pairs))
        pairs: dict[Copy, Copy] = {}
        for comparison in found:  # The best comes last, and wins.
            pairs |= comparison.alignment.pairs
        pairs |= {p: o for one in found for p, o in one.alignment.pairs.items() if is_own(p, o)}
        target = found[-1].alignment.chat if pairs else self._chats[file.id]
        # Someone who has forgotten one half of a doubled chat still wants the other.
        if self._chats[file.id].copies if target.is_forgotten else is_richer(file):
            target = self._chats[file.id]
        if redated := self._pairs_on_swapped_dates(file, pairs):
            # If its own messages are here, the user is correcting the order for the whole chat.
            if not any(is_own(post, other) for post, other in pairs.items()):
                raise InputError(
                    f"another export of {file.name!r} has the same messages with day and month "
                    "swapped; import each of the two by itself, with its own --date-order"
                )
            pairs |= redated
        if not pairs:
            if chat := next((one.alignment.chat for one in found if one.needs_name), None):
                raise InputError(_needs_name(file, chat))
            unsure = [one.alignment.chat for one in found if one.is_unsure]
            self.joined.remarks += [_kept_apart(file, chat) for chat in unsure[:1]]
        rows = self._rewrite(file, target, pairs) if pairs else {}
        target.add(_as_known(post, rows.get(post)) for post in file.copies if post not in pairs)
        return bool(pairs)

    def _candidates(self, file: Chat) -> list[Chat]:
        ids = {file.id, *self._neighbours.get(file.id, ())}
        ids |= {own for own, others in self._neighbours.items() if file.id in others}
        ids |= {self._targets[one].id for one in ids if one in self._targets}
        chats = (self._chats[one] for one in sorted(ids - {loading.UNPLACED}))
        return [chat for chat in chats if chat.copies or chat.id == file.id]

    def _rewrite(self, file: Chat, target: Chat, pairs: Mapping[Copy, Copy]) -> dict[Copy, Row]:
        rows, takeovers = Rewriter(file, target, pairs, self._zone).rows()
        self.changed += [row for post, row in rows.items() if row != post.row]
        self.joined.takeovers += takeovers
        holders = {other.row["conversation_id"] for other in pairs.values()} | {target.id}
        for chat in (self._chats[one] for one in holders - {file.id, loading.UNPLACED}):
            if file.id not in chat.threads and chat.id not in file.threads:
                self.joined.moves.add((chat.id, file.id) if is_richer(file) else (file.id, chat.id))
        if target.id != file.id:
            self._targets[file.id] = target
            if file.is_one_chat and not target.id.startswith(UNKNOWN):
                self.joined.lasting[file.id] = target.id
            remark = f"{file.name!r} is the same chat as {target.name!r}, and has joined it."
            if target.name not in ("", file.name) and not file.shares_id_with(target):
                self.joined.remarks += [remark] * (remark not in self.joined.remarks)
        return rows

    def _pairs_on_swapped_dates(self, file: Chat, pairs: Mapping[Copy, Copy]) -> dict[Copy, Copy]:
        """Pair the other posts with messages that a chat has with day and month swapped."""
        posts = {
            replace(post, time=round(post.row["swapped_at"].timestamp() * SECOND)): post
            for post in file.copies
            if post.row["swapped_family"] and post not in pairs
        }
        swapped = Chat(file.id, has_joined=file.has_joined)
        swapped.add(posts)
        for chat in self._candidates(file) if posts else ():
            found = compare(swapped, chat, self._unplaced).alignment
            # A reminder may come at the same time on 3 April and 4 March, but a dialogue does not.
            people = {post.person for post, _ in found.anchors}
            if len(people) > 1 and len(found.anchors) > (1 if pairs else 2):
                return {posts[post]: other for post, other in found.pairs.items()}
        return {}


def _poverty(file: Chat) -> tuple[bool, bool, int, bool]:
    """Order files so that a message is stored from the format that says most about it."""
    first = file.copies[0]
    return not is_richer(file), file.is_titled, first.step, first.row["on_wall_clock"]


def _rank(file: Chat, chat: Chat, pairs: Mapping[Copy, Copy]) -> tuple[int, int, bool]:
    """Prefer the chat that has the file's own messages, and then the one that has the most."""
    own = sum(is_own(post, other) for post, other in pairs.items() if other.row["conversation_id"])
    return own, len(pairs), file.shares_name_with(chat)


def _as_known(post: Copy, row: Row | None) -> Copy:
    """Return a new post as later files of the import meet it."""
    if row is None:
        return post
    time = post.time + round((row["created_at"] - post.row["created_at"]).total_seconds() * SECOND)
    return Copy(row | {"author_hash": text_hash(row["author"])}, time, post.step)


def _kept_apart(file: Chat, chat: Chat) -> str:
    other = "the archive" if chat.name in ("", file.name) else repr(chat.name)
    return (
        f"{file.name!r} has words that {other} has too, but that does not show that they are the "
        "same messages, so both are kept."
    )


def _needs_name(file: Chat, chat: Chat) -> str:
    if chat.is_nameless and not chat.copies[0].is_stored:
        file, chat = chat, file
    # As its own kind of phone names it, so that it does not replace the other file.
    name = f"WhatsApp Chat {'with' if file.copies[0].step == MINUTE else '-'} {chat.name}.txt"
    way = "put its own name there" if file.is_nameless else "export it again once it has grown"
    return (
        f"{file.name!r} seems to be {chat.name!r} from another phone, but they share too little "
        f"to be sure; if it is, rename its file to {name!r} (or .zip), "
        f"and if it is another chat, {way}"
    )


def _doubled(name: str) -> str:
    return (
        f"The archive seems to hold messages of {name!r} twice, from two formats. "
        "To have them once, import the exports into a new workspace."
    )
