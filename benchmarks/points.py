"""Draws decisions, actions and open questions from real chat, to be read one by one.

`python -m benchmarks.points CORPORA WORKSPACES` analyses the corpora and scores the verdicts in
point_labels.csv, which are model-labelled: a row with no `fault` was judged right. With `--draw
SEED` it prints 100 more points instead, each with the messages that follow it.
"""

import argparse
import csv
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpora import Row, read_corpus, without_labels, write_input
from stack_pipeline.core.text import shorten
from stack_pipeline.services.export import EXPORTS
from stack_pipeline.store.workspace import Workspace

CORPORA = {
    "dev": ("zulip-dev", "irc-ubuntu-dev"),
    "test": ("zulip-test", "irc-other-channels", "slack-chatterjee", "gitter-livechat"),
}
KINDS = ("decision", "action", "open_question")
SIZE = 100
LABELS = Path(__file__).with_name("point_labels.csv")
_LATER_MESSAGES = 40  # searched for an answer that the product missed


@dataclass(frozen=True)
class Claim:
    corpus: str
    point: Row

    @property
    def name(self) -> tuple[str, str, str]:
        return self.corpus, self.point["message_ids"][0], self.point["kind"]


def claims(folder: Path, corpus: str, workspaces: Path) -> Iterator[Claim]:
    """What a user's run of the corpus claims, less the questions that it knows were answered."""
    workspaces.mkdir(parents=True, exist_ok=True)
    source = write_input(read_corpus(folder, corpus), workspaces / f"{corpus}.jsonl")
    root = workspaces / corpus
    run = [sys.executable, "-m", "stack_pipeline", "run", source, "--workspace", root]
    subprocess.run(run, check=True, stdout=subprocess.DEVNULL)
    for stack in EXPORTS["stacks"].rows(Workspace(root)):
        for point in stack["points"]:
            if point["kind"] in KINDS and point["status"] != "answered":
                yield Claim(corpus, point)


def draw(found: Sequence[Claim], labels: Sequence[Row], seed: int) -> list[Claim]:
    """A third of each kind, unread ones first. Later kinds make up for a rare one."""
    read = set(map(_name, labels))
    drawn: list[Claim] = []
    for at, kind in enumerate(KINDS):
        own = sorted((c for c in found if c.point["kind"] == kind), key=lambda c: c.name)
        random.Random(seed).shuffle(own)
        own.sort(key=lambda claim: claim.name in read)
        drawn += own[: (SIZE - len(drawn)) // (len(KINDS) - at)]
    return drawn


def context(claim: Claim, rows: Sequence[Row]) -> Iterator[str]:
    """From the channel, not the stack, so that a mistake in grouping counts against the point."""
    main = next(row for row in rows if row["id"] == claim.name[1])
    channel = [row for row in rows if row["conversation_name"] == main["conversation_name"]]
    at = channel.index(main)
    yield f"\n{','.join(claim.name)} owner={claim.point['owner']} {claim.point['status']}"
    yield f"  QUOTE {main['author']}: {claim.point['text']}"
    for offset, row in enumerate(channel[at + 1 : at + _LATER_MESSAGES], 1):
        is_near = offset <= (4 if claim.point["kind"] == "open_question" else 1)
        if is_near or (claim.point["kind"] == "open_question" and main["author"] in row["content"]):
            yield f"    +{offset} {row['author']}: {shorten(row['content'], 150)}"


def score(found: Sequence[Claim], labels: Sequence[Row]) -> None:
    """Also says how many of the points that were read the product no longer makes."""
    made = {claim.name for claim in found}
    for number in sorted({row["draw"] for row in labels}):
        for kind in (*KINDS, "all"):
            own = [row for row in labels if row["draw"] == number and kind in (row["kind"], "all")]
            right, gone = sum(not row["fault"] for row in own), len(set(map(_name, own)) - made)
            print(f"draw {number}, {kind:<14} {right} of {len(own)} right; {gone} no longer made")


def _name(label: Row) -> tuple[str, str, str]:
    return label["corpus"], label["message_id"], label["kind"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("workspaces", type=Path, help="a folder to analyse the corpora in")
    parser.add_argument("--split", choices=list(CORPORA), default="test")
    parser.add_argument("--draw", type=int, metavar="SEED")
    arguments = parser.parse_args()
    names = CORPORA[arguments.split]
    found = [c for name in names for c in claims(arguments.corpora, name, arguments.workspaces)]
    print(dict(Counter(claim.point["kind"] for claim in found)))
    labels = list(csv.DictReader(LABELS.read_text(encoding="utf-8").splitlines()))
    if arguments.draw is None:
        score(found, labels)
        return
    rows = {name: without_labels(read_corpus(arguments.corpora, name)) for name in names}
    for claim in draw(found, labels, arguments.draw):
        print("\n".join(context(claim, rows[claim.corpus])))


if __name__ == "__main__":
    main()
