"""Builds chat archives of any size from the real corpora. No text appears twice."""

import heapq
import json
import random
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice, pairwise
from pathlib import Path

from benchmarks.corpora import Row, read_corpus, without_labels

START = datetime(2023, 1, 1, tzinfo=UTC)
# In about the proportions in which the corpora hold them. Zulip's messages are five times as long.
_SOURCES = {("irc-ubuntu-train",): 0.75, ("zulip-train", "zulip-train-extra"): 0.25}
_LONGEST_PAUSE_SECONDS = 600


def build_archive(corpora: Path, size: int, days: float) -> list[Row]:
    """Talk keeps its real pace, and the breaks shrink or grow to fill the days."""
    streams = []
    for names, share in _SOURCES.items():
        rows = [row for name in names for row in without_labels(read_corpus(corpora, name))]
        rows.sort(key=lambda row: row["created_at"])
        if names[0].startswith("irc"):  # Each log is a conversation there; here they are one.
            rows = [row | {"conversation_name": "#ubuntu"} for row in rows]
        streams.append(_spread(list(islice(cycle(rows), round(size * share))), days))
    merged = heapq.merge(*streams, key=lambda row: row["created_at"])
    return [row | {"id": f"m{number}"} for number, row in enumerate(_distinct(list(merged)))]


def on_one_day(rows: Sequence[Row], day: datetime) -> list[Row]:
    step = timedelta(days=1) / len(rows)
    return [row | {"created_at": _iso(day + number * step)} for number, row in enumerate(rows)]


def in_one_thread(rows: Sequence[Row]) -> list[Row]:
    return [row | {"conversation_name": "thread", "thread_id": rows[0]["id"]} for row in rows]


def write_rows(rows: Iterable[Row], path: Path) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def _spread(rows: Sequence[Row], days: float) -> Iterator[Row]:
    times = (datetime.fromisoformat(row["created_at"]) for row in rows)
    gaps = [0.0, *(min(abs((b - a).total_seconds()), 86_400) for a, b in pairwise(times))]
    talking = sum(gap for gap in gaps if gap <= _LONGEST_PAUSE_SECONDS)
    stretch = (days * 86_400 - 1 - talking) / (sum(gaps) - talking)
    elapsed = 0.0
    for row, gap in zip(rows, gaps, strict=True):
        elapsed += gap if gap <= _LONGEST_PAUSE_SECONDS else gap * stretch
        yield row | {"created_at": _iso(START + timedelta(seconds=elapsed))}


def _distinct(rows: Sequence[Row]) -> Iterator[Row]:
    """A text that has been seen gains words of other messages until it is new."""
    rng, seen = random.Random(0), set()
    for row in rows:
        text = row["content"]
        while text in seen:
            text += " " + rng.choice(rng.choice(rows)["content"].split() or ["ok"])
        seen.add(text)
        yield row | {"content": text}


def _iso(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
