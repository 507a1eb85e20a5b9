"""Whether `ask` finds what the archive holds, and says "not found" for what it does not.

python -m benchmarks.ask CORPORA [--engine rules] [--fit]

The questions are model-written. One with a source was written from that message; one without is
about something absent. Those on zulip-dev and the sample are for tuning.
"""

import argparse
import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.corpora import Row, read_corpus
from benchmarks.search import analysed
from stack_pipeline.analysis.search.questions import WEIGHTS, WEIGHTS_WITHOUT_MEANING
from stack_pipeline.services.finding.ask import ask
from stack_pipeline.services.finding.evidence import gather
from stack_pipeline.services.finding.filters import Filters
from stack_pipeline.store.workspace import Workspace

TUNING = ("zulip-dev", "sample")
_SAMPLE = Path(__file__).parents[1] / "data" / "sample.jsonl"


def questions(corpus: str) -> list[Row]:
    with Path(__file__).with_name("ask_questions.tsv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file, delimiter="\t") if row["corpus"] == corpus]


def report(corpus: str, rows: Sequence[Row], workspace: Workspace) -> None:
    topic_of = {row["id"]: row.get("gold") or row["id"] for row in rows}
    refused, found, on_topic, exact = [], [], [], []
    for row in questions(corpus):
        answer = ask(workspace, row["question"])
        if not row["source"]:
            refused.append(not answer.found)
            continue
        cited = [citation.message.id for citation in answer.citations]
        found.append(answer.found)
        on_topic.append(topic_of[row["source"]] in map(topic_of.get, cited))
        exact.append(row["source"] in cited)
    counts = (f"{sum(each)} of {len(each)}" for each in (refused, found, on_topic, exact))
    print(f"| {corpus} | {' | '.join(counts)} |")


def fit(workspaces: Mapping[str, Workspace], names: Iterable[str]) -> dict[str, float]:
    """A logistic regression on the likeliest passage of each question."""
    names, cases, signs = list(names), [], []
    for corpus, workspace in workspaces.items():
        for row in questions(corpus):
            if passages := gather(workspace, row["question"], Filters()).passages:
                cases.append([[passage.signals[name] for name in names] for passage in passages])
                signs.append(1 if row["source"] else -1)

    def loss(weights: np.ndarray) -> float:
        odds = np.array([np.max(np.array(case) @ weights) for case in cases])
        return float(np.logaddexp(0, -odds * signs).sum() + 0.02 * weights[1:] @ weights[1:])

    bounds = [(None, None) if name == "bias" else (0, None) for name in names]
    best = minimize(loss, np.ones(len(names)), bounds=bounds).x
    return {name: round(float(weight), 1) for name, weight in zip(names, best, strict=True)}


def _rows(corpora: Path, corpus: str) -> list[Row]:
    if corpus != "sample":
        return read_corpus(corpora, corpus)
    with _SAMPLE.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--engine", choices=("local", "rules"), default="local")
    parser.add_argument("--fit", action="store_true", help="print weights fitted on the tuning set")
    arguments = parser.parse_args()
    corpora = TUNING if arguments.fit else (*TUNING, "zulip-test")
    rows = {corpus: _rows(arguments.corpora, corpus) for corpus in corpora}
    with ExitStack() as held:
        workspaces = {c: held.enter_context(analysed(rows[c], arguments.engine)) for c in corpora}
        if arguments.fit:
            print(
                fit(workspaces, WEIGHTS if arguments.engine == "local" else WEIGHTS_WITHOUT_MEANING)
            )
            return
        print("| archive | absent: not found | present: found | cites its topic | its message |")
        print("| --- | --: | --: | --: | --: |")
        for corpus, workspace in workspaces.items():
            report(corpus, rows[corpus], workspace)


if __name__ == "__main__":
    main()
