"""What a member who was away is told: `python -m benchmarks.catch_up CORPORA SET...`.

`benchmarks/periods.py` names the sets. Each period is analysed alone, as text only, with the
default settings.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.corpora import Row, write_input
from benchmarks.periods import periods
from benchmarks.process import STACKS, measured

KINDS = ("decision", "action", "outcome", "answer", "announcement", "open_question")
_LINES = 30
_CITATIONS = 2  # by which a line or a point counts
_CLOSINGS = {"superseded": "reverses", "done": "completes"}

Verdicts = dict[str, list[bool]]


def judge_digest(period: Row, digest: Row, verdicts: Verdicts) -> None:
    lines = list(dict.fromkeys(_cited(digest)))[:_LINES]
    items = [item["message_ids"] for item in period["items"]]
    useful = {id for ids in (*items, *period["labels"].values()) for id in ids}
    verdicts["items in the digest"] += [any(set(ids) & set(one) for one in lines) for ids in items]
    verdicts["useful lines"] += [not useful.isdisjoint(line) for line in lines]


def judge_points(period: Row, points: Sequence[Row], verdicts: Verdicts) -> None:
    for kind in KINDS if period["labels"] else ():
        is_question = kind == "open_question"
        true = set(period["labels"]["open" if is_question else kind])
        claims = [
            point["message_ids"][:_CITATIONS]
            for point in points
            if point["kind"] == kind and not (is_question and point["status"] == "answered")
        ]
        verdicts[f"{kind} precision"] += [not true.isdisjoint(ids) for ids in claims]
        verdicts[f"{kind} recall"] += [any(id in ids for ids in claims) for id in true]
    for status, relation in _CLOSINGS.items():
        pairs = {(old, m["id"]) for m in period["messages"] for old in m.get(relation, ())}
        if pairs:
            claimed = [
                {(id, point["closed_by"]) for id in point["message_ids"][:_CITATIONS]}
                for point in points
                if point["status"] == status
            ]
            verdicts[f"{status} precision"] += [not pairs.isdisjoint(own) for own in claimed]
            verdicts[f"{status} recall"] += [any(pair in own for own in claimed) for pair in pairs]


def _cited(part: Any) -> Iterator[tuple[str, ...]]:
    """The first citations of each line, in the order of the digest's JSON."""
    if isinstance(part, list):
        for one in part:
            yield from _cited(one)
    elif isinstance(part, dict):
        if ids := tuple(citation["id"] for citation in part.get("citations", ())[:_CITATIONS]):
            yield ids
        else:
            yield from _cited(list(part.values()))


def _judge(period: Row, folder: Path, verdicts: Verdicts) -> None:
    def stacks(*arguments: object) -> str:
        return measured(STACKS, *arguments, "--workspace", folder / period["name"]).output

    stacks("run", write_input(period["messages"], folder / f"{period['name']}.jsonl"))
    digest = json.loads(stacks("digest", "--since", period["since"], "--json"))
    judge_digest(period, digest, verdicts)
    rows = map(json.loads, filter(None, stacks("export", "stacks").split("\n")))
    judge_points(period, [point for row in rows for point in row["points"]], verdicts)


def report(verdicts: Verdicts) -> str:
    return "\n".join(
        f"| {name} | {100 * sum(own) / max(len(own), 1):.1f} | {sum(own)} of {len(own)} |"
        for name, own in verdicts.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.catch_up", description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--keep", type=Path, help="a folder to keep the workspaces in")
    arguments = parser.parse_args()
    for name in arguments.sets:
        by_language: dict[str, Verdicts] = defaultdict(lambda: defaultdict(list))
        with tempfile.TemporaryDirectory() as scratch:
            for period in periods(arguments.corpora, name):
                language = "English" if period.get("language", "en") == "en" else "other languages"
                _judge(period, arguments.keep or Path(scratch), by_language[language])
        for language, verdicts in by_language.items():
            print(f"\n{name}, {language}\n{report(verdicts)}", flush=True)


if __name__ == "__main__":
    main()
