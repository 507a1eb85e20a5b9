"""The default engine: small learned models that need no key, no network and no GPU."""

from collections.abc import Mapping, Sequence

from stack_pipeline import ids
from stack_pipeline.embedding import load_embedder
from stack_pipeline.records import (
    Boundary,
    Link,
    Message,
    Placement,
    StackDay,
    Summary,
    Talk,
    UnitsOfDay,
    Usage,
)
from stack_pipeline.settings import Settings


class LocalEngine:
    def __init__(self, settings: Settings) -> None:
        self.usage = Usage()
        self._settings = settings
        self._embedder = load_embedder(settings.embedding)

    def validate(self, talks: Sequence[Talk]) -> list[Link]:
        links = []
        for talk in talks:
            before = talk.context[-1] if talk.context else None
            for message in talk.messages:
                if message.key in talk.fixed:
                    links.append(talk.fixed[message.key])
                elif before and (message.created_at - before.created_at).total_seconds() < 1800:
                    links.append(Link(message.key, before.key, "follows closely", 0.7))
                else:
                    links.append(Link(message.key, None, "starts a subject", 0.7))
                before = message
        return links

    def assign(self, day: UnitsOfDay) -> list[Placement]:
        return [
            Placement(unit.id, unit.stack_id or ids.stack_id(unit.messages[0].key), "own subject")
            for unit in day.units
        ]

    def profile(self, previous: bytes, messages: Sequence[Message]) -> bytes:
        return b""

    def summarise(self, stacks: Sequence[StackDay]) -> list[Summary]:
        from stack_pipeline.summarising.stacks import summarise_stack

        return [summarise_stack(day, self._embedder, self._settings.summaries) for day in stacks]

    def boundaries(self, talk: Talk, stack_of: Mapping[int, str]) -> list[Boundary]:
        from stack_pipeline.grouping.episode_formula import formula_boundaries

        return formula_boundaries(talk, self._settings.episodes, self._embedder.embed)
