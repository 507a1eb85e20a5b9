"""Posts what each recipient has not had yet, and notes every step in the outbox and the log."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime
from time import sleep

from filelock import FileLock, Timeout

from stack_pipeline.core import ids
from stack_pipeline.core.errors import BusyError, StacksError
from stack_pipeline.core.sharing import Audience
from stack_pipeline.services.connections import stale_source_notes
from stack_pipeline.services.delivery import due
from stack_pipeline.services.delivery.layout import lay_out, split
from stack_pipeline.services.delivery.periods import first_start
from stack_pipeline.services.delivery.recipients import SENDERS, check_name, sender_for
from stack_pipeline.services.delivery.reports import Report
from stack_pipeline.services.digest.building import digest_of_period
from stack_pipeline.services.digest.records import Digest
from stack_pipeline.services.digest.written import written_digest
from stack_pipeline.services.sharing import access_among, conversations_of
from stack_pipeline.store.archive.arrivals import Arrivals
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.delivery import log, outbox
from stack_pipeline.store.delivery.log import Attempt, Outcome, Receipt
from stack_pipeline.store.delivery.news import Pending, find_news, pending_after
from stack_pipeline.store.delivery.outbox import Delivery
from stack_pipeline.store.sharing import seen_by
from stack_pipeline.store.workspace import Workspace

PAUSE_SECONDS = 1.0  # between the posts of one digest, as Slack asks
WAIT_SECONDS = 60  # for another process that is posting
_WAITING = "its messages wait to be analysed; `stacks run` does that"
_WORST_FIRST = ("failed", "accepted", "delivered", "waiting", "nothing_new")


def post_digests(
    workspace: Workspace,
    now: datetime | None = None,
    unfinished: date | None = None,
    names: Collection[str] | None = None,
) -> list[Report]:
    """Post to each recipient what it has not had, if its week has come. Return a report for each.

    A failure is reported and logged, not raised, and the next call tries again. `unfinished` is
    passed to `periods.first_start`. With `names`, which are those that `due_recipients` gave, only
    they are posted to, and each gets one digest a morning: a retry is not followed by a second.
    """
    chosen = [name for name in workspace.settings.recipients if names is None or name in names]
    if not chosen:
        return []
    with _delivery_lock(workspace):
        return [
            _Posting(workspace, name, now, unfinished).run(once_a_morning=names is not None)
            for name in chosen
        ]


def post_now(workspace: Workspace, name: str, now: datetime | None = None) -> Report:
    """Post to one recipient all that it has not had, whatever its weekday or its next retry."""
    check_name(workspace, name)
    today = (now or datetime.now(UTC)).astimezone(workspace.settings.zone).date()
    with _delivery_lock(workspace):
        return _Posting(workspace, name, now, today).run(on_any_day=True)


def raise_failures(reports: list[Report]) -> None:
    if failed := [f"{one.name}: {one.error}" for one in reports if one.error]:
        raise StacksError(f"not delivered, and kept for the next try: {'; '.join(failed)}")


@contextmanager
def _delivery_lock(workspace: Workspace) -> Iterator[None]:
    """Hold a lock of its own, as a slow service must not block imports with the writer's lock."""
    workspace.create()
    try:
        held = FileLock(workspace.root / "delivery.lock", mode=0o600).acquire(timeout=WAIT_SECONDS)
    except Timeout:
        raise BusyError(f"another process is posting the digest of {workspace.root}") from None
    with held:
        yield


class _Posting:
    """One recipient's turn: the delivery that failed last time, and then a new one."""

    def __init__(
        self, workspace: Workspace, name: str, now: datetime | None, unfinished: date | None
    ) -> None:
        self.workspace, self.name, self.unfinished = workspace, name, unfinished
        self.recipient = workspace.settings.recipients[name]
        self.view = seen_by(workspace, Audience.of(self.recipient))
        self.report = Report(name)
        zone = workspace.settings.zone
        self.clock: Callable[[], datetime] = lambda: (now or datetime.now(UTC)).astimezone(zone)
        self.began = self.clock()
        self._failures = 0  # in a row, before this turn
        self._open_entry: int | None = None  # the number of its `unfinished` entry in the log

    def run(self, on_any_day: bool = False, once_a_morning: bool = False) -> Report:
        with self.workspace.database.read() as connection:
            last, tried = (
                outbox.latest(connection, self.name),
                log.latest_digest(connection, self.name),
            )
        failed = last if last and not last.finished_at else None
        has_come = due.week_has_come(self.recipient, last, self.began.date(), self.began)
        self._failures = tried.failures if tried else 0
        self.report.was_due = bool(on_any_day or has_come or failed or (tried and tried.retry_at))
        try:
            if self.report.was_due:
                self._open_log_entry()
            known, owner = conversations_of(self.workspace), self.workspace.settings.sharing
            self.report.withheld = len(access_among(known, self.recipient, owner).withheld)
            if failed and not self._cancel_if_empty(failed):
                self._deliver(failed)
                is_todays = due.is_same_morning(
                    self.workspace.settings, failed.began_at, self.began
                )
                if not (on_any_day or has_come) or (once_a_morning and is_todays):
                    return self.report
            if self.report.was_due:
                self._post_what_is_new()
        except Exception as error:  # One recipient's failure must not stop the others.
            # Only our own errors are sure to quote no chat and no secret.
            is_ours = isinstance(error, StacksError)
            self.report.error = str(error) if is_ours else type(error).__name__
            with self.workspace.database.write() as connection:
                self._log(connection, replace(self._unsettled("failed"), error=self.report.error))
        return self.report

    def _cancel_if_empty(self, failed: Delivery) -> bool:
        """Cancel a failed delivery whose messages are all withheld now, so they are not skipped."""
        with self.view.database.read() as connection:
            if failed.sent or not self._is_analysed(connection, failed.arrivals):
                return False
            if find_news(connection, failed.arrivals, self._only, failed.starts_at)[0]:
                return False
        with self.workspace.database.write() as connection:
            outbox.cancel(connection, failed)
        return True

    def _post_what_is_new(self) -> None:
        with self.view.database.read() as connection:
            last = outbox.latest(connection, self.name)
            pending = self._pending(connection, last.arrivals.through if last else 0)
            start = (
                None if last else first_start(connection, self.recipient, pending, self.unfinished)
            )
            period, history = None, 0
            if last or start:
                period, history = find_news(connection, pending.ready, self._only, start)
        self.report.waiting = pending.waiting
        if period:
            with self.workspace.database.write() as connection:
                delivery = outbox.begin(connection, self.name, pending.ready, start, self.began)
            self._open_log_entry()
            self._deliver(delivery)
        elif pending.waiting:
            with self.workspace.database.write() as connection:
                self._log(connection, replace(self._unsettled("waiting"), messages=pending.waiting))
        else:
            self._note_nothing_new(pending.ready, history, is_first=last is None)

    def _note_nothing_new(self, arrivals: Arrivals, history: int, is_first: bool) -> None:
        """Pass over old history, but not what is withheld: the owner may be about to allow it."""
        self.report.history += history
        with self.workspace.database.write() as connection:
            if not history or find_news(connection, arrivals, self._only, None)[0]:
                arrivals = Arrivals(arrivals.after, arrivals.after)
            # A quiet week is noted, or the next message would be posted on whatever day it came.
            if arrivals.through > arrivals.after or (self.recipient.weekly and not is_first):
                quiet = outbox.begin(connection, self.name, arrivals, None, self.began)
                outbox.finish(connection, quiet, self.began)
            if self._open_entry:  # Otherwise a retry has just been logged, and that says enough.
                self._log(connection, Attempt(self.began, "digest", "nothing_new", history=history))

    def _deliver(self, delivery: Delivery) -> None:
        digest, history = self._build_digest(delivery)
        receipts = self._send(delivery, digest) if digest and digest.lines else []
        posts = delivery.posts + len(receipts)
        outcome: Outcome = "accepted" if posts else "nothing_new"
        if set(receipts) == {"delivered"}:
            outcome = "delivered"
        attempt = Attempt(self.began, "digest", outcome, posts, history=history)
        if digest and posts:
            self.report.messages += digest.message_count
            first, last = digest.first_day, digest.last_day
            attempt = replace(
                attempt, messages=digest.message_count, first_day=first, last_day=last
            )
        self.report.history += history
        with self.workspace.database.write() as connection:
            outbox.finish(connection, delivery, self.clock())
            self._log(connection, attempt)
        self._failures = 0

    def _build_digest(self, delivery: Delivery) -> tuple[Digest | None, int]:
        """Return a delivery's digest, if it has one, and how many of its messages are old history.

        It is built anew for each try, so that it omits what was forgotten meanwhile.
        """
        with self.view.database.read() as connection:
            if not self._is_analysed(connection, delivery.arrivals):
                raise StacksError(_WAITING)
            period, history = find_news(
                connection, delivery.arrivals, self._only, delivery.starts_at
            )
            if period is None:
                return None, history
            reader = self.recipient.reader or None
            digest = digest_of_period(connection, period, self.workspace.settings, reader)
        return replace(digest, behind=tuple(stale_source_notes(self.view))), history

    def _send(self, delivery: Delivery, digest: Digest) -> list[Receipt]:
        """Send the lines that have not gone out yet. Return a receipt for each post."""
        sender = sender_for(self.workspace, self.name)
        if self.workspace.settings.has_writer:
            # The cache alone would not keep a retry free: it has no reply that was refused, and a
            # later message can change the request.
            digest = written_digest(self.view, digest, stored_only=delivery.writer_was_asked)
            with self.workspace.database.write() as connection:
                outbox.record_writing(connection, delivery)
        receipts = []
        for part in split(lay_out(digest).without(delivery.sent), sender.fits):
            if self.report.posts:
                sleep(PAUSE_SECONDS)
            which = (delivery.recipient, delivery.number, delivery.began_at.timestamp())
            receipts.append(sender.send(part.rows, ids.digest(*which, *part.item_ids)))
            self.report.posts += 1
            with self.workspace.database.write() as connection:
                outbox.record_post(connection, delivery, part.item_ids)
        return receipts

    @property
    def _only(self) -> tuple[str, ...]:
        return self.recipient.conversations

    def _pending(self, connection: Connection, after: int) -> Pending:
        return pending_after(connection, after, self.workspace.settings.zone)

    def _is_analysed(self, connection: Connection, arrivals: Arrivals) -> bool:
        """Return whether none of them waits for a run, as after `forget` or a change of zone."""
        return self._pending(connection, arrivals.after).ready.through >= arrivals.through

    def _open_log_entry(self) -> None:
        """Log the attempt before it is made, so that one which kills its process backs off too."""
        if not self._open_entry:
            with self.workspace.database.write() as connection:
                self._open_entry = log.add(connection, self.name, self._unsettled("unfinished"))

    def _log(self, connection: Connection, attempt: Attempt) -> None:
        """Log how the attempt ended, in place of the entry that said it had begun."""
        if self._open_entry:
            log.remove(connection, self.name, self._open_entry)
        log.add(connection, self.name, attempt)
        self._open_entry = None
        # A turn can have a retry and then a new digest. The report tells of the worse.
        outcomes = (self.report.outcome or attempt.outcome, attempt.outcome)
        self.report.outcome = min(outcomes, key=_WORST_FIRST.index)
        if self.report.outcome == "accepted":
            self.report.advice = SENDERS[self.recipient.service].if_missing

    def _unsettled(self, outcome: Outcome) -> Attempt:
        """Return an attempt that is to be made again, with the time for that."""
        failures = self._failures + 1
        retry_at = self.clock().astimezone(UTC) + due.pause_after(failures)
        return Attempt(self.began, "digest", outcome, failures=failures, retry_at=retry_at)
