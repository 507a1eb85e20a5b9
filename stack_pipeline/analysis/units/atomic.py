"""The fixed rules that cut a conversation into atomic units."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from stack_pipeline.analysis.units.source_links import IN_THREAD
from stack_pipeline.core import ids
from stack_pipeline.core.records import Message, Transcript
from stack_pipeline.core.settings.rules import AtomicSettings

JOINING_RULES = ("closeness", "acknowledgement", "late_reply")  # beside "thread" and "start"
ACKNOWLEDGEMENTS = frozenset(
    "yeah yea ya yep yes no nope ok okay k kk sure agreed exactly right true lol haha hmm ah oh "  # noqa: SIM905
    "nice cool great thanks ty thx +1 ^ this same def definitely totally yup nah word bet facts "
    "fr real tru omg wow ooh ahh".split()
)
_STOCK_REPLY = re.compile(
    r"(yeah|yea|ya|yep|yes|exactly|right|agreed|sure|definitely|totally|same|this|that|true|no"
    r"|nope|nah|not really|disagree|ok|okay|k|kk|got it|makes sense|understood|thanks|thank you"
    r"|ty|thx|appreciate it|cool|nice|great|awesome|love it)\b"
)
_REPLY_OPENER = re.compile(
    r"(yeah|yea|ya|yep|yes|no|nope|ok|okay|right|exactly|sure|agreed|definitely|totally|yup|nah)\b"
)
_POINTS_BACK = re.compile(r"\b(this|that|same)\b")
_WORD_OF_THREE = re.compile(r"[^\W\d_]{3,}")


@dataclass
class AtomicUnits:
    """Places messages in order, remembering the units so far."""

    settings: AtomicSettings
    unit_of: dict[int, str] = field(default_factory=dict)
    opening_of: dict[str, Message] = field(default_factory=dict)
    thread_of: dict[str, str] = field(default_factory=dict)

    def place(self, transcript: Transcript) -> Iterator[tuple[Message, str, str]]:
        """Each of the day's messages, with its unit and the rule that put it there."""
        previous = transcript.context[-1] if transcript.context else None
        for message in transcript.messages:
            link = transcript.fixed.get(message.key)
            if link and link.parent is not None and link.reason == IN_THREAD:
                unit, rule = self.unit_of[link.parent], "thread"
            elif previous and (rule := self._joining_rule(message, previous)):
                unit = self.unit_of[previous.key]
            else:
                unit, rule = ids.atomic_unit_id(message.key), "start"
                self.opening_of[unit] = message
            self.unit_of[message.key] = unit
            if message.thread_id is not None:
                self.thread_of[unit] = message.thread_id
            yield message, unit, rule
            previous = message

    def _joining_rule(self, message: Message, previous: Message) -> str:
        limits, unit = self.settings, self.unit_of[previous.key]
        if message.thread_id is not None and unit in self.thread_of:
            return ""
        gap = (message.created_at - previous.created_at).total_seconds()
        text = message.content.strip().lower()
        if gap < limits.close_seconds or (
            message.author == previous.author and gap < limits.same_author_seconds
        ):
            return "closeness"
        if gap < limits.acknowledgement_seconds and (
            1 <= len(text) <= limits.acknowledgement_characters or text in ACKNOWLEDGEMENTS
        ):
            return "acknowledgement"
        if gap < limits.late_reply_hours * 3600 and any(
            reads_as_reply(text, other.content.strip().lower(), limits)
            for other in (previous, self.opening_of[unit])
        ):
            return "late_reply"
        return ""


def reads_as_reply(text: str, other: str, limits: AtomicSettings) -> bool:
    """Both texts are stripped and in lower case."""
    if len(text) <= limits.stock_reply_characters and _STOCK_REPLY.match(text):
        return True
    if len(text) < limits.brief_reply_ratio * len(other):
        return True
    if _REPLY_OPENER.match(text) or _POINTS_BACK.search(text):
        return True
    if len(text) <= limits.shared_word_characters:
        shared = set(_WORD_OF_THREE.findall(text)).intersection(_WORD_OF_THREE.findall(other))
        if any(len(word) >= 4 for word in shared):
            return True
    return (
        len(other) > limits.substantial_characters
        and len(text) <= limits.short_reply_characters
        and len(text) < limits.short_reply_ratio * len(other)
    )
