"""Replays a writer's research, and writes its answers out for a blind judge.

python -m benchmarks.research CORPORA FOLDER [--split dev] [--questions FILE]

Each corpus is one archive, which is analysed offline once and kept in FOLDER. All questions are
asked at once, so requests arrive in FOLDER/requests in waves; `benchmarks/replay.py` says how to
answer them. A request holds today's date, so its reply serves for that day only.
"""

import argparse
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shutil import rmtree
from statistics import mean

from benchmarks.corpora import Row, read_corpus, write_input
from benchmarks.replay import WRITER, Spool, stacks_against
from stack_pipeline.services.finding.ask import ask
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.claude_stand_in import StandIn

QUESTIONS = Path(__file__).with_name("research_questions.jsonl")
_NO_CAP_USD = 1000


def archive(corpora: Path, name: str, folder: Path, server: StandIn) -> Workspace:
    """Return the analysed corpus, whose writer is set in memory only and has no stored reply."""
    source = write_input(read_corpus(corpora, name), folder / f"{name}.jsonl")
    stacks_against(server, folder / name, "run", source, "--json", "--yes")
    workspace = Workspace(folder / name)
    workspace.change_settings({"writer": WRITER, "claude.daily_cap_usd": _NO_CAP_USD})
    rmtree(workspace.cache, ignore_errors=True)  # A stored reply would count as free.
    return workspace


def answered(workspace: Workspace, row: Row) -> Row:
    """Return a question with its reference, and the reply with the messages that it cites."""
    answer = ask(workspace, row["question"])
    cited = [
        {"number": one.number, "id": one.message.id, "day": str(one.message.created_at.date())}
        | {"author": one.message.author, "text": one.message.content}
        for one in answer.citations
    ]
    return {
        **{name: row[name] for name in ("corpus", "sort", "question")},
        "reference": row["answer"],
        "reference_ids": row["message_ids"],
        "reply": answer.text,
        "status": answer.status,
        "note": answer.note,
        "cited": cited,
        "rounds": answer.rounds,
        "cost_usd": answer.cost_usd,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--questions", type=Path, default=QUESTIONS)
    given = parser.parse_args()
    rows = map(json.loads, given.questions.read_text(encoding="utf-8").strip().split("\n"))
    if not (asked := [row for row in rows if row["corpus"].endswith(f"-{given.split}")]):
        parser.error(f"{given.questions} has no question on a {given.split} corpus")
    given.folder.mkdir(parents=True, exist_ok=True)
    spool = Spool(given.folder / "requests")
    with StandIn(spool) as server, ThreadPoolExecutor(len(asked)) as pool:
        os.environ.update(server.environment)
        names = sorted({row["corpus"] for row in asked})
        archives = {name: archive(given.corpora, name, given.folder, server) for name in names}
        answers = list(pool.map(lambda row: answered(archives[row["corpus"]], row), asked))
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in answers)
    (given.folder / "answers.jsonl").write_text("".join(lines), encoding="utf-8")
    costs = [row["cost_usd"] for row in answers]
    found = sum(row["status"] == "answered" for row in answers)
    print(spool.bill())
    print(
        f"{len(answers)} questions, {found} answered, "
        f"{mean(row['rounds'] for row in answers):.1f} rounds each; "
        f"mean ${mean(costs):.3f}, highest ${max(costs):.3f}"
    )


if __name__ == "__main__":
    main()
