"""Fits the weights by which `ask` chooses an answer, on the train and dev questions.

python -m training.answers CORPORA [--keep FOLDER]
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.ask import Quiz, quizzes
from benchmarks.search import analysed
from stack_pipeline.analysis.search import answers
from stack_pipeline.analysis.search.answer_features import (
    Candidate,
    Features,
    lexical_features,
    transformer_features,
)
from stack_pipeline.analysis.search.questions import subject_words
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.embedder import Embedder, load_embedder
from stack_pipeline.services.finding.evidence import find_candidates
from stack_pipeline.services.finding.retrieval import Retrieval
from stack_pipeline.store.workspace import Workspace
from training.search import fit_softmax

_PENALTY = 0.3
_STRANGERS = 3  # questions of other team chats, which a chat says nothing about
_ABSENT = 20  # of the questions on what the Zulip chats never speak of, which are all easy
_REFUSAL_COST = 2  # of a right answer, beside answering wrongly; at 1, most rewordings are refused
_COSINES = ("cosine", "cosine_in_context")
_ORDER = ("shortlist", "length", "asks", "settles", "weight")
# Near misses are in the chat's words more often than the answerable questions are. Were the signs
# free, the fit would learn to refuse whatever matches well.
_FOR_FOUND = (
    "stack_focus",
    "near_words",
    "coverage",
    "stack_meaning",
    "stack_weakest_word",
    "settles",
    "weight",
)
_AGAINST_FOUND = ("lacks_form", "asks")


@dataclass(frozen=True)
class Case:
    query: Query
    right: set[str]
    candidates: Sequence[Candidate]
    features: Sequence[Features]

    @property
    def is_right(self) -> np.ndarray:
        return np.array([one.message.id in self.right for one in self.candidates])


def cases_of(quiz: Quiz, workspace: Workspace, embedder: Embedder | None) -> Iterator[Case]:
    with workspace.database.read() as connection:
        for question in quiz.questions:
            retrieval = Retrieval(question.text, subject_words(question.text), embedder)
            retrieval.scan(connection, Scope())
            if candidates := find_candidates(connection, retrieval)[0]:
                features = lexical_features(retrieval.query, candidates, embedder)
                yield Case(retrieval.query, question.right, candidates, features)


def fit(cases: Sequence[Case], embedder: Embedder | None) -> dict[str, answers.Weights]:
    """The three models that `analysis/search/answers.py` describes."""
    first = _ranking(cases, list(cases[0].features[0]))
    short = []
    for case in cases:
        candidates, features = answers.shortlist(case.candidates, case.features, first)
        if embedder:
            cosines = transformer_features(case.query, candidates, embedder)
            features = [own | more for own, more in zip(features, cosines, strict=True)]
        short.append(replace(case, candidates=candidates, features=features))
    cosines = _COSINES if embedder else ()
    order = _ranking(short, [*_ORDER, *cosines], _PENALTY / 10)
    return {"shortlist": first, "order": order, "found": _found(short, order, cosines)}


def _ranking(cases: Sequence[Case], names: list[str], penalty: float = _PENALTY) -> answers.Weights:
    rows = [(_matrix(case.features, names), case.is_right) for case in cases]
    return _named(names, fit_softmax(rows, penalty))


def _found(
    cases: Sequence[Case], order: answers.Weights, cosines: Sequence[str]
) -> answers.Weights:
    """A logistic regression on the best message: answers that were found, against none at all."""
    names, best, signs = [*cosines, *_FOR_FOUND, *_AGAINST_FOUND], [], []
    for case in cases:
        ranks = np.argsort([-answers.linear_score(own, order) for own in case.features])
        if not case.right or case.is_right[ranks[:3]].any():
            best.append(case.features[ranks[0]])
            signs.append(1 if case.right else -1)
    x, y = _matrix(best, names), np.array(signs)
    balance = np.where(y > 0, _REFUSAL_COST * (y < 0).mean(), (y > 0).mean()) * 2

    def loss(w: np.ndarray) -> float:
        return float(balance @ np.logaddexp(0, -y * (x @ w[1:] + w[0])) + 0.05 * w[1:] @ w[1:])

    bounds = [(None, None), *((None, 0) if n in _AGAINST_FOUND else (0, None) for n in names)]
    return _named(["bias", *names], minimize(loss, np.zeros(len(bounds)), bounds=bounds).x)


def _matrix(features: Sequence[Features], names: Sequence[str]) -> np.ndarray:
    return np.array([[own[name] for name in names] for own in features], float)


def _named(names: Sequence[str], weights: np.ndarray) -> answers.Weights:
    return {name: round(float(w), 2) + 0 for name, w in zip(names, weights, strict=True)}


def tuning_quizzes(corpora: Path) -> list[Quiz]:
    """The English team chats, and catch-up-dev. Catch-up-train would double the time."""
    trained = [quiz for quiz in quizzes(corpora, "train") if quiz.is_team]
    english = [quiz for quiz in (*trained, *quizzes(corpora, "dev")) if quiz.language == "en"]
    teams = [quiz for quiz in english if quiz.is_team]
    for place, quiz in enumerate(teams):
        for back in range(1, _STRANGERS + 1):
            quiz.questions.append(replace(teams[place - back].questions[back], right=set()))
    for quiz in (quiz for quiz in english if not quiz.is_team):
        for question in [one for one in quiz.questions if not one.right][_ABSENT:]:
            quiz.questions.remove(question)
    return english


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the workspaces, to use them again")
    arguments = parser.parse_args()
    embedders = {"meaning": load_embedder(EmbeddingSettings()), "words": None}
    cases: dict[str, list[Case]] = {name: [] for name in embedders}
    for quiz in tuning_quizzes(arguments.corpora):
        with analysed(quiz.messages, keep=arguments.keep and arguments.keep / quiz.name) as own:
            for name, embedder in embedders.items():
                cases[name] += cases_of(quiz, own, embedder)
    models = {name: fit(cases[name], embedder) for name, embedder in embedders.items()}
    file = Path(answers.__file__).with_name(answers.WEIGHTS_FILE)
    file.write_text(json.dumps(models, indent=1) + "\n")


if __name__ == "__main__":
    main()
