"""Learns which words people put in a topic's name: `python -m training.titles CORPORA`."""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.corpora import read_corpus
from benchmarks.topics import NamedTopic, named_topics
from stack_pipeline.analysis.points.headline import opening_sentences
from stack_pipeline.analysis.points.people import People
from stack_pipeline.text import lexicon
from stack_pipeline.text.words import stem, words

FEWEST_AUTHORS = 10  # in a second community, so that the first one's jargon is left out
FEWEST_TOPICS = 4
SMOOTHING = 20  # topics' worth of belief in a word's shape
RATE_OF_A_TERM = 0.2  # a word that gets from the opening into the name this often weighs 1


def word_weights(topics: Sequence[NamedTopic], everyday: set[str]) -> dict[str, float]:
    seen: Counter[str] = Counter()
    named: Counter[str] = Counter()
    for topic in topics:
        name = _stems(topic.name)
        found = _opening_words(topic) & everyday
        seen.update(found)
        named.update(word for word in found if stem(word) in name)
    weights = {}
    for word in sorted(word for word, count in seen.items() if count >= FEWEST_TOPICS):
        belief = 0.7 * lexicon.weight_by_shape(word)
        weight = (named[word] / RATE_OF_A_TERM + SMOOTHING * belief) / (seen[word] + SMOOTHING)
        weights[word] = round(min(1.0, max(0.05, weight)), 2)
    return weights


def _opening_words(topic: NamedTopic) -> set[str]:
    messages = topic.days()[0]
    people = People(message.author for message in messages)
    first = opening_sentences([people.utterance(message) for message in messages])
    return {word for _, sentence in first for word in sentence.words}


def _stems(name: str) -> set[str]:
    return {stem(word) for word in words(name)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    folder = parser.parse_args().corpora
    topics = named_topics(read_corpus(folder, "zulip-train"))
    other = read_corpus(folder, "irc-ubuntu-train")
    uses = {(word, row["author"]) for row in other for word in words(row["content"])}
    authors = Counter(word for word, _ in uses if word.replace("'", "").isalpha())
    everyday = {word for word, count in authors.items() if count >= FEWEST_AUTHORS}
    lexicon.learned_weights().clear()  # nothing of the old model may shape the new one
    learned = word_weights(topics, everyday)
    lexicon.WORD_WEIGHTS_FILE.write_text(
        json.dumps(learned, ensure_ascii=False, indent=0) + "\n", encoding="utf-8"
    )


if __name__ == "__main__":
    main()
