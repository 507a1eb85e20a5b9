"""The likely points of the tuning chats, each with its signs and any model-labelled verdict."""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple

from benchmarks.catch_up import periods
from benchmarks.corpora import Row, as_messages, read_corpus, write_input
from benchmarks.encoding import MemoryEncodings
from benchmarks.process import STACKS, measured
from stack_pipeline.analysis.points.claims import signs
from stack_pipeline.analysis.points.classifying import Classified, classify
from stack_pipeline.analysis.points.notes import Notes
from stack_pipeline.analysis.points.people import People
from stack_pipeline.analysis.points.quoting import choose_quotation
from stack_pipeline.core.records import PointKind
from stack_pipeline.services.export import EXPORTS
from stack_pipeline.store.workspace import Workspace

VERDICTS_FILE = Path(__file__).with_name("verdicts.tsv")
_CORPORA = ("zulip-dev", "zulip-lean-dev", "zulip-brlcad-dev")
_IRC_LOGS = ("ubuntu-meeting.0", "mediawiki.0", "mediawiki.1", "mediawiki.2")
_UNSEEN_PERIODS = ("lean", "brlcad")  # The Rust periods are held out.

# Every message of a period or a team was labelled, and only the likeliest points have verdicts.
Labelling = Literal["periods", "verdicts", "teams"]


class Candidate(NamedTuple):
    kind: PointKind
    signs: tuple[float, float]
    labelling: Labelling
    is_right: bool | None  # None if it has no label


def candidates(corpora: Path) -> list[Candidate]:
    """Return the points that could be claimed. One that is in two chats counts in the first."""
    with VERDICTS_FILE.open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        verdicts = {(row["id"], row["kind"]): row["is_right"] == "yes" for row in rows}
    found: dict[tuple[str, str], Candidate] = {}
    for labelling, chat in _chats(corpora):
        for kind, ids, one in _likely_points(chat["messages"]):
            is_right = verdicts.get((ids[0], kind))
            if labels := chat.get("labels"):
                is_right = not set(ids).isdisjoint(labels[kind.replace("open_question", "open")])
            own = Candidate(kind, signs(kind, one.chances, one.weight), labelling, is_right)
            found.setdefault((ids[0], kind), own)
    return list(found.values())


def _chats(corpora: Path) -> Iterator[tuple[Labelling, Row]]:
    unseen = [one for one in periods(corpora, "unseen") if one["name"] in _UNSEEN_PERIODS]
    yield from (("periods", one) for one in (*periods(corpora, "dev"), *unseen))
    teams = periods(corpora, "team-dev")
    yield from (("teams", one) for one in teams if one["language"] == "en")
    yield from (("verdicts", {"messages": read_corpus(corpora, name)}) for name in _CORPORA)
    irc = read_corpus(corpora, "irc-other-channels")
    for log in _IRC_LOGS:
        yield "verdicts", {"messages": [row for row in irc if row["id"].startswith(f"{log}:")]}


def _likely_points(rows: Sequence[Row]) -> Iterator[tuple[PointKind, list[str], Classified]]:
    """Run Stacks on a chat, and yield each point's likely kind, citations and message."""
    with tempfile.TemporaryDirectory() as scratch:
        chat, folder = Path(scratch, "chat.jsonl"), Path(scratch, "workspace")
        measured(STACKS, "run", write_input(rows, chat), "--workspace", folder)
        placed, stacks = (list(EXPORTS[n].rows(Workspace(folder))) for n in ("messages", "stacks"))
    classified = _classified(rows, {row["id"]: row["stack_id"] for row in placed})
    for point in (point for stack in stacks for point in stack["points"]):
        kind, ids = point["possible_kind"] or point["kind"], point["message_ids"]
        if kind == "key_point" or point["status"] == "answered":
            continue
        quote = choose_quotation(classified[ids[0]])
        if kind != "decision" or (quote and quote.stands_alone):
            yield kind, ids, classified[ids[0]]


def _classified(rows: Sequence[Row], stack_of: dict[str, str]) -> dict[str, Classified]:
    """Classify each message in its stack again, as a run does not keep the chances."""
    stacks, found, encode = defaultdict(list), {}, MemoryEncodings()
    for message in as_messages(rows):
        stacks[stack_of.get(message.id)].append(message)
    for messages in stacks.values():
        notes, people = Notes(), People(message.author for message in messages)
        for _, of_day in groupby(messages, lambda message: message.created_at.date()):
            own = list(of_day)
            found |= {one.message.id: one for one in classify(own, encode(own), people, notes)}
    return found
