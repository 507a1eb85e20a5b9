"""The labelled topics that the teacher learns from, and how they become its examples."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.corpora import Row, as_messages, read_corpus
from benchmarks.team_chats import KINDS, team_chats
from stack_pipeline.analysis.points.features import History, in_english, place_features
from stack_pipeline.core.records import Message
from stack_pipeline.models.encoder import LABELS, Tokens, Vocabulary
from stack_pipeline.models.transformer import Matrix
from stack_pipeline.text.parsing import parse
from stack_pipeline.text.words import stem, words

LABELS_FILE = Path(__file__).with_name("labels.tsv")
EXCHANGES_FILE = Path(__file__).with_name("exchanges.txt")
_TITLED_MESSAGES = 4  # later ones have often left the subject that the name gives
_LONGEST_PIECE = 24  # labelled messages of one topic in a batch


@dataclass(frozen=True)
class Labelled:
    message: Message
    tokens: Tokens
    is_english: bool
    targets: list[float] | None  # `LABELS`, NaN where unknown; None if it is only context
    quote: int  # the sentence to quote, or -1
    in_title: dict[int, bool]  # by each word's first token: whether the topic's name has it


@dataclass(frozen=True)
class Example:
    window: tuple[Labelled | None, ...]  # itself, the one before, the one after, the opening
    features: Matrix


Topic = list[Labelled]


def corpus_topics(corpora: Path, vocabulary: Vocabulary) -> list[Topic]:
    """The topics of `zulip-train` with a message labelled in `labels.tsv` or `catch-up-train`."""
    with LABELS_FILE.open(encoding="utf-8") as file:
        labels: dict[str, Row] = {row["id"]: row for row in csv.DictReader(file, delimiter="\t")}
    labels |= period_labels(read_corpus(corpora, "catch-up-train"))
    rows = read_corpus(corpora, "zulip-train")
    wanted = {row["gold"] for row in rows if row["id"] in labels}
    kept = (row | labels.get(row["id"], {}) for row in rows if row["gold"] in wanted)
    return topics_of(kept, vocabulary)


def team_topics(split: str, vocabulary: Vocabulary) -> list[Topic]:
    rows = []
    for group in team_chats(split):
        items = {id for item in group["items"] for id in item["message_ids"]}
        rows += [
            row | {"importance": 3} if row["id"] in items else row for row in group["messages"]
        ]
    return topics_of(rows, vocabulary)


def exchange_topics(vocabulary: Vocabulary, random: Random) -> list[Topic]:
    """The lines of `exchanges.txt`, with gaps of a minute to some days between their messages."""
    rows, time = [], datetime(2020, 1, 1, tzinfo=UTC)
    for line in EXCHANGES_FILE.read_text(encoding="utf-8").splitlines():
        for said in () if line.startswith("#") else line.split(" // "):
            author, labels, content = said.split("|")
            kinds, _, mark = labels.partition(" ")
            time += timedelta(minutes=random.choice((1, 1, 3, 10, 60, 3000)))
            rows.append(
                {"id": str(len(rows)), "created_at": time.isoformat(), "author": author}
                | {"content": content, "conversation_name": line, "gold": line}
                | {"kinds": kinds[:-1], "importance": kinds[-1:] or 0}
                | {"reverses": mark == "~", "completes": mark == "^"}
            )
    return topics_of(rows, vocabulary)


def period_labels(periods: Iterable[Row]) -> dict[str, Row]:
    """The labels of a catch-up corpus by id. It gives no importance but that of its items."""
    labels = {}
    for period in periods:
        items = {id for item in period["items"] for id in item["message_ids"]}
        for id in (message["id"] for message in period["messages"]):
            kinds = "".join(key for key, kind in KINDS.items() if id in period["labels"][kind])
            labels[id] = {"kinds": kinds, "importance": 3 if id in items else None if kinds else 0}
    return labels


def topics_of(rows: Iterable[Row], vocabulary: Vocabulary) -> list[Topic]:
    groups = defaultdict(list)
    for row in rows:
        if row["gold"]:
            groups[row["gold"]].append(row)
    return [_topic(own, vocabulary) for own in groups.values()]


def _topic(rows: Sequence[Row], vocabulary: Vocabulary) -> Topic:
    by_id, messages = {row["id"]: row for row in rows}, as_messages(rows)
    name = {stem(word) for word in words(rows[0].get("gold_title", "").replace("_", " "))}
    topic: Topic = []
    for message, is_english in zip(messages, in_english(messages), strict=True):
        row, text = by_id[message.id], parse(message.content)
        tokens, starts = vocabulary.tokenise(text), [str(one.start) for one in text.sentences]
        quote = starts.index(row["quote"]) if row.get("quote") in starts else -1
        quote = quote if quote in tokens.sentences and is_english else -1
        spelt = vocabulary.spell_words(tokens.ids) if name and len(topic) < _TITLED_MESSAGES else {}
        in_title = {at: stem(word) in name for at, word in spelt.items()}
        topic.append(Labelled(message, tokens, is_english, _targets(row), quote, in_title))
    return topic


def _targets(row: Row) -> list[float] | None:
    if "kinds" not in row:
        return None
    known = {kind: letter in row["kinds"] for letter, kind in KINDS.items()}
    if row["importance"] is None:
        known |= {"useful": True, "essential": False}
    else:
        level = int(row["importance"])
        known |= {"useful": level >= 1, "notable": level >= 2, "essential": level == 3}
    for relation, kinds in (("reverses", "dn"), ("completes", "o")):
        if relation in row or not set(kinds) & set(row["kinds"]):
            known[relation] = bool(row.get(relation))
    return [float(known.get(label, np.nan)) for label in LABELS]


def regrouped(topics: Sequence[Topic], random: Random, share: float) -> Iterator[Topic]:
    """The topics as a grouping might find them: a share cut in two, and as many run together."""
    waiting = sorted(topics, key=lambda t: (t[0].message.conversation_id, t[0].message.created_at))
    while waiting:
        topic = waiting.pop()
        if waiting and random.random() < share and _meet(waiting[-1], topic):
            topic = sorted(topic + waiting.pop(), key=lambda one: one.message.created_at)
        if len(topic) > 2 and random.random() < share:
            cut = random.randrange(1, len(topic))
            yield topic[:cut]
            topic = topic[cut:]
        yield topic


def _meet(earlier: Topic, later: Topic) -> bool:
    first, second = earlier[0].message, later[0].message
    is_near = (second.created_at - first.created_at).days < 1
    return first.conversation_id == second.conversation_id and is_near


def pieces(topic: Topic) -> Iterator[list[Example]]:
    """An example for each labelled message, which sees no later day than its own."""
    history, examples, before = History(), [], None
    for _, part in groupby(topic, lambda one: one.message.created_at.date()):
        day = list(part)
        rows = place_features([o.message for o in day], [o.is_english for o in day], history)
        for one, after, features in zip(day, [*day[1:], None], rows, strict=True):
            if one.targets:
                examples.append(
                    Example((one, before, after, topic[0] if before else None), features)
                )
            before = one
    for start in range(0, len(examples), _LONGEST_PIECE):
        yield examples[start : start + _LONGEST_PIECE]
