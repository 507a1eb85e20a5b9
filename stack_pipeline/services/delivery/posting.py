"""Posts what each recipient has not had yet, and notes every step in the outbox."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from time import sleep

from filelock import FileLock, Timeout

from stack_pipeline.core import ids
from stack_pipeline.core.errors import BusyError, StacksError
from stack_pipeline.core.formatting import counted
from stack_pipeline.core.settings.recipients import RecipientSettings
from stack_pipeline.core.sharing import Audience
from stack_pipeline.services.connections import stale_source_notes
from stack_pipeline.services.delivery import periods
from stack_pipeline.services.delivery.layout import lay_out, split
from stack_pipeline.services.delivery.recipients import sender_for
from stack_pipeline.services.digest.building import digest_of_period
from stack_pipeline.services.digest.records import Digest
from stack_pipeline.services.digest.written import written_digest
from stack_pipeline.services.sharing import access_among, conversations_of
from stack_pipeline.store.archive.arrivals import Arrivals, waiting_count
from stack_pipeline.store.delivery import outbox
from stack_pipeline.store.delivery.outbox import Delivery
from stack_pipeline.store.sharing import seen_by
from stack_pipeline.store.workspace import Workspace

PAUSE_SECONDS = 1.0  # between the posts of one digest, as Slack asks
WAIT_SECONDS = 60  # for another process that is posting
_WAITING = "its messages wait to be analysed, which `stacks run` does"


@dataclass(slots=True)
class Report:
    name: str
    posts: int = 0
    messages: int = 0  # that the finished digests cover
    was_due: bool = False
    error: str | None = None
    withheld: int = 0  # conversations that it would get, if the owner allowed them

    def describe(self) -> str:
        if self.error:
            return f"{self.name}: not delivered: {self.error}"
        size = f"{counted(self.messages, 'message')} in {counted(self.posts, 'post')}"
        quiet = "nothing new" if self.was_due else "not due yet"
        text = f"{self.name}: {f'delivered the digest of {size}' if self.posts else quiet}."
        if self.withheld and self.was_due:
            text += (
                f" It does not get {counted(self.withheld, 'conversation')}; see `stacks sharing`."
            )
        return text


def post_digests(
    workspace: Workspace, now: datetime | None = None, unfinished: date | None = None
) -> list[Report]:
    """Post to each recipient what is due, and return a report for each.

    A failure is reported and stored, not raised, and the next call tries again. `unfinished` is
    passed to `periods.first_day`.
    """
    if not (recipients := workspace.settings.recipients):
        return []
    now = (now or datetime.now(UTC)).astimezone(workspace.settings.zone)
    known, owner = conversations_of(workspace), workspace.settings.sharing
    reports = [
        Report(name, withheld=len(access_among(known, recipient, owner).withheld))
        for name, recipient in recipients.items()
    ]
    with _delivery_lock(workspace):
        for report in reports:
            recipient = recipients[report.name]
            _cancel_if_empty(workspace, recipient, report.name)
            while not report.error and (
                delivery := _next_delivery(workspace, recipient, report, now, unfinished)
            ):
                try:
                    _deliver(workspace, recipient, delivery, report, now)
                except Exception as error:  # One recipient's failure must not stop the others.
                    # Only our own errors are sure to quote no chat and no secret.
                    is_ours = isinstance(error, StacksError)
                    report.error = str(error) if is_ours else type(error).__name__
                    with workspace.database.write() as connection:
                        outbox.record_failure(connection, delivery, report.error)
    return reports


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


def _cancel_if_empty(workspace: Workspace, recipient: RecipientSettings, name: str) -> None:
    """Cancel a failed delivery whose messages are all withheld now, so they are not skipped."""
    with _view(workspace, recipient).database.read() as connection:
        last = outbox.latest(connection, name)
        if not last or last.finished_at or last.sent:
            return
        is_ready = periods.is_analysed(connection, last.arrivals)
        if not is_ready or periods.period_of(connection, recipient, last.arrivals, last.since):
            return
    with workspace.database.write() as connection:
        outbox.cancel(connection, last)


def _next_delivery(
    workspace: Workspace,
    recipient: RecipientSettings,
    report: Report,
    now: datetime,
    unfinished: date | None,
) -> Delivery | None:
    """Return the delivery that failed last time, or else a new one if it is due."""
    with _view(workspace, recipient).database.read() as connection:
        last = outbox.latest(connection, report.name)
        if last and last.finished_at and not periods.is_due(recipient, last, now):
            return None
        report.was_due = True
        if last and not last.finished_at:
            return last
        arrivals = periods.next_arrivals(connection, last)
        since = None if last else periods.first_day(connection, recipient, arrivals, unfinished)
        if not periods.period_of(connection, recipient, arrivals, date.min):
            # A quiet week is noted, or the next message would be posted on whatever day it came.
            if not (last and recipient.weekly) or waiting_count(connection):
                return None
            # What was withheld is not passed over, as the owner may be about to allow it.
            arrivals = Arrivals(arrivals.after, arrivals.after)
    with workspace.database.write() as connection:
        return outbox.begin(connection, report.name, arrivals, since, now)


def _deliver(
    workspace: Workspace,
    recipient: RecipientSettings,
    delivery: Delivery,
    report: Report,
    now: datetime,
) -> None:
    view = _view(workspace, recipient)
    if (digest := _build_digest(view, recipient, delivery)) and digest.lines:
        sender = sender_for(workspace, delivery.recipient)
        if workspace.settings.has_writer:
            digest = written_digest(view, digest)
        for part in split(lay_out(digest).without(delivery.sent), sender.fits):
            if report.posts:
                sleep(PAUSE_SECONDS)
            which = (delivery.recipient, delivery.number, delivery.began_at.timestamp())
            sender.send(part.rows, ids.digest(*which, *part.item_ids))
            report.posts += 1
            with workspace.database.write() as connection:
                outbox.record_post(connection, delivery, part.item_ids)
        report.messages += digest.message_count
    with workspace.database.write() as connection:
        outbox.finish(connection, delivery, now)


def _view(workspace: Workspace, recipient: RecipientSettings) -> Workspace:
    return seen_by(workspace, Audience.of(recipient))


def _build_digest(
    workspace: Workspace, recipient: RecipientSettings, delivery: Delivery
) -> Digest | None:
    """Build the digest anew for each try, so that it omits what was forgotten meanwhile."""
    with workspace.database.read() as connection:
        if not periods.is_analysed(connection, delivery.arrivals):
            raise StacksError(_WAITING)
        period = periods.period_of(connection, recipient, delivery.arrivals, delivery.since)
        if period is None:
            return None
        digest = digest_of_period(connection, period, workspace.settings, recipient.reader or None)
    return replace(digest, behind=tuple(stale_source_notes(workspace)))
