"""Which markup a message is written in, and what plain text can show of it.

The archive keeps each text as its app wrote it, so all of this is applied on reading.
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import NAMED_BY_APP, NAMED_BY_GUESS


@dataclass(frozen=True, slots=True)
class Dialect:
    # markdown: *italic* and **bold**. chat: *bold*, _italic_ and ~struck~. none: stars are stars.
    emphasis: Literal["markdown", "stars only", "chat", "none"] = "markdown"
    has_shortcodes: bool = False  # whether :tada: is an emoji
    # What the first line of a fence is, where a fence may open and close anywhere in a line.
    loose_fence: Literal["code", "language"] | None = None


MARKDOWN, _PLAIN, _PHONE = Dialect(), Dialect("none"), Dialect("chat", loose_fence="code")
_BY_APP = {
    "slack": Dialect("chat", has_shortcodes=True, loose_fence="code"),
    "discord": Dialect(loose_fence="language"),
    "zulip": Dialect("stars only", has_shortcodes=True),
    "mattermost": Dialect(has_shortcodes=True),
    "gchat": _PHONE,
    "messenger": _PHONE,
    "telegram": _PLAIN,
    "teams": _PLAIN,
}
_ZULIP_ARCHIVE = re.compile(r"zulip-\d+")  # Its text was HTML.
_FROM_A_FILE = re.compile(rf"(?:{NAMED_BY_APP}|{NAMED_BY_GUESS})[0-9a-f]{{24}}")

# No markup counts inside these.
LITERAL = r"```(?s:.*?)```|`[^`\n]+`|https?://[^\s<>]*[^\s<>*_~:]"
_SHORTCODE = re.compile(rf"{LITERAL}|(?<![\d:])(?P<codes>(?::[a-z0-9_+'-]{{1,60}}:)+)(?![\w:])")
_EMPHASIS = re.compile(
    rf"{LITERAL}|(?<![\w*])(?P<mark>\*{{1,3}}|_)(?P<words>[^\W_][^*_`\n]*)(?<!\s)(?P=mark)(?![\w*])"
)
# Slack's and Zulip's own names for common emoji, and the skin tones that Slack adds.
_OWN_NAMES = {
    **{"simple_smile": "🙂", "slight_smile": "🙂", "check": "✅", "working_on_it": "🛠️"},
    **{"laughter_tears": "😂", "thank_you": "🙏", "oh_no": "😖", "big_smile": "😄"},
    **{"face_palm": "🤦", "hugging_face": "🤗", "robot_face": "🤖", "the_horns": "🤘"},
    **{"fingers_crossed": "🤞", "upside_down": "🙃", "frown": "🙁", "sad": "☹️", "neutral": "😐"},
    **{f"skin_tone_{tone}": chr(0x1F3F9 + tone) for tone in range(2, 7)},
}


@lru_cache(maxsize=4096)
def dialect_of(conversation_id: str, conversation_name: str) -> Dialect:
    """A reader begins its conversations' ids with the app's name. Other records are Markdown."""
    if _FROM_A_FILE.fullmatch(conversation_id):
        as_irc = NAMED_BY_GUESS + digest("irc", conversation_name)
        as_whatsapp = NAMED_BY_APP + digest("whatsapp", conversation_name)
        is_guessed = conversation_id.startswith(NAMED_BY_GUESS) and conversation_id != as_irc
        return _PHONE if conversation_id == as_whatsapp or is_guessed else _PLAIN
    if _ZULIP_ARCHIVE.fullmatch(conversation_id):
        return Dialect("none", has_shortcodes=True)
    app, dash, _ = conversation_id.partition("-")
    return _BY_APP.get(app, MARKDOWN) if dash else MARKDOWN


def with_emoji(text: str) -> str:
    """With 🎉 for :tada:, except in code and links. A workspace's own emoji keep their names."""
    return _SHORTCODE.sub(_as_emoji, text) if text.count(":") > 1 else text


def as_plain(text: str) -> str:
    """A quotation for where nothing can be bold: with its emoji, and without marks of emphasis."""
    return _EMPHASIS.sub(lambda found: found["words"] or found[0], with_emoji(text))


def spellings(text: str) -> list[str]:
    """What the archive may hold for an emoji: itself, and each of its shortcodes."""
    bare = text.replace("\ufe0f", "")
    names = [name for name, one in _emoji().items() if one.replace("\ufe0f", "") == bare]
    codes = {f":{spelled}:" for name in names for spelled in (name, name.replace("_", "-"))}
    return [bare or text, *sorted(codes)]


def _as_emoji(found: re.Match[str]) -> str:
    if not found["codes"]:
        return found[0]
    names = found["codes"][1:-1].split("::")
    return "".join(_emoji().get(name.replace("-", "_")) or _flag(name) for name in names)


def _flag(name: str) -> str:
    if not re.fullmatch("flag[-_][a-z]{2}", name):
        return f":{name}:"
    return "".join(chr(ord("🇦") + ord(letter) - ord("a")) for letter in name[-2:])


@cache
def _emoji() -> dict[str, str]:
    """By Unicode's name and by the aliases that GitHub and Slack share, which go first."""
    import emoji  # Late: it reads its whole table, and most chat has no shortcode.

    full = {
        e: d for e, d in emoji.EMOJI_DATA.items() if d["status"] <= emoji.STATUS["fully_qualified"]
    }
    named = [(data["en"], one) for one, data in full.items()]
    named += [(alias, one) for one, data in full.items() for alias in data.get("alias", ())]
    return {name.strip(":").lower().replace("-", "_"): one for name, one in named} | _OWN_NAMES
