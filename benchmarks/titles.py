"""The titles of the stacks that the product finds: `python -m benchmarks.titles CORPORA`.

They are scored against the participants' own names for their topics.
"""

import argparse
import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rouge_score.rouge_scorer import RougeScorer

from benchmarks.corpora import Row, read_corpus, write_input
from benchmarks.process import stacks
from stack_pipeline.text.words import STOP_WORDS, words

_FEWEST_MESSAGES = 3


class Found(NamedTuple):
    title: str
    messages: list[Row]

    @property
    def name(self) -> str:
        """That of the topic which most of its messages come from."""
        return str(Counter(row["name"] for row in self.messages).most_common(1)[0][0])


def chat(corpora: Path, split: str) -> Iterator[Row]:
    for period in read_corpus(corpora, f"catch-up-{split}"):
        yield from (row | {"name": row["gold"].partition(" > ")[2]} for row in period["messages"])


def found_stacks(rows: Sequence[Row], folder: Path) -> list[Found]:
    """Those of three messages or more, from a run on the text alone."""

    def exported(what: str) -> Iterator[Row]:
        return map(json.loads, filter(None, stacks(folder, "export", what).output.split("\n")))

    folder.mkdir(exist_ok=True)
    stacks(folder, "run", write_input(rows, folder / "messages.jsonl"))
    stack_of = {message["id"]: message["stack_id"] for message in exported("messages")}
    titles = {stack["id"]: stack["title"] for stack in exported("stacks")}
    members = defaultdict(list)
    for row in rows:
        members[stack_of[row["id"]]].append(row)
    return [Found(titles[id], own) for id, own in members.items() if len(own) >= _FEWEST_MESSAGES]


def rouge(found: Sequence[Found]) -> dict[str, float]:
    """Stemmed ROUGE-1 F in percent, beside two baselines on the same stacks."""
    titles = {
        "stacks": [one.title for one in found],
        "first 50 characters": [one.messages[0]["content"][:50] for one in found],
        "top 4 c-TF-IDF words": _top_words(found, 4),
    }
    scorer, names = RougeScorer(["rouge1"], use_stemmer=True), [one.name for one in found]
    return {
        method: 100 * fmean(score["rouge1"].fmeasure for score in map(scorer.score, names, own))
        for method, own in titles.items()
    }


def _top_words(found: Sequence[Found], count: int) -> list[str]:
    """Class-based TF-IDF as BERTopic defines it, without stop words, fitted on all the stacks."""
    texts = (" ".join(row["content"] for row in one.messages) for one in found)
    bags = [Counter(word for word in words(text) if word not in STOP_WORDS) for text in texts]
    overall: Counter[str] = sum(bags, Counter())
    usual = overall.total() / len(bags)

    def top(bag: Counter[str]) -> list[str]:
        return sorted(bag, key=lambda word: -bag[word] * math.log(1 + usual / overall[word]))

    return [" ".join(top(bag)[:count]) for bag in bags]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.titles", description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--keep", type=Path, help="a folder to keep the workspace in")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        rows = list(chat(arguments.corpora, arguments.split))
        found = found_stacks(rows, arguments.keep or Path(scratch))
    for method, score in rouge(found).items():
        print(f"ROUGE-1 on {len(found)} stacks, {method}: {score:.1f}")


if __name__ == "__main__":
    main()
