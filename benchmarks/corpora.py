"""Reads a labelled corpus, makes its variants, and scores a grouping against its labels."""

import gzip
import json
import string
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from stack_pipeline.core.ids import message_key
from stack_pipeline.core.records import Message

Row = dict[str, Any]

_VISIBLE = ("id", "created_at", "author", "content", "conversation_name")
_CYRILLIC = "абцдефгхийклмнопщрстувшжыз"
_TO_CYRILLIC = str.maketrans(string.ascii_letters, _CYRILLIC + _CYRILLIC.upper())
_OBVIOUS_BREAK = timedelta(hours=6)


def read_corpus(folder: Path, name: str) -> list[Row]:
    with gzip.open(folder / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def without_labels(rows: Iterable[Row]) -> list[Row]:
    """What the product may see: no labels, and no notices of the chat system."""
    return [{name: row[name] for name in _VISIBLE} for row in rows if not row.get("system")]


def write_input(rows: Iterable[Row], path: Path) -> Path:
    """Write the corpus as a file for `stacks run`."""
    path.write_text("".join(json.dumps(row) + "\n" for row in without_labels(rows)), "utf-8")
    return path


def as_messages(rows: Iterable[Row]) -> list[Message]:
    """The corpus as records, in time order."""
    messages = [
        Message(
            key=message_key(row["conversation_name"], row["id"]),
            id=row["id"],
            created_at=datetime.fromisoformat(row["created_at"]),
            author=row["author"],
            content=row["content"],
            conversation_id=row["conversation_name"],
            conversation_name=row["conversation_name"],
        )
        for row in without_labels(rows)
    ]
    return sorted(messages, key=lambda message: message.created_at)


def moved(rows: Sequence[Row]) -> list[Row]:
    """Every third topic of 10 or more messages goes on in the busiest other channel half way."""
    channels = Counter(row["conversation_name"] for row in rows)
    (first, _), (second, _) = channels.most_common(2)
    topics = defaultdict(list)
    for index, row in enumerate(rows):
        if row["gold"] is not None:
            topics[row["gold"]].append(index)
    result = list(rows)
    for topic in [topic for topic in topics.values() if len(topic) >= 10][::3]:
        for index in topic[len(topic) // 2 :]:
            channel = second if rows[index]["conversation_name"] == first else first
            result[index] = rows[index] | {"conversation_name": channel, "moved": True}
    return result


def cyrillic(rows: Iterable[Row], fields: Sequence[str] = ("content", "author")) -> list[Row]:
    """Each Latin letter becomes a Cyrillic one, which no English model or word list can read."""
    return [row | {name: row[name].translate(_TO_CYRILLIC) for name in fields} for row in rows]


def score(rows: Iterable[Row], group_of: Mapping[str, Hashable]) -> dict[str, float]:
    """Percentages over the labelled rows. A system notice counts as a group of its own."""
    labelled = [row for row in rows if row.get("gold") is not None]
    found = [(row["id"],) if row.get("system") else group_of[row["id"]] for row in labelled]
    if None in found:
        raise ValueError(f"message {labelled[found.index(None)]['id']} has no group")
    figures = _agreement([row["gold"] for row in labelled], found)
    figures["boundary_f"] = _boundary_f(labelled, found)
    if any("moved" in row for row in labelled):
        figures["rejoined"] = _rejoined(labelled, found)
    return {name: round(100 * float(value), 1) for name, value in figures.items()}


def pk(rows: Iterable[Row], group_of: Mapping[str, Hashable]) -> float:
    """Beeferman's Pk in percent, as a mean over conversations; lower is better."""
    dialogues = defaultdict(list)
    for row in rows:
        dialogues[row["conversation_name"]].append((row["gold"], group_of[row["id"]]))
    errors = []
    for pairs in dialogues.values():
        gold, found = (
            np.cumsum(np.diff(_numbered(side), prepend=0) != 0) for side in zip(*pairs, strict=True)
        )
        k = max(2, round(len(gold) / (gold[-1] + 1) / 2))
        if len(gold) > k:
            errors.append(np.mean((gold[k:] == gold[:-k]) != (found[k:] == found[:-k])))
    return round(100 * float(np.mean(errors)), 1)


def _numbered(labels: Sequence[Hashable]) -> np.ndarray:
    number = {label: index for index, label in enumerate(dict.fromkeys(labels))}
    return np.array([number[label] for label in labels])


def _agreement(gold: Sequence[Hashable], found: Sequence[Hashable]) -> dict[str, float]:
    total = len(gold)
    rows, columns = _numbered(gold), _numbered(found)
    table = sparse.coo_array((np.ones(total), (rows, columns)))
    table.sum_duplicates()
    gold_sizes, found_sizes = np.bincount(rows), np.bincount(columns)
    recall, precision = table.data / gold_sizes[table.row], table.data / found_sizes[table.col]
    share = table.data / total
    exact = np.sum((recall == 1) & (precision == 1) & (table.data > 1))
    cubed_p, cubed_r = share @ precision, share @ recall
    return {
        "vi": 1 + share @ np.log2(recall * precision) / np.log2(total),
        "one_to_one": _best_pairing(table) / total,
        "exact_f": 2 * exact / max(1, np.sum(gold_sizes > 1) + np.sum(found_sizes > 1)),
        "bcubed_p": cubed_p,
        "bcubed_r": cubed_r,
        "bcubed_f": 2 * cubed_p * cubed_r / (cubed_p + cubed_r),
    }


def _best_pairing(table: sparse.coo_array) -> float:
    # A worthless spare partner for each true group makes a full matching exist.
    spare = sparse.eye_array(table.shape[0]) * 1e-9
    choices = sparse.hstack([table, spare], format="csr")
    return round(choices[min_weight_full_bipartite_matching(choices, maximize=True)].sum())


def _boundary_f(rows: Sequence[Row], found: Sequence[Hashable]) -> float:
    latest: dict[str, int] = {}
    true, guessed = set(), set()
    times = [datetime.fromisoformat(row["created_at"]) for row in rows]
    for index, row in enumerate(rows):
        before = latest.get(row["conversation_name"])
        latest[row["conversation_name"]] = index
        if before is not None and times[index] - times[before] < _OBVIOUS_BREAK:
            if row["gold"] != rows[before]["gold"]:
                true.add(index)
            if found[index] != found[before]:
                guessed.add(index)
    return 2 * len(true & guessed) / max(1, len(true) + len(guessed))


def _rejoined(rows: Sequence[Row], found: Sequence[Hashable]) -> float:
    stayed: dict[str, Counter[Hashable]] = defaultdict(Counter)
    left: dict[str, Counter[Hashable]] = defaultdict(Counter)
    for row, group in zip(rows, found, strict=True):
        (left if "moved" in row else stayed)[row["gold"]][group] += 1
    together = [
        groups.most_common(1)[0][0] == stayed[topic].most_common(1)[0][0]
        for topic, groups in left.items()
    ]
    return sum(together) / len(together)
