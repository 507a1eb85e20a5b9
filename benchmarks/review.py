"""What each pass of the review gains: `python -m benchmarks.review CORPORA FOLDER NAME...`.

This is a replay, as `benchmarks.replay` describes, of the periods or teams that are named.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.corpora import Row, read_corpus, score
from benchmarks.replay import replaying
from benchmarks.written import find_periods

PASSES = {
    "none": (),
    "units": ("units",),
    "units, subjects (a writer)": ("units", "subjects"),
    "units, stacks": ("units", "stacks"),
    "all three": ("units", "stacks", "subjects"),
}


def measure(period: Row, passes: str, folder: Path) -> str:
    name = f"review-{period['name']}-{list(PASSES).index(passes)}"
    with replaying(folder, name, period["messages"]) as replay:
        replay.spool.only = PASSES[passes]
        replay.run("--engine", "claude")
        stack_of = {row["id"]: row["stack_id"] for row in replay.export("messages")}
    figures = ", ".join(f"{n} {f}" for n, f in score(period["messages"], stack_of).items())
    return f"{period['name']:<12}{passes:<28}{figures}{replay.spool.bill().rpartition('out')[2]}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.review", description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+")
    arguments = parser.parse_args()
    zulip = (
        row for name in ("zulip-dev", "zulip-test") for row in read_corpus(arguments.corpora, name)
    )
    topics = {row["id"]: row["gold"] for row in zulip}
    chosen = find_periods(arguments.corpora, arguments.names)
    for message in (message for period in chosen for message in period["messages"]):
        message.setdefault("gold", topics.get(message["id"]))
    jobs = [(period, passes, arguments.folder) for period in chosen for passes in PASSES]
    with ThreadPoolExecutor(len(PASSES)) as pool:
        for line in pool.map(lambda job: measure(*job), jobs):
            print(line, flush=True)


if __name__ == "__main__":
    main()
