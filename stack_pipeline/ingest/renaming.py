"""Detects a renamed conversation or contact by the messages that it shares with the archive."""

from collections.abc import Callable, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import NAMED_BY_APP, NAMED_BY_GUESS, Items, Place, Post
from stack_pipeline.ingest import limits
from stack_pipeline.ingest.parsing.times import in_utc
from stack_pipeline.ingest.staging import clean, display_name
from stack_pipeline.store.archive.identity import FORGOTTEN_AUTHOR, Fingerprint, KnownConversation
from stack_pipeline.store.merge.pairing import text_hash

_MIN_SHARED_MESSAGES = 20  # People do send the same few lines to two groups.
_MIN_DISTINCTIVE_LENGTH = 12  # characters. Two people may write a shorter text in the same minute.


class RenameDetector:
    """Matches files to known conversations. `stored` loads those between two times, by id."""

    def __init__(
        self, zone: ZoneInfo, stored: Callable[[datetime, datetime], dict[str, KnownConversation]]
    ) -> None:
        self._zone = zone
        self._stored = stored
        self._read: dict[str, KnownConversation] = {}

    def apply(self, items: Items) -> Items:
        """Yield one file's items, moved into the known conversation that they continue, if any."""
        all_items = list(items)
        posts = [item for item in all_items if isinstance(item, Post)]
        if fingerprints := {self._fingerprint(post) for post in posts if _can_match(post)}:
            own_id, name = posts[0].conversation_id, posts[0].conversation_name
            # One misnamed conversation may hold several chats. Their messages are moved out of it.
            misnamed = posts[0].formerly.conversation if posts[0].formerly else None
            known = [
                *self._stored(min(fingerprints)[0], max(fingerprints)[0]).items(),
                *self._read.items(),
            ]
            if any(isinstance(item, Place) and item.is_private for item in all_items):
                # Its messages would become public in a channel.
                known = [one for one in known if not one[0].startswith(NAMED_BY_APP)]
            # Unlike IRC and Discord, WhatsApp has only private chats, and no ids of authors.
            has_channels = not posts[0].is_private or posts[0].author_id
            matches = [
                (
                    other_id == own_id,
                    len(fingerprints & other.fingerprints),
                    other_id,
                    other.name or name,
                )
                for other_id, other in known
                if (not misnamed or other.name != misnamed or misnamed == name)
                and _is_same_conversation(fingerprints, other.fingerprints, own_id, other_id)
                and not (has_channels and other_id != own_id and _is_pasted(fingerprints, other))
            ]
            *_, own_id, name = max(matches, default=(False, 0, own_id, name))
            for post in posts:
                post.conversation_id, post.conversation_name = own_id, name
            for other_id, other in known:
                if other_id == own_id and self._restore_authors(posts, fingerprints, other):
                    fingerprints = {self._fingerprint(post) for post in posts if _can_match(post)}
            read = self._read.setdefault(own_id, KnownConversation(name))
            read.fingerprints |= fingerprints
            names = {display_name(author) for author in {post.author for post in posts}}
            read.authors |= {text_hash(author): author for author in names}
        yield from all_items

    def _restore_authors(
        self, posts: Sequence[Post], ours: set[Fingerprint], known: KnownConversation
    ) -> bool:
        """Give renamed contacts their stored names again. Return whether any were found.

        An export names people as the phone does that day. Both names get one author id, by which
        `forget` finds them. Posts of a forgotten contact are marked as forgotten.
        """
        if len({any(time.second for time, *_ in side) for side in (ours, known.fingerprints)}) > 1:
            return False  # They are from two kinds of phone, which the merge joins.
        gone = {author for _, author, _ in known.fingerprints} - {author for _, author, _ in ours}
        theirs = {
            (time, text): author for time, author, text in known.fingerprints if author in gone
        }
        # A file may hold only a part of its first and last minute.
        edges = (min(ours)[0], max(ours)[0])
        former = {
            author: theirs[time, text]
            for time, author, text in sorted(ours - known.fingerprints)
            if (time, text) in theirs and time not in edges
        }
        until = {author: time for time, author, _ in sorted(known.fingerprints) if author in gone}
        for post in posts if theirs else ():
            if not limits.is_plausible(post.created_at):
                continue
            time, author, text = self._fingerprint(post)
            old, writer = former.get(author), theirs.get((time, text))
            if old in known.authors:
                own_id = f"renamed-{digest(post.conversation_id, old)[:12]}"
                post.author_id = post.author_id or own_id
                post.author = known.authors[old] if time <= until[old] else post.author
            elif old in known.forgotten or (
                writer
                and writer not in known.authors
                and (old or len(post.content) >= _MIN_DISTINCTIVE_LENGTH)
            ):
                post.author_id = FORGOTTEN_AUTHOR
        return bool(former)

    def _fingerprint(self, post: Post) -> Fingerprint:
        author, text = display_name(post.author), clean(post.content)
        return in_utc(post.created_at, self._zone), text_hash(author), text_hash(text)


def _can_match(post: Post) -> bool:
    return post.kind == "message" and not post.edited_at and limits.is_plausible(post.created_at)


def _is_pasted(ours: set[Fingerprint], known: KnownConversation) -> bool:
    """Check for a few lines of one person, who may have put them in a channel and a direct chat."""
    shared = ours & known.fingerprints
    is_few = len(shared) < min(len(ours), _MIN_SHARED_MESSAGES)
    return is_few and len({author for _, author, _ in shared}) == 1


def _is_same_conversation(ours: set[Fingerprint], theirs: set[Fingerprint], *ids: str) -> bool:
    """Check whether two sets of messages agree on most of the time that both cover."""
    shared = len(ours & theirs)
    # Renaming a contact renames their chat too, and changes the author of half of it.
    same_words = {(time, text) for time, _, text in ours} & {(t, text) for t, _, text in theirs}
    shared = max(shared, len(same_words)) if len(same_words) >= _MIN_SHARED_MESSAGES else shared
    is_guess = any(one.startswith(NAMED_BY_GUESS) for one in ids)
    if shared < (1 if is_guess or ids[0] == ids[1] else _MIN_SHARED_MESSAGES):
        return False
    start, end = max(min(ours)[0], min(theirs)[0]), min(max(ours)[0], max(theirs)[0])
    covered = [sum(start <= m[0] <= end for m in side) for side in (ours, theirs)]
    writers = {author for time, author, text in ours if (time, text) in same_words}
    if len(writers) < 2 and ids[0] != ids[1]:  # A feed may be most of two chats.
        return shared >= min(covered) and (2 if is_guess else 1) * shared >= max(covered)
    return 2 * shared > min(covered)
