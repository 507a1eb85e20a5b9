"""The labelled questions, each with the candidates that the product finds for it."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.ask import Question, Quiz, quizzes
from benchmarks.search import analysed
from stack_pipeline.analysis.search.answer_features import Candidate
from stack_pipeline.analysis.search.questions import subject_words
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.models.embedder import Embedder
from stack_pipeline.services.finding.evidence import find_candidates
from stack_pipeline.services.finding.retrieval import Retrieval


class Case(NamedTuple):
    quiz: Quiz
    question: Question
    query: Query
    candidates: list[Candidate]

    def is_right(self, candidate: Candidate) -> bool:
        return candidate.message.id in self.question.right


def argument_parser(program: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m {program}", description=description)
    parser.add_argument("corpora", type=Path, help="the folder of the labelled corpora")
    parser.add_argument("--keep", type=Path, help="a folder for the workspaces, to use them again")
    return parser


def cases_of(
    corpora: Path, split: str, embedder: Embedder | None, keep: Path | None
) -> Iterator[Case]:
    """Yield a split's English questions, less those that are off topic, which are all easy."""
    for quiz in (quiz for quiz in quizzes(corpora, split) if quiz.language == "en"):
        with (
            analysed(quiz.messages, keep=keep and keep / quiz.name) as workspace,
            workspace.database.read() as connection,
        ):
            for question in (one for one in quiz.questions if one.sort != "off topic"):
                retrieval = Retrieval(question.text, subject_words(question.text), embedder)
                retrieval.scan(connection, Scope())
                if candidates := find_candidates(connection, retrieval)[0]:
                    yield Case(quiz, question, retrieval.query, candidates)
