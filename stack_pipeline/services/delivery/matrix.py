"""Posts to a Matrix room, with a token of the recipient's own or with a connection's sign-in."""

from collections.abc import Sequence

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.settings.recipients import RecipientSettings
from stack_pipeline.ingest.connectors.client import RENEWALS
from stack_pipeline.ingest.connectors.matrix.api import api_url, quoted
from stack_pipeline.ingest.connectors.matrix.rooms import successor_in
from stack_pipeline.ingest.connectors.matrix.session import Session
from stack_pipeline.ingest.parsing.fields import label
from stack_pipeline.services.delivery import markups
from stack_pipeline.services.delivery.answers import Answer
from stack_pipeline.services.delivery.layout import Row
from stack_pipeline.services.delivery.requesting import RefusedPostError, check_address, request
from stack_pipeline.services.delivery.sender import Sender
from stack_pipeline.store.delivery.log import Receipt
from stack_pipeline.store.workspace import Workspace


class MatrixSender(Sender):
    session: Session | None = None  # renews the token, if that is a connection's

    def check(self) -> None:
        self.require(url="the homeserver, unless a connection is signed in", to="the room")
        if not self.settings.to.startswith(("!", "#")):
            raise InputError("--to takes a room's address, #name:server, or its id, !…")
        check_address(self.settings.url, "--url")
        self.require_secret("token")

    def fits(self, rows: Sequence[Row]) -> bool:
        return len(markups.as_matrix(rows).encode()) <= 50_000  # An event has 65,536 bytes in all.

    def send(self, rows: Sequence[Row], post_id: str) -> Receipt:
        named = self.settings.to
        if named.startswith("#"):
            answer = self._call("GET", f"directory/room/{quoted(named)}")
            if not (named := label(answer.content, "room_id")):
                raise answer.not_from("Matrix")
        room = self._latest_upgrade(named)
        # The server posts once for each id, even if its answer was lost.
        path = f"rooms/{quoted(room)}/send/m.room.message/{post_id}"
        try:
            answer = self._call("PUT", path, markups.as_matrix(rows))
        except RefusedPostError as refusal:
            if refusal.status != 403:
                raise
            why = "the room's chat has moved" if room != named else "the room may have moved"
            raise StacksError(
                f"{refusal}; {why}, so see that the account has joined {room} and may post there"
            ) from None
        return answer.receipt("Matrix", bool(label(answer.content, "event_id")))

    def _latest_upgrade(self, room: str) -> str:
        """Follow a room's tombstones. A moderator could still post in the old room, unread."""
        passed = set()
        while room not in passed:
            passed.add(room)
            try:
                tombstone = self._call("GET", f"rooms/{quoted(room)}/state/m.room.tombstone")
            except RefusedPostError:  # It has none, or the account is not in it.
                break
            room = successor_in(tombstone.content) or room
        return room

    def _call(self, method: str, path: str, body: str | None = None, renewed: int = 0) -> Answer:
        url, headers = (
            f"{api_url(self.settings.url)}/v3/{path}",
            {"Authorization": f"Bearer {self.secret}"},
        )
        try:
            return request(method, url, body, headers, self.timeout)
        except RefusedPostError as refusal:
            if refusal.status != 401 or renewed == RENEWALS:
                raise
            said = str(refusal)
        if not self.session:
            raise StacksError(
                f"the token is wrong or was revoked, or has expired: {said}; for one that lasts, "
                "connect Matrix by signing in, remove this recipient, and add it with no token"
            )
        self.secret = self.session.renew(said)
        return self._call(method, path, body, renewed + 1)


def signed_in_sender(workspace: Workspace, own: RecipientSettings) -> MatrixSender | None:
    """Return a sender with the sign-in of a connection to the recipient's server, if any.

    A recipient that names no server takes any. Raises `InputError` if several would do.
    """
    found = [
        one
        for one in workspace.settings.connections.values()
        if one.user and one.service == own.service and (not own.url or one.server == own.server)
    ]
    if not found:
        return None
    if len({one.user for one in found}) > 1:
        raise InputError("several Matrix accounts are signed in, so give --url, or a token")
    session = Session(workspace, found[0])
    own = own.model_copy(update={"url": found[0].url})
    timeout = workspace.settings.digest.webhook_timeout_seconds
    sender = MatrixSender(own, session.tokens.access, timeout)
    sender.session = session
    return sender
