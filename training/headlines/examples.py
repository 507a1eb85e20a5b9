"""Messages with their model-written headlines, as the head for titles reads them."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.corpora import read_corpus
from benchmarks.team_chats import team_chats
from stack_pipeline.models.encoder import load_encoder
from stack_pipeline.models.headlines import LONGEST, Word, allowed_spans, word_vectors
from stack_pipeline.text.parsing import parse

# By message, where each headline starts and ends in its text. None if it names no subject.
LABELS_FILE = Path(__file__).with_name("labels.tsv")
MESSAGES_FILE = Path(__file__).with_name("messages.txt")
_CORPORA = ("zulip-train", "irc-ubuntu-train", "zulip-dev", "zulip-lean-dev", "zulip-brlcad-dev")


class Example(NamedTuple):
    words: NDArray[np.float16]
    allowed: NDArray[np.bool_]
    right: NDArray[np.bool_]  # in the shape of `allowed`


def examples(corpora: Path, split: str) -> list[Example]:
    """Return the examples of the split, `train` or `dev`."""
    labelled = [*_labelled(corpora, split), *(_written() if split == "train" else ())]
    read = load_encoder().read([parse(text) for text, _ in labelled])
    found = []
    for (tokens, state), (_, phrases) in zip(read, labelled, strict=True):
        allowed = allowed_spans(tokens.words)
        right = np.zeros_like(allowed)
        for phrase in phrases:
            right |= allowed & _spans_of(phrase, tokens.words)
        if allowed.any() and right.any() == bool(phrases):
            vectors = word_vectors(tokens.words, state).astype(np.float16)
            found.append(Example(vectors, allowed, right))
    return found


def _labelled(corpora: Path, split: str) -> Iterator[tuple[str, list[str]]]:
    rows = [row for name in _CORPORA for row in read_corpus(corpora, name)]
    rows += [row for team in team_chats(split) for row in team["messages"]]
    content = {row["id"]: row["content"] for row in rows}
    with LABELS_FILE.open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if row["split"] == split:
                text, spans = content[row["id"]], re.findall(r"(\d+)-(\d+)", row["spans"])
                yield text, [text[int(start) : int(end)] for start, end in spans]


def _written() -> Iterator[tuple[str, list[str]]]:
    for line in MESSAGES_FILE.read_text(encoding="utf-8").splitlines()[1:]:
        pieces = re.split("[⟦⟧]", line)
        yield "".join(pieces), pieces[1::2]


def _spans_of(phrase: str, words: Sequence[Word]) -> NDArray[np.bool_]:
    """Return, in the shape of `allowed_spans`, the runs of words that spell the phrase."""

    def bare(word: str) -> str:
        return re.sub(r"\W", "", word)

    wanted, own = [*map(bare, phrase.split())], [bare(word.text) for word in words]
    found = np.zeros((len(words), LONGEST), np.bool_)
    if 0 < (size := len(wanted)) <= LONGEST:
        found[:, size - 1] = [own[at : at + size] == wanted for at in range(len(own))]
    return found
