"""Takes a chat through the grouping day by day as the stages do, with no database."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from stack_pipeline.analysis.episodes.detector import EpisodeDetector
from stack_pipeline.analysis.networks.ranker import Networks
from stack_pipeline.analysis.networks.text_features import FeatureExtractor
from stack_pipeline.analysis.stacks.matching import Matcher
from stack_pipeline.analysis.stacks.memory import StackMemory
from stack_pipeline.analysis.stacks.profiles import merge_profiles, profile_unit
from stack_pipeline.analysis.units.atomic import AtomicUnits
from stack_pipeline.analysis.units.feeds import feed_posts_among
from stack_pipeline.analysis.units.linking import Linker
from stack_pipeline.analysis.units.verdicts import ValidatedUnits
from stack_pipeline.core.records import Link, Message, Transcript, Unit, UnitsOfDay
from stack_pipeline.core.settings import Settings


class Replay:
    """Each step fills its mapping from message keys, and needs the step before it."""

    def __init__(self, messages: Sequence[Message], extractor: FeatureExtractor) -> None:
        self._extractor = extractor
        self._settings = Settings()
        self._feed_posts: set[int] = set()
        self._days = list(self._transcripts(messages))
        self.links: dict[int, Link] = {}
        self.unit_of: dict[int, str] = {}
        self.stack_of: dict[int, str] = {}
        self.episode_of: dict[int, int] = {}

    def link(self, networks: Networks) -> None:
        linker, units = Linker(networks, self._extractor), ValidatedUnits()
        self.unit_of = units.unit_of
        for transcript in self._all_transcripts():
            transcript = replace(
                transcript, unit_of={m.key: self.unit_of[m.key] for m in transcript.context}
            )
            links = {link.key: link for link in linker.link(transcript)}
            self.links |= links
            self._feed_posts |= feed_posts_among(links.values())
            units.place(transcript, self.links)

    def stack(self, networks: Networks) -> None:
        matcher = Matcher(networks, self._settings.stacks)
        memory = StackMemory(self._settings.stacks)
        stack_of_unit: dict[str, str] = {}
        self.stack_of = {}
        for messages, transcripts in self._days:
            units = [
                Unit(unit, own, [self.links[m.key] for m in own], stack_of_unit.get(unit))
                for unit, own in _grouped(messages, self.unit_of).items()
            ]
            units = [replace(unit, profile=profile_unit(unit, self._extractor)) for unit in units]
            day = UnitsOfDay(
                units,
                memory.recall(messages[0].created_at, (u.stack_id for u in units if u.stack_id)),
                context={
                    transcript.messages[0].conversation_id: transcript.context
                    for transcript in transcripts
                },
                stack_of=self.stack_of,
                fetch=lambda keys: {},
            )
            placements = matcher.place(day)
            stack_of_unit.update((place.unit_id, place.stack_id) for place in placements)
            self.stack_of.update((m.key, stack_of_unit[self.unit_of[m.key]]) for m in messages)
            memory.add_day(messages, units, placements, merge_profiles)

    def cut(self, networks: Networks) -> None:
        detector = EpisodeDetector(networks, self._extractor, self._settings.episodes)
        current: dict[str, int] = {}
        for transcript in self._all_transcripts():
            transcript = replace(
                transcript, links={m.key: self.links[m.key] for m in transcript.messages}
            )
            starts = {boundary.key for boundary in detector.boundaries(transcript, self.stack_of)}
            for message in transcript.messages:
                if message.key in starts or message.conversation_id not in current:
                    current[message.conversation_id] = message.key
                self.episode_of[message.key] = current[message.conversation_id]

    def _all_transcripts(self) -> Iterator[Transcript]:
        return (transcript for _, transcripts in self._days for transcript in transcripts)

    def _transcripts(
        self, messages: Sequence[Message]
    ) -> Iterator[tuple[list[Message], list[Transcript]]]:
        context: dict[str, list[Message]] = defaultdict(list)
        atomic, rule_of = AtomicUnits(self._settings.atomic), {}
        for _, group in groupby(messages, lambda message: message.created_at.date()):
            day, transcripts = list(group), []
            for name, own in _grouped(day, {m.key: m.conversation_id for m in day}).items():
                transcript = Transcript(
                    context[name], own, {}, atomic.unit_of, rule_of, feed_posts=self._feed_posts
                )
                rule_of |= {message.key: rule for message, _, rule in atomic.place(transcript)}
                transcripts.append(transcript)
                context[name] = (context[name] + own)[-self._settings.context_messages :]
            yield day, transcripts


def _grouped(messages: Sequence[Message], group_of: Mapping[int, str]) -> dict[str, list[Message]]:
    groups = defaultdict(list)
    for message in messages:
        groups[group_of[message.key]].append(message)
    return groups
