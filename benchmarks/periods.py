"""The labelled periods of chat on which the digest is fitted and measured. All are model-labelled.

| set | periods |
| --- | --- |
| `train`, `dev`, `test` | the catch-up corpora |
| `team-train`, `team-dev`, `team-test` | the team chats |
| `unseen` | of other communities, with the kinds of their points (unseen_labels.json) |
| `more-train`, `more-dev`, `held-out` | further ones, with no kinds (periods.jsonl) |

In the last, ten `runners_up` follow the ten `items`. Each may have the `context_id` of the message
that it responds to, and by id the starts of the `sentences` that must be quoted.
"""

import json
from functools import cache
from pathlib import Path

from benchmarks.corpora import Row, read_corpus
from benchmarks.team_chats import team_chats

_UNSEEN, _MORE = (Path(__file__).with_name(n) for n in ("unseen_labels.json", "periods.jsonl"))
_ITEMS = 10


def periods(corpora: Path, name: str) -> list[Row]:
    """Return a set's periods, each in the shape of a row of a catch-up corpus."""
    if name.startswith("team-"):
        return team_chats(name.removeprefix("team-"))
    if name == "unseen":
        return [_unseen(corpora, period) for period in json.loads(_UNSEEN.read_bytes())]
    if name in ("train", "dev", "test"):
        return read_corpus(corpora, f"catch-up-{name}")
    rows = map(json.loads, _MORE.read_text(encoding="utf-8").splitlines())
    return [_further(corpora, row) for row in rows if row["split"] == name.removeprefix("more-")]


def _unseen(corpora: Path, period: Row) -> Row:
    messages = [
        row
        for row in _messages(corpora, period["corpus"])
        if period["first"] <= row["created_at"] <= period["last"]
        and row["conversation_name"] in period["conversations"]
        and row["gold"]  # the few that have no topic were not labelled
    ]
    return period | {"messages": messages, "since": period["first"][:10]}


def _further(corpora: Path, period: Row) -> Row:
    rows = _messages(corpora, period["corpus"])
    rows = [row for row in rows if row["conversation_name"] in period["conversations"]]
    ids = [row["id"] for row in rows]
    messages = rows[ids.index(period["first"]) : ids.index(period["last"]) + 1]
    return period | {
        "messages": messages,
        "since": messages[0]["created_at"][:10],
        "items": period["items"][:_ITEMS],
        "runners_up": period["items"][_ITEMS:],
        "labels": {},
    }


@cache
def _messages(corpora: Path, name: str) -> list[Row]:
    rows = (row for row in read_corpus(corpora, name) if not row.get("system"))
    return sorted(rows, key=lambda row: row["created_at"])
