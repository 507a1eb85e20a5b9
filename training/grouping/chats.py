"""The labelled chats that the model learns from: the corpora as they are, and varied."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from random import Random

from benchmarks.corpora import Row, as_messages, cyrillic
from benchmarks.team_chats import team_chats
from stack_pipeline.core.records import Message
from training.grouping import variations as vary

FOLDS = 3
_UNLABELLED_CONTEXT = 80


@dataclass
class Chat:
    """What one workspace would hold, with its labels. Messages are named by key."""

    messages: list[Message]
    topic: dict[int, str]
    parents: dict[int, list[int]]  # where the corpus says which messages each one answers
    fold: int
    kind: str

    @classmethod
    def of(cls, rows: Sequence[Row], fold: int = 0, kind: str = "") -> "Chat":
        messages = as_messages(rows)
        key = {message.id: message.key for message in messages}
        labelled = [row for row in rows if row["gold"] is not None and row["id"] in key]
        parents = {
            key[row["id"]]: [key[id] for id in row["gold_parents"] if id in key and id != row["id"]]
            for row in labelled
            if "gold_parents" in row
        }
        return cls(messages, {key[row["id"]]: row["gold"] for row in labelled}, parents, fold, kind)


def training_chats(
    irc: Sequence[Row], zulip: Sequence[Row], common_words: Container[str], seed: int
) -> list[Chat]:
    random = Random(seed)
    teams = [group["messages"] for group in team_chats("train")]
    sources = (
        (irc_logs(irc), _irc_kinds),
        (_zulip_years(zulip), _zulip_kinds),
        (teams, _team_kinds),
    )
    return [
        Chat.of(varied, number % FOLDS, kind)
        for parts, kinds in sources
        for number, rows in enumerate(parts)
        for kind, varied in kinds(rows, common_words, random)
        if varied
    ]


def irc_logs(rows: Sequence[Row]) -> Iterator[list[Row]]:
    logs = defaultdict(list)
    for row in rows:
        if not row.get("system"):
            logs[row["conversation_name"]].append(row)
    for log in logs.values():
        labelled = [at for at, row in enumerate(log) if row["gold"] is not None]
        yield log[max(0, labelled[0] - _UNLABELLED_CONTEXT) : labelled[-1] + 1]


def _zulip_years(rows: Sequence[Row]) -> list[list[Row]]:
    years = defaultdict(list)
    for row in rows:
        years[row["conversation_name"].partition("/")[0], row["created_at"][:4]].append(row)
    return [year for _, year in sorted(years.items()) if len(year) > 100]


def _irc_kinds(
    rows: list[Row], common_words: Container[str], random: Random
) -> Iterator[tuple[str, list[Row]]]:
    yield "irc", rows
    calm = vary.thinned(rows, random.uniform(0.15, 0.8), random)
    if len(calm) < 20:
        return
    calm = vary.with_seconds(calm, 10 ** random.uniform(0, 1.1), random)
    team = random.choice((0, 0, 6, 9))
    calm = vary.renamed(calm, common_words, random.choice((0.05, 0.2, 0.5, 1)), team, random)
    yield "irc, calmer", _maybe_unreadable(calm, random)
    if random.random() < 0.35:
        yield "irc, sittings", _team_chat(rows, common_words, random)


def _zulip_kinds(
    rows: list[Row], common_words: Container[str], random: Random
) -> Iterator[tuple[str, list[Row]]]:
    yield "zulip", vary.wandering(rows, 0.2, random)
    half = len(rows) // 2
    first, second = random.sample([rows[:half], rows[half:]], 2)
    fields = random.choice((["content"], ["content", "author"]))
    yield "zulip, unreadable", cyrillic(vary.wandering(first[: half // 3], 0.1, random), fields)
    yield "zulip, foreign", vary.foreign(first[-half // 3 :], random)
    for start in range(0, len(second), 800):
        busy = vary.wandering(vary.crowded(second[start : start + 800], random), 0.2, random)
        busy = vary.renamed(busy, common_words, random.random(), random.choice((0, 6, 9)), random)
        yield "zulip, crowded", _maybe_foreign(busy, random)
    for start in range(0, len(first), 1000):
        yield "zulip, sittings", _team_chat(first[start : start + 1000], common_words, random)


def _team_kinds(
    rows: list[Row], common_words: Container[str], random: Random
) -> Iterator[tuple[str, list[Row]]]:
    yield "team", rows
    for factor in (1, 3):
        yield "team, retimed", vary.quicker(vary.thinned(rows, 0.85, random), factor, random)
    for factor in (0.7, 1, 2):
        mixed = vary.quicker(vary.reshuffled(rows, random), factor, random)
        yield "team, reshuffled", _maybe_unreadable(mixed, random)


def _team_chat(rows: list[Row], common_words: Container[str], random: Random) -> list[Row]:
    team = random.choice((2, 4, 6, 9, 9))
    sittings = vary.in_sittings(rows, 0.1 if team == 2 else random.uniform(0.3, 1), random)
    named = 0 if team == 2 else random.choice((0.03, 0.15))
    return _maybe_unreadable(vary.renamed(sittings, common_words, named, team, random), random)


def _maybe_foreign(rows: list[Row], random: Random) -> list[Row]:
    return vary.foreign(rows, random) if random.random() < 0.25 else _maybe_unreadable(rows, random)


def _maybe_unreadable(rows: list[Row], random: Random) -> list[Row]:
    return cyrillic(rows) if random.random() < 0.15 else rows
