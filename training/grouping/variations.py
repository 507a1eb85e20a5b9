"""Reshapes labelled chat into kinds that the two corpora lack: small teams, no names, other
scripts, other speeds, topics that move. The labels stay true."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from datetime import datetime, timedelta
from random import Random

from benchmarks.corpora import Row

_TEAM = ("Adaeze", "Bohdan", "Ciaran", "Dilnoza", "Eitan", "Farida", "Gunnar", "Hiroko", "Ilkka")
# Names, links and code are the same in any language.
_WORD = re.compile(r"@\w+(?: [A-Z]\w+)?|https?://\S+|`[^`]*`|([A-Za-z]+)")
_ASIDES = ("btw ", "By the way, ", "Also, ", "also ", "unrelated: ", "Oh and ", "On another note, ")


def topics(rows: Sequence[Row]) -> list[list[Row]]:
    found = defaultdict(list)
    for row in rows:
        if row["gold"] is not None:
            found[row["gold"]].append(row)
    return list(found.values())


def in_order(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=_time)


def thinned(rows: Sequence[Row], share: float, random: Random) -> list[Row]:
    """Only some of the topics: a calmer channel."""
    kept = {topic[0]["gold"] for topic in topics(rows) if random.random() < share}
    return [row for row in rows if row["gold"] in kept]


def retimed(rows: Sequence[Row], change: Callable[[float], float], start: datetime) -> list[Row]:
    """The same order, with each pause in seconds changed."""
    result, now, before = [], start, _time(rows[0])
    for row in rows:
        now += timedelta(seconds=change((_time(row) - before).total_seconds()))
        before = _time(row)
        result.append(row | {"created_at": now.isoformat()})
    return result


def with_seconds(rows: Sequence[Row], slower: float, random: Random) -> list[Row]:
    """Times that were cut to the minute get seconds, and the chat is slowed down."""
    times = sorted(_time(row) + timedelta(seconds=random.uniform(0, 60)) for row in rows)
    exact = [row | {"created_at": time.isoformat()} for row, time in zip(rows, times, strict=True)]
    return retimed(exact, lambda pause: pause * slower ** min(1, pause / 60), times[0])


def crowded(rows: Sequence[Row], random: Random) -> list[Row]:
    """Slow topics from many channels, sped up until they run at once in a few."""
    closer, power = 10 ** random.uniform(0.7, 2.2), random.uniform(0.35, 0.8)
    start, channels = _time(rows[0]), random.randint(1, 4)
    names = dict.fromkeys(row["conversation_name"] for row in rows)
    channel = {name: f"channel {random.randrange(channels)}" for name in names}

    def shorter(pause: float) -> float:
        return pause if pause > 3 * 86400 and random.random() < 0.5 else 20 * (pause / 20) ** power

    return in_order(
        [
            row | {"conversation_name": channel[row["conversation_name"]]}
            for topic in topics(rows)
            for row in retimed(topic, shorter, start + (_time(topic[0]) - start) / closer)
        ]
    )


def wandering(rows: Sequence[Row], share: float, random: Random) -> list[Row]:
    """Some topics go on in another channel, or after a long silence."""
    result = [row for row in rows if row["gold"] is None]
    for topic in topics(rows):
        if len(topic) >= 6 and random.random() < share:
            cut = random.randint(len(topic) // 3, 2 * len(topic) // 3)
            rest = topic[cut:]
            if random.random() < 0.8:
                channel = random.choice(rows)["conversation_name"]
                rest = _maybe_restated(rest, topic[0], random)
                rest = [row | {"conversation_name": channel} for row in rest]
            else:
                rest = retimed(rest, float, _time(rest[0]) + timedelta(random.uniform(2, 30)))
            topic = topic[:cut] + rest
        result += topic
    return in_order(result)


def in_sittings(rows: Sequence[Row], overlap: float, random: Random) -> list[Row]:
    """Bursts of talk between silences, as in a team's or a family's chat. A burst takes up a few
    topics, in turn or, by the share `overlap`, at once. A topic may go on in a later one."""
    found = [topic[:24] for topic in topics(rows) if len(topic) > 1 or random.random() < 0.3]
    pieces: list[tuple[float, int, list[Row]]] = []
    for topic in random.sample(found, len(found)):
        when, channel = random.random(), random.randrange(3)
        while topic:
            size = random.randint(3, 10)
            size += len(topic) == size + 1
            pieces.append((when, channel, topic[:size]))
            opening, topic = topic[0], topic[size:]
            when += random.expovariate(len(found) / 8)
            if topic and random.random() < 0.2:
                topic, channel = _maybe_restated(topic, opening, random), random.randrange(3)
    result, pace = [], 10 ** random.uniform(1.2, 2.1)
    for channel in range(3):
        due = sorted((piece for piece in pieces if piece[1] == channel), key=lambda piece: piece[0])
        while due:
            count = random.choice((1, 1, 2, 2, 3, 4))
            sitting = _interleaved([piece for _, _, piece in due[:count]], overlap, random)
            sitting = [row | {"conversation_name": f"channel {channel}"} for row in sitting]
            start = _time(rows[0]) + timedelta(hours=3 * len(found) * due[0][0])
            result += retimed(sitting, lambda _: pace * random.lognormvariate(0, 0.7), start)
            del due[:count]
    return in_order(result)


def reshuffled(rows: Sequence[Row], random: Random) -> list[Row]:
    """A team's topics in a new order. Some begin in the middle of another, in its channel."""
    result: list[Row] = []
    found = topics(rows)
    for topic in random.sample(found, len(found)):
        shift = timedelta(days=random.randint(-2, 2), minutes=random.uniform(-90, 90))
        home, host = topic[0]["conversation_name"], topic[0]
        if result and random.random() < 0.25:
            host = random.choice(result)
            shift = _time(host) - _time(topic[0]) + timedelta(minutes=random.uniform(0.5, 8))
        swap = {home: host["conversation_name"], host["conversation_name"]: home}
        for row in topic:
            channel = swap.get(row["conversation_name"], row["conversation_name"])
            time = (_time(row) + shift).isoformat()
            result.append(row | {"conversation_name": channel, "created_at": time})
    return in_order(result)


def quicker(rows: Sequence[Row], factor: float, random: Random) -> list[Row]:
    """Pauses of under an hour or so are divided by about `factor`, each a little differently."""

    def shorter(pause: float) -> float:
        return pause if pause > 5000 else (pause + 15) / factor * random.lognormvariate(0, 0.5)

    return retimed(rows, shorter, _time(rows[0]))


def foreign(rows: Sequence[Row], random: Random) -> list[Row]:
    """An unknown language in Latin letters, whose words have several endings and no meaning."""
    vowels, consonants = "aeiou", "bcdfghjklmnpqrstvwxyz"
    shuffled = "".join(random.sample(vowels, 5) + random.sample(consonants, 21))
    plain = vowels + consonants
    letters = str.maketrans(plain + plain.upper(), shuffled + shuffled.upper())

    def translated(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        ending = random.choice(("", "", "", "a", "em")) if len(found[1]) > 3 else ""
        return found[1].translate(letters) + ending

    return [row | {"content": _WORD.sub(translated, row["content"])} for row in rows]


def _maybe_restated(rest: list[Row], opening: Row, random: Random) -> list[Row]:
    """Whoever takes a topic elsewhere may open with some of the words that it began with."""
    if random.random() > 0.35:
        return rest
    gist = " ".join(word for word in opening["content"].split()[:40] if random.random() < 0.4)
    return [rest[0] | {"content": f"{gist} {rest[0]['content']}".strip()}, *rest[1:]]


def _interleaved(pieces: Sequence[list[Row]], overlap: float, random: Random) -> list[Row]:
    placed: list[tuple[float, Row]] = []
    for piece in pieces:
        end = max((at for at, _ in placed), default=0)
        at = random.uniform(0, end) if random.random() < overlap else end
        is_new_subject = placed and all(row["gold"] != piece[0]["gold"] for _, row in placed)
        if is_new_subject and random.random() < 0.2:
            piece = [
                piece[0] | {"content": random.choice(_ASIDES) + piece[0]["content"]},
                *piece[1:],
            ]
        for row in piece:
            at += random.uniform(0.3, 1.7)
            placed.append((at, row))
    return [row for _, row in sorted(placed, key=lambda pair: pair[0])]


def renamed(
    rows: Sequence[Row], common_words: Container[str], named: float, team: int, random: Random
) -> list[Row]:
    """Only the share `named` of mentions stay. With a `team`, so many people play every part."""
    authors = sorted({row["author"] for row in rows}, key=lambda name: (-len(name), name))
    names = "|".join(re.escape(n) for n in authors if len(n) > 2 and n.lower() not in common_words)
    mention = re.compile(rf"@?(?<!\w)({names or '@@'})(?!\w)(?: said)?[:,]? ?")
    style = random.choice(("@{} ", "@{} ", "{}: ", "{}, "))
    parts: dict[tuple[str, str], str] = {}
    for topic in topics(rows) if team else ():
        cast = random.sample(_TEAM[:team], team)
        for number, author in enumerate(dict.fromkeys(row["author"] for row in topic)):
            parts[topic[0]["gold"], author] = cast[number % team]

    def rewrite(row: Row) -> Row:
        def call(found: re.Match[str]) -> str:
            name = parts.get((row["gold"], found[1]), found[1])
            return style.format(name) if random.random() < named else ""

        content = mention.sub(call, row["content"])
        if random.random() > named:
            content = re.sub(r"(?m)^>.*\n?", "", content)
        author = parts.get((row["gold"], row["author"]), row["author"])
        return row | {"author": author, "content": content.strip() or row["content"]}

    return [rewrite(row) for row in rows]


def _time(row: Row) -> datetime:
    return datetime.fromisoformat(row["created_at"])
