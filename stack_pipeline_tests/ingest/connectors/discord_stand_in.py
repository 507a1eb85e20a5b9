"""Discord's REST API on loopback. A thread is archived after a day of quiet."""

import time
from datetime import UTC, datetime

from stack_pipeline_tests.ingest.connectors.stand_in import BOT, DAY, PEOPLE, TOKEN, StandIn

GUILD = "900"
VIEW, HISTORY, CONNECT = 1 << 10, 1 << 16, 1 << 20
VOICE, STAGE = 2, 13


class DiscordStandIn(StandIn):
    service = "discord"
    authorization = f"Bot {TOKEN}"

    def __init__(self):
        super().__init__()
        self.flags = 1 << 19 | 1 << 15  # the two intents
        self.everyone = VIEW | HISTORY | CONNECT  # across the server
        self.forums = set()
        self.kinds = {}  # the types of channels that hold no threads
        self.private_threads = []
        self.overwrites = {}  # by channel
        self.deleted_threads = []

    def rate_limited(self):
        body = {"code": 0, "message": "You are being rate limited.", "global": False}
        return 429, body | {"retry_after": 3.0}, {"Retry-After": 3}

    def unauthorised(self):
        return 401, {"code": 0, "message": "401: Unauthorized"}

    def answer(self, path, query, is_empty):
        size = 0 if is_empty else min(self.page_size, int(query.get("limit", 50)))
        match path.removeprefix("/api/v10/").split("/"):
            case ["users", "@me"]:
                return 200, _user(BOT) | {"mfa_enabled": False, "locale": "en-US"}
            case ["applications", "@me"]:
                return 200, _application(self.flags)
            case ["users", "@me", "guilds"]:
                guild = {
                    "id": GUILD,
                    "name": "Bakery",
                    "icon": None,
                    "banner": None,
                    "owner": False,
                }
                return 200, [guild | {"permissions": str(VIEW | HISTORY | CONNECT), "features": []}]
            case ["guilds", _, "members", number]:
                return 200, _member(int(number))
            case ["guilds", _, "members"]:
                after = int(query["after"])
                return 200, [_member(n) for n in PEOPLE if n > after][: self.page_size]
            case ["guilds", _, "roles"]:
                return 200, [_everyone(self.everyone)]
            case ["guilds", _, "channels"]:
                return 200, [self._channel(n) for n in self.channels if n not in self.unlisted]
            case ["guilds", _, "threads", "active"]:
                return 200, {
                    "threads": self._threads(False, *self.channels),
                    "members": [],
                    "has_more": False,
                }
            case ["channels", channel, "threads", *_] if int(channel) in self.kinds:
                return 400, {"code": 50024, "message": "Cannot execute action on this channel type"}
            case ["channels", channel, "threads", "archived", "public"]:
                before = query.get("before", "9")
                found = self._threads(True, int(channel))
                found = [one for one in found if _archived_at(one) < before]
                found.sort(key=_archived_at, reverse=True)
                return 200, {"threads": found[:size], "members": [], "has_more": len(found) > size}
            case ["channels", place, *_] if place in map(_id, self.deleted_threads):
                return 404, {"code": 10003, "message": "Unknown Channel"}
            case ["channels", place, "messages"]:
                own = [one for one in self.standing() if self._place(one) == place]
                own = [one for one in own if int(_id(one)) < int(query.get("before", 1 << 63))]
                if "after" in query:
                    own = [one for one in own if int(_id(one)) > int(query["after"])][:size]
                return 200, list(map(self._message, own[::-1][:size]))
            case ["channels", place, "messages", own_id]:
                for one in self.standing():
                    if (self._place(one), _id(one)) == (place, own_id):
                        return 200, self._message(one)
                return 404, {"code": 10008, "message": "Unknown Message"}
        return 404, {"code": 0, "message": "404: Not Found"}

    def export(self):
        files = {}
        for one in self.standing():
            channel = {"id": self._place(one), "type": "GuildTextChat"}
            channel["name"] = self.channels[one.channel]
            if one.thread:
                channel |= {"type": "GuildPublicThread", "name": f"thread {one.thread.number}"}
                channel |= {"categoryId": str(one.channel), "category": self.channels[one.channel]}
            empty = {"guild": {"id": GUILD, "name": "Bakery"}, "channel": channel, "messages": []}
            author = {"id": str(one.author), "name": _user(one.author)["username"]}
            files.setdefault(f"{channel['id']}.json", empty)["messages"].append(
                {"id": _id(one), "type": "Default", "content": one.text}
                | {"timestamp": _iso(one.sent), "timestampEdited": _iso(one.edited)}
                | {"author": author | {"nickname": PEOPLE[one.author], "isBot": one.author == BOT}}
            )
        return files

    def _place(self, one):
        return (
            _id(one.thread or one) if one.thread or one.channel in self.forums else str(one.channel)
        )

    def _newest(self, place):
        """It stays when that message is deleted."""
        return next((_id(one) for one in self.messages[::-1] if self._place(one) == place), None)

    def _channel(self, number):
        is_shut = number in self.closed | self.private
        shut = [{"id": GUILD, "type": 0, "allow": "0", "deny": str(VIEW)}] * is_shut
        if number in self.private - self.closed:
            shut.append({"id": "77", "type": 0, "allow": str(VIEW), "deny": "0"})
        kind = 15 if number in self.forums else self.kinds.get(number, 0)
        return (
            {"id": str(number), "type": kind, "flags": 0}
            | {"guild_id": GUILD, "name": self.channels[number], "position": number}
            | {"last_message_id": self._newest(str(number))}
            | {"permission_overwrites": shut + self.overwrites.get(number, [])}
        )

    def _threads(self, archived, *channels):
        own = [one for one in self.messages if one.thread or one.channel in self.forums]
        last_sent = {one.thread or one: one.sent for one in own if one.channel in channels}
        return [
            {"id": _id(root), "flags": 0, "guild_id": GUILD, "owner_id": "1"}
            | {"type": 12 if root in self.private_threads else 11}
            | {"parent_id": str(root.channel), "name": f"thread {root.number}", "member_count": 1}
            | {"last_message_id": self._newest(_id(root)), "total_message_sent": 1}
            | {"message_count": len(self.replies(root))}
            | {
                "thread_metadata": {"archived": archived, "archive_timestamp": _iso(sent + DAY)}
                | {"auto_archive_duration": 1440, "locked": False}
            }
            for root, sent in last_sent.items()
            if (sent + DAY < time.time()) == archived and root not in self.deleted_threads
        ]

    def _message(self, one):
        tally = {"emoji": {"id": None, "name": "👍"}, "count": one.reactions, "burst_colors": []}
        tally |= {"count_details": {"burst": 0, "normal": one.reactions}}
        return (
            {"id": _id(one), "type": 0, "channel_id": self._place(one), "flags": 0}
            | {"author": _user(one.author), "content": one.text}
            | {"timestamp": _iso(one.sent), "edited_timestamp": _iso(one.edited)}
            | {name: [] for name in ("mentions", "mention_roles", "attachments", "embeds")}
            | {"components": [], "pinned": one.is_pinned, "mention_everyone": False, "tts": False}
            | {"reactions": [tally | {"me": False, "me_burst": False}] * bool(one.reactions)}
        )


def _user(number):
    """Only the member has the name that exports use."""
    return (
        {"id": str(number), "username": f"{PEOPLE[number].lower()}_42", "bot": number == BOT}
        | dict.fromkeys(("avatar", "global_name", "primary_guild"))
        | {"discriminator": "0", "public_flags": 0, "flags": 0}
    )


def _member(number):
    return (
        {"user": _user(number), "nick": PEOPLE[number], "roles": ["77"], "joined_at": _iso(1)}
        | dict.fromkeys(("avatar", "banner", "communication_disabled_until", "premium_since"))
        | {"flags": 0, "pending": False, "mute": False, "deaf": False}
    )


def _everyone(permissions):
    colors = {"primary_color": 0, "secondary_color": None, "tertiary_color": None}
    return (
        {"id": GUILD, "name": "@everyone", "permissions": str(permissions), "colors": colors}
        | dict.fromkeys(("position", "color", "flags"), 0)
        | dict.fromkeys(("hoist", "managed", "mentionable"), False)
        | dict.fromkeys(("description", "icon", "unicode_emoji"))
    )


def _application(flags):
    counts = ("guild", "user_install", "user_authorization")
    unset = (
        "icon",
        "type",
        "team",
        "interactions_endpoint_url",
        "role_connections_verification_url",
    )
    return (
        {"id": "3", "name": "Stacks", "description": "", "verify_key": "", "owner": _user(1)}
        | {"flags": flags, "flags_new": str(flags), "explicit_content_filter": 0}
        | {"redirect_uris": [], "eligible_oauth2_scopes": []}
        | {f"approximate_{name}_count": 0 for name in counts}
        | dict.fromkeys(unset)
    )


def _archived_at(thread):
    return thread["thread_metadata"]["archive_timestamp"]


def _id(message):
    return str((round(message.sent * 1000) - 1_420_070_400_000) << 22)


def _iso(seconds):
    return seconds and datetime.fromtimestamp(seconds, UTC).isoformat()
