"""For each service, which secret it needs and the steps to get one, for the app and the CLI."""

import json
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import quote

from stack_pipeline.core.settings.connections import ConnectionSettings
from stack_pipeline.core.settings.recipients import RecipientSettings


class Field(NamedTuple):
    """A setting that a service needs beside its secret."""

    name: str
    label: str
    example: str
    is_required: bool = True


@dataclass(frozen=True)
class Guide:
    service: str
    title: str
    secret: str  # what the service calls it
    steps: tuple[str, ...]
    link: str = ""  # where the first step is taken
    fields: tuple[Field, ...] = ()
    needs_secret: bool = True
    signs_in: bool = False  # The steps lead to a password, and the secret is the other way in.


def _new_slack_app() -> str:
    """Return the address at which Slack makes an app from our manifest."""
    manifest = files("stack_pipeline.ingest.connectors").joinpath("slack_manifest.json")
    compact = json.dumps(json.loads(manifest.read_text(encoding="utf-8")), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"


_WEBHOOK = "webhook's address"
_SLACK_BOT = (
    "Create a Slack app from Stacks' manifest, and choose your workspace.",
    "Under OAuth & Permissions, install the app, and copy the Bot User OAuth Token.",
)
_ZULIP_BOT = (
    "In Zulip, open Personal settings, then Bots, and add a bot of the type Generic.",
    "Open the bot's settings, and copy its API key and its e-mail address.",
)
_MATRIX_TOKEN = (
    "Ask the homeserver's administrator for an access token that lasts. The one that Element shows "
    "soon expires on some servers, matrix.org among them."
)
_ZULIP_SERVER = Field("url", "Server", "https://example.zulipchat.com")
_ZULIP_ADDRESS = ("The bot's e-mail address", "stacks-bot@example.zulipchat.com")

CONNECTION_GUIDES = {
    "slack": Guide(
        "slack",
        "Slack",
        "bot token",
        (*_SLACK_BOT, "Type /invite @stacks in each channel that it is to read."),
        _new_slack_app(),
    ),
    "discord": Guide(
        "discord",
        "Discord",
        "bot token",
        (
            "Create an application in Discord's developer portal.",
            "Under Bot, turn on the Server Members and Message Content intents. An app that "
            "reaches 10,000 users must apply for them. Press Reset Token, and copy the token.",
            "Under OAuth2, generate a link with the scope bot and the permissions View Channels, "
            "Read Message History and, for voice channels' text, Connect. Open it to add the bot "
            "to your server.",
        ),
        "https://discord.com/developers/applications",
    ),
    "zulip": Guide(
        "zulip",
        "Zulip",
        "API key",
        (*_ZULIP_BOT, "Subscribe the bot to any private channel that it is to read."),
        fields=(_ZULIP_SERVER, Field("email", *_ZULIP_ADDRESS)),
    ),
    "matrix": Guide(
        "matrix",
        "Matrix",
        "access token",
        (
            "Make an account for Stacks, and join the rooms with it. They must not be encrypted.",
            "Give its Matrix ID and password. Stacks signs in as a device named Stacks, and does "
            "not keep the password.",
            "If the account has single sign-on and no password, run stacks connect matrix --sso in "
            "a terminal.",
        ),
        signs_in=True,
    ),
}
MATRIX_TOKEN_GUIDE = Guide("matrix", "Matrix", "access token", (_MATRIX_TOKEN,))

RECIPIENT_GUIDES = {
    "slack": Guide(
        "slack",
        "Slack",
        _WEBHOOK,
        (
            "Create a Slack app, or open one that you have.",
            "Under Incoming Webhooks, turn them on, add a new webhook, and choose the channel.",
            "Copy the webhook's URL.",
        ),
        "https://api.slack.com/apps",
    ),
    "slack_bot": Guide(
        "slack",
        "Slack, as a bot",
        "bot token",
        (
            *_SLACK_BOT,
            "If Slack is connected already, skip those steps and use the same token.",
            "Type /invite @stacks in the channel.",
        ),
        _new_slack_app(),
        (Field("to", "Channel", "#news"),),
    ),
    "discord": Guide(
        "discord",
        "Discord",
        _WEBHOOK,
        (
            "In the channel's settings, open Integrations, then Webhooks, and make a new one.",
            "Press Copy Webhook URL. For a forum, add ?thread_id= and the id of a post.",
        ),
    ),
    "teams": Guide(
        "teams",
        "Teams",
        _WEBHOOK,
        (
            "In the menu of a channel that is not private, open Workflows.",
            "Choose the template “Send webhook alerts to a channel”, and save it.",
            "Copy the webhook's link. Teams does not confirm a post, so send a test and look.",
        ),
    ),
    "mattermost": Guide(
        "mattermost",
        "Mattermost",
        _WEBHOOK,
        (
            "In the product menu, open Integrations, then Incoming Webhooks. If that is missing, "
            "an administrator has to allow it.",
            "Add one, choose the channel, and copy the address that is shown.",
        ),
    ),
    "zulip": Guide(
        "zulip",
        "Zulip",
        "API key",
        (*_ZULIP_BOT, "If the channel is private, subscribe the bot to it."),
        fields=(_ZULIP_SERVER, Field("sender", *_ZULIP_ADDRESS), Field("to", "Channel", "news")),
    ),
    "matrix": Guide(
        "matrix",
        "Matrix",
        "access token",
        (
            "Connect Matrix first, by signing in, and join the room with that account.",
            "Give only the room. Stacks then posts as that account.",
            f"To post as another, give its server and a token. {_MATRIX_TOKEN}",
        ),
        fields=(
            Field("to", "Room", "#news:example.org"),
            Field("url", "Server", "That of the connection", is_required=False),
        ),
        needs_secret=False,
    ),
    "email": Guide(
        "email",
        "E-mail",
        "password",
        (
            "Look up your mail provider's SMTP server. Give it as smtp://USER@HOST:587, or as "
            "smtps://USER@HOST for port 465.",
            "Many providers want an app password, made in the account's security settings, and "
            "not the one that you sign in with.",
            "Do not use a Microsoft 365 mailbox unless its administrator allows sending by "
            "password, which is off by default from the end of 2026. Ask for a relay instead.",
            "If the server asks for no sign-in, leave out the user and the password.",
        ),
        fields=(
            Field("url", "Server", "smtp://user@mail.example.org:587"),
            Field("sender", "From", "stacks@example.org"),
            Field("to", "To", "team@example.org"),
        ),
        needs_secret=False,
    ),
    "webhook": Guide(
        "webhook",
        "Another webhook",
        _WEBHOOK,
        (
            "Make an incoming webhook in the service, and copy its address.",
            "It is sent JSON, with the digest in the fields text and content.",
        ),
    ),
}


def guide_for(own: ConnectionSettings | RecipientSettings) -> Guide:
    """Return the guide to the secret of a connection or a recipient."""
    if isinstance(own, ConnectionSettings):
        return CONNECTION_GUIDES[own.service]
    return RECIPIENT_GUIDES["slack_bot" if own.service == "slack" and own.to else own.service]
