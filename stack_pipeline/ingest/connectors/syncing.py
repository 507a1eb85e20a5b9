"""Fetches what is new from live connections, and saves each batch together with its cursors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

from stack_pipeline.core.errors import InputError, explain
from stack_pipeline.core.post import Item, Place, Post, SetAside
from stack_pipeline.ingest.connectors.client import (
    FatalServiceError,
    NoChannelsError,
    RefusalError,
    ServiceError,
)
from stack_pipeline.ingest.connectors.connecting import open_connector
from stack_pipeline.ingest.connectors.connector import (
    Channel,
    Connector,
    Page,
    SyncState,
    is_wanted,
    moment,
)
from stack_pipeline.ingest.importing import import_items
from stack_pipeline.ingest.report import ImportReport
from stack_pipeline.ingest.staging import check_sizes
from stack_pipeline.store.archive import syncs
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.workspace import Workspace

BATCH_ITEMS = 10_000
BATCH_SECONDS = 10.0  # the most work that a killed sync loses
UNFINISHED = "its last sync has not finished"
_FAILURES_IN_A_ROW = 3  # of channels; then it is the service that is down
_PROBLEMS_SHOWN = 3

# Receives the share of the channels that is done, and what is being read.
Progress = Callable[[float, str], None]


@dataclass(slots=True)
class SyncReport:
    name: str
    imported: ImportReport = field(default_factory=ImportReport)
    error: str | None = None

    def counts(self) -> dict[str, int]:
        names = (
            "new",
            "edited",
            "deleted",
            "restored",
            "moved",
            "forgotten",
            "set_aside",
            "unread",
        )
        return {name: getattr(self.imported, name) for name in names}

    def describe(self) -> str:
        # A sync reads its window again, so the known messages are no news.
        return f"{self.name}: {replace(self.imported, known=0).describe()}"


def sync_all(workspace: Workspace, progress: Progress | None = None) -> list[SyncReport]:
    return [sync(workspace, name, progress) for name in workspace.settings.connections]


def sync(workspace: Workspace, name: str, progress: Progress | None = None) -> SyncReport:
    """Sync one connection. A failure is reported and stored, and what was fetched is kept."""
    settings = workspace.settings.connections[name]
    with workspace.writing():
        batch = _Batch(workspace, name, SyncState(workspace, name, settings))
        problems = [UNFINISHED]
        try:
            with open_connector(workspace, name, batch.state) as connector:
                problems = _read(connector, batch, progress or (lambda *_: None))
        except Exception as error:  # Whatever one service answers, the others get their turn.
            problems = [explain(error)]
        finally:
            more = len(problems) - _PROBLEMS_SHOWN
            shown = problems[:_PROBLEMS_SHOWN] + [f"and {more:,} more"] * (more > 0)
            batch.report.error = "; ".join(shown) or None
            batch.save(batch.report.error)
    return batch.report


class _Batch:
    """Collects whole pages, and saves them with their cursors in one transaction."""

    def __init__(self, workspace: Workspace, name: str, state: SyncState) -> None:
        self.state = state
        self.report = SyncReport(name)
        self.fetched = 0
        self.has_moved = False  # whether a chat has, out of reach
        self._workspace = workspace
        self._pages: list[tuple[list[Item], dict[str, Any]]] = []
        self._saved = 0
        self._saved_at = monotonic()

    def add(self, page: Page) -> None:
        items = [
            _set_aside_if_too_large(item)
            for item in page.items
            if page.updates_stored or self._is_kept(item)
        ]
        for item in items:
            if isinstance(item, Post):  # Only the listing makes a channel public.
                item.is_private = item.is_private or None
        self._pages.append((items, page.cursors))
        self.fetched += sum(not isinstance(item, Place) for item in items)
        if (
            self.fetched - self._saved >= BATCH_ITEMS
            or monotonic() - self._saved_at > BATCH_SECONDS
        ):
            self.save(UNFINISHED)

    def save(self, error: str | None) -> None:
        items = [item for own, _ in self._pages for item in own]
        cursors = {place: at for _, moved in self._pages for place, at in moved.items()}
        name = self.report.name

        def note(connection: Connection) -> None:
            syncs.save_cursors(connection, name, self.state.origin, cursors)
            syncs.record(connection, name, moment(self.state.now), error, self.has_moved)

        self.report.imported += import_items(self._workspace, name, items, also=note)
        self._pages, self._saved, self._saved_at = [], self.fetched, monotonic()

    def _is_kept(self, item: Item) -> bool:
        if not isinstance(item, Post) or item.kind != "message":
            return True
        return item.created_at.timestamp() >= self.state.since


def _set_aside_if_too_large(item: Item) -> Item:
    """Set an oversized post aside. If it were refused, no sync could get past it."""
    if not isinstance(item, Post):
        return item
    try:
        check_sizes("too large", item)
    except InputError as error:
        whose = (item.author, item.conversation_id, item.author_id)
        return SetAside(f"id {item.id}", str(error), item.content, *whose)
    return item


def _privacy_page(connector: Connector, channels: Sequence[Channel]) -> Page:
    """Return each channel's privacy. One that is no longer listed counts as private."""
    listed = [*channels, *connector.skipped_channels]
    ids = sorted({one.id for one in listed})
    places = [
        Place(
            connector.conversation(one.id),
            one.is_private or one.is_direct,
            "" if one.is_direct else one.name,
        )
        for one in listed
    ]
    # Leaving a channel whose chat has moved on is no sign that it was closed.
    replaced = {older for one in listed for older in one.replaces}
    still_open = {
        one.id for one in connector.left_channels if not (one.is_private or one.is_direct)
    }
    for own_id in set(connector.state.listed).difference(ids, replaced & still_open):
        places.append(Place(connector.conversation(own_id), is_private=True))
    return Page(places, {syncs.LISTED: ids})


def _read(connector: Connector, batch: _Batch, progress: Progress) -> list[str]:
    """Read every wanted channel, and return what kept any from being read."""
    chosen, name = connector.settings.channels, batch.report.name
    try:
        channels = connector.list_channels().channels
    except NoChannelsError:
        batch.add(_privacy_page(connector, []))
        raise
    batch.add(_privacy_page(connector, channels))
    wanted = [one for one in channels if is_wanted(one, connector.settings)]
    problems = [f"#{one.name}: {one.moved}" for one in wanted if one.moved]
    batch.has_moved = bool(problems)
    unlisted = sorted(set(chosen).difference(*((one.id, *one.replaces) for one in wanted)))
    problems += [f"the channel {own_id} can no longer be seen" for own_id in unlisted]
    # Taking the bot out of a channel is how one stops reading it, unless it was chosen.
    problems += [
        f"#{one.name}: {one.obstacle}" for one in wanted if one.obstacle and one.is_among(chosen)
    ]
    if all(one.obstacle for one in wanted) and not problems:
        problems.append("no channel can be read; `stacks connect` says why")
    left = [one for one in connector.left_channels if is_wanted(one, connector.settings)]
    readable = [one for one in (*wanted, *left) if not one.obstacle]
    failures = 0
    for done, channel in enumerate(readable):
        try:
            for page in connector.pages(channel):
                batch.add(page)
                progress(done / len(readable), f"{name}, {batch.fetched:,} messages read")
            failures = 0
        except FatalServiceError:
            raise
        except ServiceError as error:
            problems.append(f"#{channel.name}: {error}")
            failures += not isinstance(error, RefusalError)
            if failures == _FAILURES_IN_A_ROW:
                break
    return problems
