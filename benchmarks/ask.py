"""How often offline `ask` is right when it says "answered", and how often it cites the answer.

python -m benchmarks.ask CORPORA [--split dev] [--engine rules] [--keep FOLDER]

All the questions are model-written. These are the sorts in `ask_questions.tsv`:

| sort | the chat | `source` |
| --- | --- | --- |
| answerable | answers it | each message that does |
| current | answers it, and later changes the answer | those with the last answer |
| unanswered | has the same question, and no answer | the question |
| near miss | speaks of the subject, or of one like it, and does not answer | |
| undiscussed | never speaks of it, though this group might have | |
| off topic | never speaks of anything like it | |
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
from stack_pipeline.services.finding.ask import ask
from stack_pipeline.store.workspace import Workspace

_ENDINGS = 3  # of a chat
# The questions on catch-up-train were written, and checked for answers, on these periods alone.
_TRAINING_PERIODS = ("bca-3", "bca-4", "bca-6", "ncar-2", "ncar-4", "ncar-5")
_COLUMNS = (
    "questions",
    "called answered",
    "and right first",
    "and right in three",
    "called unanswered",
    "answer in three",
)


@dataclass(frozen=True)
class Question:
    sort: str
    text: str
    right: frozenset[str] = frozenset()  # the ids of the messages that answer it, if any do
    asked_in: frozenset[str] = frozenset()  # those that ask the same, if it is unanswered


@dataclass(frozen=True)
class Quiz:
    name: str
    messages: Sequence[Row]
    questions: list[Question]
    language: str = "en"
    is_team: bool = False


def quizzes(corpora: Path, split: str) -> Iterator[Quiz]:
    for group in team_chats(split):
        questions = [
            *_labelled("reworded", group),
            *(Question("near miss", miss) for miss in group["near_misses"]),
            *islice(_endings(group), _ENDINGS),
            *_listed(group["name"]),
        ]
        yield Quiz(group["name"], group["messages"], questions, group["language"], is_team=True)
    name = f"catch-up-{split}"
    periods = read_corpus(corpora, name)
    periods = [one for one in periods if split != "train" or one["name"] in _TRAINING_PERIODS]
    messages = [message for period in periods for message in period["messages"]]
    own = [question for period in periods for question in _labelled("the corpus's own", period)]
    yield Quiz(name, messages, own + _listed(name))


def tally(question: Question, workspace: Workspace) -> Counter[str]:
    """Ask the question, and return the columns in which it counts."""
    answer = ask(workspace, question.text)
    cited = [citation.message.id in question.right for citation in answer.citations[:3]]
    answered = (answer.found, answer.found and any(cited[:1]), answer.found and any(cited))
    facts = (True, *answered, answer.status == "unanswered", any(cited))
    return Counter(dict(zip(_COLUMNS, map(int, facts), strict=True)))


def _labelled(sort: str, period: Row) -> Iterator[Question]:
    for one in period["questions"]:
        yield Question(sort, one["question"], frozenset(one["message_ids"]))


def _endings(group: Row) -> Iterator[Question]:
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
            yield Question("how it ended", f"What happened with the {name}?", frozenset(right))


def _listed(corpus: str) -> list[Question]:
    with Path(__file__).with_name("ask_questions.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        Question(row["sort"], row["question"], asked_in=ids)
        if row["sort"] == "unanswered"
        else Question(row["sort"], row["question"], ids)
        for row in rows
        if row["corpus"] == corpus
        for ids in [frozenset(row["source"].split())]
    ]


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
            chat = "Zulip" if not quiz.is_team else "teams"
            chat = chat if quiz.language == "en" else "not English"
            for question in quiz.questions:
                counts = tally(question, workspace)
                totals[f"{chat}, {question.sort}"].update(counts)
                totals["all"].update(counts)
    print(f"| | {' | '.join(_COLUMNS)} |\n| --- |{' --: |' * len(_COLUMNS)}")
    for sort, counts in sorted(totals.items()):
        print(f"| {sort} | {' | '.join(str(counts[name]) for name in _COLUMNS)} |")


if __name__ == "__main__":
    main()
