"""The Claude engine over a draft that the test dictates, so that no model decides what is asked."""

from stack_pipeline.analysis.units.verdicts import ValidatedUnits
from stack_pipeline.core import ids
from stack_pipeline.core.records import Link, Transcript
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.pipeline.groupers.reviewed import ReviewedGrouper
from stack_pipeline.pipeline.groupers.rules import RulesGrouper
from stack_pipeline.pipeline.writers import QuotingWriter
from stack_pipeline_tests.chat import message
from stack_pipeline_tests.claude_answers import purpose_of


class Dictated(RulesGrouper):
    def __init__(self, settings, links=(), placements=()):
        super().__init__(settings)
        self._links, self._placements = list(links), list(placements)

    def validate(self, transcripts):
        return self._links

    def assign(self, day):
        return self._placements


def engine(workspace, **draft):
    local = Dictated(workspace.settings, **draft)
    own = Engine(workspace)
    return ReviewedGrouper(
        own.judge, local, QuotingWriter(workspace.settings, own.encodings), own.screen
    )


def chat(count, author=lambda n: f"person {n}"):
    """Messages whose ids and texts carry their number, from 1."""
    return [message(str(n), n, f"line {n}", author(n)) for n in range(1, count + 1)]


def links_of(messages, parents=None, confidence=0.1):
    """By default each message is a unit of its own, with little confidence."""
    key = {n: one.key for n, one in enumerate(messages, 1)}
    parents = parents or {}
    return [Link(key[n], key.get(parents.get(n)), "drafted", confidence) for n in key]


def reviewed(workspace, messages, links, fixed=()):
    """The units as lists of message numbers, and the links by message number."""
    transcript = Transcript([], messages, {link.key: link for link in fixed})
    proposed = {link.key: link for link in engine(workspace, links=links).validate([transcript])}
    placed = ValidatedUnits()
    followed = dict(enumerate(placed.place(transcript, proposed), 1))
    units = {}
    for number, link in followed.items():
        units.setdefault(placed.unit_of[link.key], []).append(number)
    return list(units.values()), followed


def answering(**by_purpose):
    """For the stand-in: these records for each request of a purpose, and no objection otherwise."""
    return lambda body: {"answers": by_purpose.get(purpose_of(body), [])}


def stack_of(first):
    return ids.stack_id(first.key)
