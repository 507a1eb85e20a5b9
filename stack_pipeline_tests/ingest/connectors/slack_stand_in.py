"""Slack's Web API on loopback."""

from stack_pipeline_tests.ingest.connectors.stand_in import BOT, PEOPLE, TOKEN, StandIn

_SCOPES = {"public_channel": "channels", "private_channel": "groups", "im": "im", "mpim": "mpim"}
_PROFILE = "real_name real_name_normalized display_name_normalized phone skype title status_text"
_UNSET = {"value": "", "creator": "", "last_set": 0}


class SlackStandIn(StandIn):
    service = "slack"
    authorization = f"Bearer {TOKEN}"

    def __init__(self):
        super().__init__()
        self.scopes = {f"{kind}:{use}" for kind in _SCOPES.values() for use in ("read", "history")}
        self.direct = {}  # the other person, by channel
        self.flags = {}  # further fields, by channel
        self.guests = {}  # the names of other organisations' people, by number

    def rate_limited(self):
        return 429, _error("ratelimited"), {"Retry-After": 3}

    def unauthorised(self):
        return 200, _error("token_revoked" if self.is_revoked else "invalid_auth")

    def answer(self, path, query, is_empty):
        method = path.removeprefix("/api/")
        if method == "auth.test":
            names = {"url": "https://bakery.slack.com/", "team": "Bakery", "user": "stacks"}
            ids = {"team_id": "T001", "user_id": _user(BOT), "bot_id": "B00000001"}
            return 200, {"ok": True} | names | ids
        if method == "users.list":
            return 200, self._page("members", _people(), query, is_empty) | {"cache_ts": 0}
        if method == "users.info":
            guests = [one for one in _people(self.guests) if one["id"] == query["user"]]
            return 200, {"ok": True, "user": guests[0]} if guests else _error("user_not_found")
        if method == "conversations.list":
            if (needed := f"{_SCOPES[query['types']]}:read") not in self.scopes:
                return 200, _error("missing_scope", needed=needed, provided="users:read")
            found = {"im": self._ims(), "public_channel": [], "private_channel": [], "mpim": []}
            for one in self._channels():
                if int(one["id"][1:]) not in self.unlisted:
                    found["private_channel" if one["is_private"] else "public_channel"].append(one)
            found = found[query["types"]]
            return 200, self._page("channels", found, query, is_empty)
        channel = int(query["channel"][1:])
        if channel in self.closed:
            return 200, _error("not_in_channel")
        if "channels:history" not in self.scopes:
            return 200, _error("missing_scope", needed="channels:history", provided="users:read")
        own = [one for one in self.messages if one.channel == channel]
        # A deleted message with replies leaves a tombstone.
        own = [one for one in own if not one.is_deleted or self.replies(one)]
        if method == "conversations.history":
            latest = float(query.get("latest", "inf"))
            found = [one for one in own[::-1] if not one.thread and float(_ts(one)) < latest]
            more = {"pin_count": 0, "channel_actions_ts": None, "channel_actions_count": 0}
        elif not (found := [one for one in own if _ts(one) == query["ts"]]):
            return 200, _error("thread_not_found")
        else:
            found, more = found + self.replies(found[0]), {}
        page = self._page("messages", list(map(self._message, found)), query, is_empty)
        return 200, page | more | {"has_more": "response_metadata" in page}

    def export(self):
        days = {
            f"{name}/2026-01-01.json": [self._message(m) for m in self.standing() if m.channel == n]
            for n, name in self.channels.items()
        }
        files = {"users.json": _people(), "channels.json": self._channels()}
        return files | {name: messages for name, messages in days.items() if messages}

    def _page(self, key, everything, query, is_empty):
        start, _, turn = query.get("cursor", "0").partition(":")
        end = int(start) + (0 if is_empty else min(self.page_size, int(query.get("limit", 100))))
        page = {"ok": True, key: everything[int(start) : end]}
        cursor = {"response_metadata": {"next_cursor": f"{end}:{int(turn or 0) + 1}"}}
        return page | cursor if end < len(everything) else page

    def _channels(self):
        flags = "archived general group im mpim org_shared private shared"
        return [
            {"id": f"C{number:08}", "name": name, "name_normalized": name, "created": 1}
            | {"creator": _user(1), "is_channel": True, "is_member": number not in self.closed}
            | {f"is_{flag}": False for flag in flags.split()}
            | {"topic": _UNSET, "purpose": _UNSET, "is_private": number in self.private}
            | self.flags.get(number, {})
            for number, name in self.channels.items()
        ]

    def _ims(self):
        return [
            {"id": f"D{number:08}", "created": 1, "is_im": True, "user": _user(other)}
            | {"is_org_shared": False, "priority": 0}
            for number, other in self.direct.items()
        ]

    def _message(self, one):
        message = {"type": "message", "user": _user(one.author), "text": one.text, "ts": _ts(one)}
        if one.is_deleted:
            message |= {"subtype": "tombstone", "user": "USLACKBOT", "text": "It was deleted."}
        if one.thread:
            message |= {"thread_ts": _ts(one.thread), "parent_user_id": _user(one.thread.author)}
        if replies := self.replies(one):
            message |= {"thread_ts": _ts(one), "subscribed": False}
            message |= {"reply_count": len(replies), "latest_reply": _ts(replies[-1])}
        if one.is_pinned:
            message["pinned_to"] = [f"C{one.channel:08}"]
        if one.edited:
            message["edited"] = {"user": _user(one.author), "ts": f"{one.edited:.6f}"}
        if one.reactions:
            message["reactions"] = [{"name": "+1", "count": one.reactions, "users": [_user(2)]}]
        return message


def _people(names=PEOPLE):
    blank = dict.fromkeys(_PROFILE.split(), "") | {"status_emoji": "", "avatar_hash": ""}
    return [
        {"id": _user(number), "name": name.lower(), "is_bot": number == BOT, "updated": 1}
        | {"is_app_user": False, "profile": blank | {"display_name": name, "fields": None}}
        for number, name in names.items()
    ]


def _error(code, **more):
    return {"ok": False, "error": code, **more}


def _user(number):
    return f"U{number:08}"


def _ts(message):
    return f"{message.sent:.6f}"
