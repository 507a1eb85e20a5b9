"""Whether `ask` cites the answer among its first three messages, and says when there is none.

python -m benchmarks.ask CORPORA [--split dev] [--engine rules] [--keep FOLDER]

All the questions are model-written. Those in `ask_questions.tsv` use the chat's own words; one with
no source is about something absent.
"""

import argparse
import csv
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmarks.corpora import Row, read_corpus
from benchmarks.search import analysed
from benchmarks.team_chats import team_chats
from stack_pipeline.analysis.search.terms import stem_hashes
from stack_pipeline.services.finding.ask import ask
from stack_pipeline.store.workspace import Workspace

RARE = 0.02  # A word is rare if at most this share of a chat's messages have it.
_ENDINGS = 3  # of a chat
_COLUMNS = (
    "questions",
    "right first",
    "right in three",
    "wrong",
    "not found",
    "right among closest",
)


@dataclass(frozen=True)
class Question:
    sort: str
    text: str
    right: set[str]  # the ids of the messages that answer it, if any do


@dataclass(frozen=True)
class Quiz:
    name: str
    messages: Sequence[Row]
    questions: list[Question]
    language: str = "en"
    is_team: bool = False


def quizzes(corpora: Path, split: str) -> Iterator[Quiz]:
    for group in team_chats(split):
        sort = "team, " + ("" if group["language"] == "en" else "not English, ")
        questions = [
            *_reworded(sort, group),
            *(Question(f"{sort}near miss", miss, set()) for miss in group["near_misses"]),
            *islice(_endings(f"{sort}how it ended", group), _ENDINGS),
            *_listed(group["name"], f"{sort}own words"),
        ]
        yield Quiz(group["name"], group["messages"], questions, group["language"], is_team=True)
    name = f"catch-up-{split}"
    periods = read_corpus(corpora, name)
    messages = [message for period in periods for message in period["messages"]]
    asked = (question for period in periods for question in period["questions"])
    questions = [Question(name, one["question"], set(one["message_ids"])) for one in asked]
    # The periods are a part of the Zulip file, so what that lacks they lack too.
    absent = [one for one in _listed(f"zulip-{split}", f"{name}, absent") if not one.right]
    yield Quiz(name, messages, questions + absent)


def tally(quiz: Quiz, workspace: Workspace) -> Iterator[tuple[str, Counter[str]]]:
    """For each question, its sort and the columns in which it counts."""
    for question in quiz.questions:
        answer = ask(workspace, question.text)
        cited = [citation.message.id in question.right for citation in answer.citations[:3]]
        found, is_right = answer.found, any(cited)
        answered = (found and any(cited[:1]), found and is_right, found and not is_right)
        facts = (True, *answered, not found, is_right and not found)
        yield question.sort, Counter(dict(zip(_COLUMNS, map(int, facts), strict=True)))


def _reworded(sort: str, group: Row) -> Iterator[Question]:
    """A group's questions, told apart by whether they share a rare word with their answer."""
    held = {message["id"]: set(stem_hashes(message["content"])) for message in group["messages"]}
    counts = Counter(stem for own in held.values() for stem in own)
    for one in group["questions"]:
        right = set(one["message_ids"])
        shared = {stem for id_ in right for stem in held[id_]} & set(stem_hashes(one["question"]))
        is_easy = any(counts[stem] <= RARE * len(held) for stem in shared)
        yield Question(sort + ("own words" if is_easy else "other words"), one["question"], right)


def _endings(sort: str, group: Row) -> Iterator[Question]:
    """Questions made from the labels, on topics that the chat calls by their label's name.

    The last decision or outcome that matters is right, and so is the last that matters most.
    """
    topics = defaultdict(list)
    for message in group["messages"]:
        topics[message["gold"].rpartition(" > ")[2]].append(message)
    for name, own in topics.items():
        turns = [m for m in own if m["importance"] > 1 and {"d", "o"} & set(m["kinds"])]
        uses = sum(name in message["content"].lower().split() for message in own)
        if group["language"] == "en" and len(turns) > 1 and uses > 1:
            right = {turns[-1]["id"], max(turns[::-1], key=lambda m: m["importance"])["id"]}
            yield Question(sort, f"What happened with the {name}?", right)


def _listed(corpus: str, sort: str) -> list[Question]:
    with Path(__file__).with_name("ask_questions.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["corpus"] == corpus]
    return [Question(sort, row["question"], set(row["source"].split())) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--split", choices=("train", "dev", "test"), default="test")
    parser.add_argument("--engine", choices=("local", "rules"), default="local")
    parser.add_argument("--keep", type=Path, help="a folder for the workspaces, to use them again")
    arguments = parser.parse_args()
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for quiz in quizzes(arguments.corpora, arguments.split):
        model = "english" if quiz.language == "en" else "multilingual"
        keep = arguments.keep and arguments.keep / quiz.name
        with analysed(quiz.messages, arguments.engine, model, keep) as workspace:
            for sort, counts in tally(quiz, workspace):
                totals[sort].update(counts)
    print(f"| | {' | '.join(_COLUMNS)} |\n| --- |{' --: |' * len(_COLUMNS)}")
    for sort, counts in sorted(totals.items()):
        print(f"| {sort} | {' | '.join(str(counts[name]) for name in _COLUMNS)} |")


if __name__ == "__main__":
    main()
