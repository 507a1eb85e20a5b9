"""The unlabelled text on which the student learns from its teachers."""

import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.corpora import read_corpus
from benchmarks.team_chats import team_chats
from training.encoder.topics import EXCHANGES_FILE

_IRC_MESSAGES = 35_000
_DICTIONARY_TEXTS = 70_000
_EVERYDAY_COPIES = 3  # Everyday talk is scarce beside talk of software.


def chat_texts(corpora: Path, random: Random) -> list[str]:
    """Messages of the training splits."""

    def contents(name: str) -> list[str]:
        return [row["content"] for row in read_corpus(corpora, name) if not row.get("system")]

    everyday = [row["content"] for team in team_chats("train") for row in team["messages"]]
    for line in EXCHANGES_FILE.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            everyday += [said.split("|")[2] for said in line.split(" // ")]
    irc = random.sample(sorted(set(contents("irc-ubuntu-train"))), _IRC_MESSAGES)
    technical = sorted({*contents("zulip-train"), *irc})
    return [*technical, *contents("episodes-tiage-train"), *everyday * _EVERYDAY_COPIES]


def dictionary_texts(wordnet: Path, random: Random) -> list[str]:
    """WordNet's examples and definitions, which have the many words that the chats lack."""
    return random.sample(sorted(set(_entries(wordnet))), _DICTIONARY_TEXTS)


def _entries(wordnet: Path) -> Iterator[str]:
    for file in sorted(wordnet.glob("data.*")):
        for line in file.read_text(encoding="utf-8").splitlines():
            fields, is_entry, gloss = line.partition(" | ")
            if is_entry:
                word = fields.split()[4].partition("(")[0].replace("_", " ")
                yield f"{word}, {gloss.partition(';')[0].strip()}"
                yield from re.findall('"([^"]{15,})"', gloss)
