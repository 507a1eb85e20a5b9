"""Reads the engine's requests, and answers them from labels or with filler of a real length."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from zlib import crc32

from stack_pipeline.llm.quoting import shorten_quotations
from stack_pipeline_tests.claude_stand_in import schema_of

_CASE = re.compile(r"^<case (\d+)>\n(.*?)\n</case>$", re.MULTILINE | re.DOTALL)
_STRING = r'("(?:[^"\\]|\\.)*")'
_LINE = re.compile(rf"(?:(\d+)(?: u\d+)?|-) {_STRING}(?: \[.*?\])?: {_STRING}")
_STATEMENT = re.compile(rf"^S(\d+) (?:\[.*?\] )?{_STRING} \[[\d ]*\]$", re.MULTILINE)
_REASON = "answers the question about the same problem"
_KNOWN_BY = 200  # characters; prompts cut long messages

Record = dict[str, Any]


@dataclass(frozen=True)
class Line:
    number: int
    author: str
    text: str
    is_earlier: bool = False

    @property
    def evidence(self) -> list[Record]:
        return [{"n": self.number, "quote": " ".join(self.text.split()[:5])[:40]}]


def lines_of(text: str) -> list[Line]:
    matches = (_LINE.match(line) for line in text.split("\n"))
    return [
        Line(int(m[1] or 0), json.loads(m[2]), json.loads(m[3]), m.string.endswith("[earlier]"))
        for m in matches
        if m
    ]


def new_lines_of(text: str) -> list[Line]:
    return [line for line in lines_of(text) if not line.is_earlier]


def statements_of(text: str) -> dict[int, str]:
    """What a case of the check asks about."""
    return {int(number): json.loads(said) for number, said in _STATEMENT.findall(text)}


def cases_of(body: Record) -> dict[int, str]:
    return {int(number): text for number, text in _CASE.findall(body["messages"][-1]["content"])}


def purpose_of(body: Record) -> str:
    schema = json.dumps(schema_of(body))
    purposes = {
        "found": "ask",
        "agree": "decide",
        "follows": "units",
        "stack": "stacks",
        "closed": "summaries",
        "exchanges": "subjects",
        "false": "check",
        "matters": "digest",
        "topics": "editing",
        "summary": "decide",
        "ready": "trial",
    }
    named = (purpose for field, purpose in purposes.items() if f'"{field}": {{' in schema)
    return next(named, "closings")


class LabelledJudge:
    """Knows each message's label, but can use only what a request shows and lets it say.

    Given no labels, it overrules one decision in three, so as to reply at a real length.
    """

    def __init__(self, rows: Sequence[Record] = ()) -> None:
        self._labels = [row.get("gold") for row in rows]
        self._places = defaultdict(list)
        for place, row in enumerate(rows):
            self._places[row["author"], shorten_quotations(row["content"])[:_KNOWN_BY]].append(
                place
            )

    def __call__(self, body: Record) -> Record:
        answer = getattr(self, f"_{purpose_of(body)}")
        cases = cases_of(body).items()
        return {"answers": [{"case": n} | record for n, text in cases for record in answer(text)]}

    def _units(self, text: str) -> Iterator[Record]:
        lines = lines_of(text)
        label = dict(enumerate(self._labels_of(lines), 1))
        for pair in re.findall(r"(\d+) follows (\d+)", text.rpartition("\n")[2]):
            message, parent = map(int, pair)
            if label[message] is None:
                if self._on_a_whim(lines[message - 1].text):
                    follows = 0 if parent else message - 1
                    yield {"message": message, "follows": follows, "reason": _REASON}
            elif label.get(parent) != label[message]:
                mates = [other for other in range(1, message) if label[other] == label[message]]
                if (follows := max(mates, default=0)) != parent:
                    yield {"message": message, "follows": follows, "reason": _REASON}

    def _stacks(self, text: str) -> Iterator[Record]:
        own, *stacks = map(self._main_label, re.split(r"\nStack ", text))
        drafted = int(text.rpartition(" ")[2])
        right = stacks.index(own) + 1 if own in stacks else 0
        if self._on_a_whim(lines_of(text)[0].text):
            yield {"stack": 1 - drafted, "reason": _REASON}
        elif own is not None and right != drafted:
            yield {"stack": right, "reason": _REASON}

    def _subjects(self, text: str) -> Iterator[Record]:
        earlier, *labels = map(self._main_label, re.split(r"^Exchange ", text, flags=re.MULTILINE))
        for label in dict.fromkeys(labels):
            if label not in (None, earlier or labels[0]):
                numbers = [n for n, own in enumerate(labels, 1) if own == label]
                yield {"exchanges": numbers, "reason": _REASON}
        if self._on_a_whim(text):
            yield {"exchanges": [len(labels)], "reason": _REASON}

    def _on_a_whim(self, text: str) -> bool:
        return not self._labels and crc32(text.encode()) % 3 == 0

    def _summaries(self, text: str) -> Iterator[Record]:
        """A 40-character title, and a 90-character point per 3 messages."""
        lines = new_lines_of(text)
        filler = " ".join(line.text for line in lines) + " and so on" * 12
        points = [
            {"evidence": line.evidence, "text": re.sub(r"https?://", "", said)[:90]}
            | {"kind": "key_point", "matters": 3, "owner": "", "date": ""}
            for line in lines[::3][:18]
            for said in [f"{line.text} {filler}"]
        ]
        title = "" if text.startswith("Title: ") else filler[:40]
        yield {"title": title, "points": points, "closed": [], "summary": ""}

    def _check(self, text: str) -> Iterator[Record]:
        yield {"false": [], "true": list(statements_of(text))}

    def _closings(self, text: str) -> Iterator[Record]:
        yield from ()

    def _main_label(self, text: str) -> str | None:
        labels = Counter(label for label in self._labels_of(lines_of(text)) if label is not None)
        return max(labels, key=labels.__getitem__, default=None)

    def _labels_of(self, lines: Sequence[Line]) -> list[str | None]:
        """A line that was written more than once is taken to be the one nearest its neighbours."""
        options = [self._places.get((line.author, line.text[:_KNOWN_BY]), []) for line in lines]
        anchors = {at: places[0] for at, places in enumerate(options) if len(places) == 1}
        labels = []
        for at, places in enumerate(options):
            nearest = min(anchors, key=lambda other: abs(other - at), default=None)
            expected = 0 if nearest is None else anchors[nearest] + at - nearest
            place = min(places, key=lambda each: abs(each - expected), default=None)
            labels.append(None if place is None else self._labels[place])
        return labels
