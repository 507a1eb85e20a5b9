"""From an engine's links to validated units, and to a verdict on each atomic unit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from stack_pipeline.core import ids
from stack_pipeline.core.records import Link, Transcript


@dataclass
class ValidatedUnits:
    """Puts each message in its parent's unit, remembering the units so far."""

    unit_of: dict[int, str] = field(default_factory=dict)
    thread_of: dict[str, str] = field(default_factory=dict)

    def place(self, transcript: Transcript, links: Mapping[int, Link]) -> list[Link]:
        """The links as they were followed: the source's own win, and two threads stay apart."""
        followed = []
        for message in transcript.messages:
            link = transcript.fixed.get(message.key) or links[message.key]
            unit = None if link.parent is None else self.unit_of[link.parent]
            thread = message.thread_id
            if unit and thread is not None and self.thread_of.get(unit, thread) != thread:
                link, unit = Link(message.key, None, "starts a thread of its own"), None
            unit = self.unit_of[message.key] = unit or ids.unit_id(message.key)
            if thread is not None:
                self.thread_of[unit] = thread
            subject = links[message.key].feed_subject if message.key in links else 0
            followed.append(replace(link, feed_subject=subject) if subject else link)
        return followed


@dataclass(frozen=True)
class Verdict:
    atomic_unit_id: str
    verdict: str
    reason: str


def verdicts(
    transcript: Transcript, links: list[Link], unit_of: Mapping[int, str]
) -> Iterator[Verdict]:
    """Whether each atomic unit of the day was kept, split or merged, and why."""
    atomic_of = transcript.atomic_unit_of
    members: dict[str, list[Link]] = defaultdict(list)
    bridges: dict[str, Link] = {}
    for link in links:
        atomic = atomic_of[link.key]
        members[atomic].append(link)
        if link.parent is not None and (other := atomic_of.get(link.parent, atomic)) != atomic:
            bridges.setdefault(atomic, link)
            bridges.setdefault(other, link)
    began_in = {
        atomic_of[message.key]: unit_of[message.key] for message in reversed(transcript.context)
    }
    for atomic, own in members.items():
        home = began_in.get(atomic, unit_of[own[0].key])
        if stray := next((link for link in own if unit_of[link.key] != home), None):
            yield Verdict(atomic, "split", f"a message went elsewhere: {stray.reason}")
        elif bridge := bridges.get(atomic):
            yield Verdict(atomic, "merged", f"a message ties it to another unit: {bridge.reason}")
        else:
            yield Verdict(atomic, "kept", "its messages belong with each other and no others")
