"""Reads what a service's answer says of a post. A status of 200 alone says very little."""

import re
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Self

from stack_pipeline.core.errors import StacksError
from stack_pipeline.ingest.parsing.fields import at
from stack_pipeline.store.delivery.log import Receipt

# Teams' old connectors say this under status 200, as some senders drop a webhook that fails.
_WRAPPED_STATUS = re.compile(r"Microsoft Teams endpoint returned HTTP error ([45]\d\d)")
_WRAPPED_FAILURE = "Webhook message delivery failed"
_WEB_PAGE = re.compile(r"<(!doctype html|html|head|body|form|meta|script)\b", re.IGNORECASE)
_SIGN_IN = re.compile(r"\b(password|(sign|log)[ -]?[io]n)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Answer:
    host: str
    status: int
    content: Any  # as JSON if it is that, and otherwise as text

    @classmethod
    def unwrapped(cls, host: str, status: int, content: Any) -> Self:
        """Return the answer with the status that its text reports, if it reports one."""
        wrapped = isinstance(content, str) and _WRAPPED_STATUS.search(content)
        return cls(host, int(wrapped[1]) if wrapped else status, content)

    @property
    def is_refusal(self) -> bool:
        content = self.content
        return (
            self.status >= 300
            or self._text.startswith(_WRAPPED_FAILURE)
            or any(at(content, name) is False for name in ("ok", "success"))
            or any(at(content, name) in ("error", "failed") for name in ("result", "status"))
            or (not self._agrees and any(at(content, n) for n in ("error", "errors", "errcode")))
        )

    @property
    def says_ok(self) -> bool:
        """Whether it is the word with which the webhooks of Slack and Mattermost confirm a post."""
        return self._text.lower() == "ok"

    def receipt(
        self, service: str, is_confirmed: bool, any_answer_will_do: bool = False
    ) -> Receipt:
        """Return what is known of a post that was not refused. Raise if something else answered.

        `is_confirmed` says whether the answer has the service's own proof of a post.
        """
        is_queued = self.status == HTTPStatus.ACCEPTED
        if is_confirmed and not is_queued:
            return "delivered"
        # To call these failures would post again and again what may well have arrived.
        is_empty = not (self._text if isinstance(self.content, str) else self.content)
        if self._is_web_page:  # A script may well answer with a page of thanks.
            is_taken = any_answer_will_do and not _SIGN_IN.search(self._text)
        else:
            is_taken = is_queued or is_empty or self._agrees or any_answer_will_do
        if is_taken:
            return "accepted"
        raise self.not_from(service)

    def not_from(self, service: str) -> StacksError:
        """Return the error for an answer that the service would not give. It quotes none of it."""
        if self._is_web_page:
            return StacksError(
                f"{self.host} answered with a web page, not as {service} does; "
                "check the address, and whether a sign-in page or a proxy is in the way"
            )
        return StacksError(f"{self.host} did not answer as {service} does when it takes a post")

    @property
    def _agrees(self) -> bool:
        return self.says_ok or any(at(self.content, name) is True for name in ("ok", "success"))

    @property
    def _text(self) -> str:
        return self.content.strip() if isinstance(self.content, str) else ""

    @property
    def _is_web_page(self) -> bool:
        return bool(_WEB_PAGE.search(self._text))
