"""Posts to each chat service, in its markup and within its limit."""

import json
from base64 import b64encode
from collections.abc import Sequence
from urllib.parse import urlencode

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.parsing.fields import at, label
from stack_pipeline.services.delivery import markups
from stack_pipeline.services.delivery.answers import Answer
from stack_pipeline.services.delivery.layout import Row, truncate_rows
from stack_pipeline.services.delivery.requesting import check_address, request
from stack_pipeline.services.delivery.sender import Sender
from stack_pipeline.store.delivery.log import Receipt

_SUPPRESS_EMBEDS = 4
_LONGEST_TOPIC = 60


def _utf16_length(text: str) -> int:
    """Count UTF-16 units, which is the strictest way that a service counts characters."""
    return len(text.encode("utf-16-le")) // 2


def _fits_slack(rows: Sequence[Row]) -> bool:
    return _utf16_length(markups.SLACK.write(rows)) < 4000


def _fits_discord(rows: Sequence[Row]) -> bool:
    return _utf16_length(markups.DISCORD.write(rows)) <= 2000


def _slack_fields(rows: Sequence[Row]) -> dict[str, object]:
    return {"text": markups.SLACK.write(rows), "unfurl_links": False, "unfurl_media": False}


def _discord_fields(rows: Sequence[Row]) -> dict[str, object]:
    content = markups.DISCORD.write(rows)
    return {"content": content, "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


class _PostsToWebhook(Sender):
    """Its secret is its address."""

    def check(self) -> None:
        if self.settings.url or self.settings.to:
            raise InputError(
                "a webhook takes no --url or --to: its address is a secret, so paste it when "
                "asked, or put it in a variable and name that with --secret-env"
            )
        self.require_secret("webhook's address")
        check_address(self.secret, self.settings.secret_env or "the webhook")

    def post(self, body: str, query: str = "") -> Answer:
        url = self.secret + (query and f"{'&' if '?' in self.secret else '?'}{query}")
        return request("POST", url, body, {}, self.timeout)


class WebhookSender(_PostsToWebhook):
    """For a service that is not named: one post, with Slack's fields and with Discord's."""

    def fits(self, rows: Sequence[Row]) -> bool:
        return True

    def send(self, rows: Sequence[Row], post_id: str) -> Receipt:
        fields = _slack_fields(truncate_rows(rows, _fits_slack)) | _discord_fields(
            truncate_rows(rows, _fits_discord)
        )
        answer = self.post(json.dumps(fields))
        # An unknown service may say anything of a post that it took.
        return answer.receipt("a webhook", answer.says_ok, any_answer_will_do=True)


class SlackSender(_PostsToWebhook):
    """By a webhook, or by a bot's token if a channel is given."""

    def check(self) -> None:
        if not self.settings.to and not self.secret.startswith("xox"):
            super().check()
            return
        self.require(to="the channel")
        self.require_secret("token")
        if "://" in self.secret:
            raise InputError("a webhook has its own channel, so leave out --to")
        self._api = (self.settings.url or "https://slack.com").rstrip("/").removesuffix("/api")
        check_address(self._api, "--url")

    def fits(self, rows: Sequence[Row]) -> bool:
        return _fits_slack(rows)

    def send(self, rows: Sequence[Row], post_id: str) -> Receipt:
        if not self.settings.to:
            # A workflow's webhook answers with JSON instead, before the workflow runs.
            answer = self.post(json.dumps(_slack_fields(rows)))
            return answer.receipt("Slack", answer.says_ok)
        body = json.dumps({"channel": self.settings.to, **_slack_fields(rows)})
        headers = {"Authorization": f"Bearer {self.secret}"}
        answer = request("POST", f"{self._api}/api/chat.postMessage", body, headers, self.timeout)
        return answer.receipt("Slack", at(answer.content, "ok") is True)


class DiscordSender(_PostsToWebhook):
    def fits(self, rows: Sequence[Row]) -> bool:
        return _fits_discord(rows)

    def send(self, rows: Sequence[Row], post_id: str) -> Receipt:
        # Without `wait`, a message that was not saved is no error.
        answer = self.post(json.dumps(_discord_fields(rows)), "wait=true")
        return answer.receipt("Discord", bool(label(answer.content, "id")))


class MattermostSender(_PostsToWebhook):
    def fits(self, rows: Sequence[Row]) -> bool:
        return _utf16_length(markups.MATTERMOST.write(rows)) <= 16_000

    def send(self, rows: Sequence[Row], post_id: str) -> Receipt:
        answer = self.post(json.dumps({"text": markups.MATTERMOST.write(rows)}))
        return answer.receipt("Mattermost", answer.says_ok)


class TeamsSender(_PostsToWebhook):
    """Workflows answers before its flow runs. An old connector answers with its count of posts."""

    if_missing = (
        "If it does not appear, open the workflow's run history in Teams. "
        "The workflow's bot cannot post in a private channel."
    )

    def fits(self, rows: Sequence[Row]) -> bool:
        return len(markups.as_teams(rows).encode()) <= 20_000  # of about 28 KB, with the wrapping

    def send(self, rows: Sequence[Row], post_id: str) -> Receipt:
        answer = self.post(markups.as_teams(rows))
        return answer.receipt("Teams", type(answer.content) is int and answer.content > 0)


class ZulipSender(Sender):
    def check(self) -> None:
        self.require(url="the server", to="the channel")
        self.require_secret("API key")
        if ":" not in self.secret:
            self.require(sender="the bot's e-mail address")
        if not 0 < len(self.settings.topic) <= _LONGEST_TOPIC:
            raise InputError(f"a topic has 1 to {_LONGEST_TOPIC} characters")
        check_address(self.settings.url, "--url")

    def fits(self, rows: Sequence[Row]) -> bool:
        return _utf16_length(markups.ZULIP.write(rows)) <= 10_000

    def send(self, rows: Sequence[Row], post_id: str) -> Receipt:
        own = self.settings
        login = self.secret if ":" in self.secret else f"{own.sender}:{self.secret}"
        headers = {
            "Authorization": f"Basic {b64encode(login.encode()).decode()}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        # As JSON, a name that looks like a number is not taken for an id.
        where = {"type": "stream", "to": json.dumps(own.to.removeprefix("#")), "topic": own.topic}
        form = urlencode(where | {"content": markups.ZULIP.write(rows)})
        site = own.url.rstrip("/").removesuffix("/api/v1")
        answer = request("POST", f"{site}/api/v1/messages", form, headers, self.timeout)
        return answer.receipt("Zulip", at(answer.content, "result") == "success")
