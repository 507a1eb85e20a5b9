"""What the check removes of planted statements: `python -m benchmarks.planted CORPORA FOLDER`.

This is a replay, as `benchmarks.replay` describes. The statements in planted_statements.tsv are
model-written. Each is given real evidence, so only the second request can catch a false one.
"""

import argparse
import csv
import os
from collections import defaultdict
from pathlib import Path
from random import Random

from benchmarks.catch_up import Verdicts, report
from benchmarks.corpora import as_messages
from benchmarks.replay import replaying
from benchmarks.written import find_periods
from stack_pipeline.llm.cases import Judge
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.statements import Statement
from stack_pipeline.llm.tasks.check import Passage, check_passages

STATEMENTS = Path(__file__).with_name("planted_statements.tsv")
PERIODS = ["test-3", "indie-game-studio", "removals-firm"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.planted", description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    chat = [row for one in find_periods(arguments.corpora, PERIODS) for row in one["messages"]]
    messages = {message.id: message for message in as_messages(chat)}
    with STATEMENTS.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    Random(0).shuffle(rows)
    passages = []
    for row in rows:
        cited = tuple(messages[id] for id in row["message_ids"].split())
        passages.append(Passage([Statement(row["statement"], cited)]))
    with replaying(arguments.folder, "planted", []) as replay:
        os.environ.update(replay.server.environment)
        results = check_passages(Judge(Gateway(replay.workspace)), passages)
    removed: Verdicts = defaultdict(list)
    for row, result in zip(rows, results, strict=True):
        if isinstance(result, Failure):
            raise SystemExit(result.cause)
        fault, is_false = result[0].fault, row["fault"] != "none"
        for name in ("false, removed", row["fault"]) if is_false else ("true, removed",):
            removed[name].append(bool(fault))
        if bool(fault) != is_false:
            print(f"{row['fault']}: {row['statement']} ({fault or 'kept'})")
    print(report(dict(sorted(removed.items()))))


if __name__ == "__main__":
    main()
