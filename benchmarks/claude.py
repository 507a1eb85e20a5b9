"""What the Claude engine sends and costs, and how far a perfect judge could fix the grouping.

    python -m benchmarks.claude CORPORA [cost] [growth] [ceiling]

Every request goes through the real command and the real SDK to a stand-in on loopback, which
counts 4 characters a token. No figure here says how well Claude itself judges.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import Row, read_corpus, score, write_input
from benchmarks.replay import stacks_against
from stack_pipeline.llm.gateway.prices import PRICES, cost
from stack_pipeline.llm.outcomes import TokenCounts
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.claude_answers import LabelledJudge
from stack_pipeline_tests.claude_stand_in import StandIn

MESSAGES = 6000
ADDED = 100


@dataclass(frozen=True)
class Count:
    requests: int
    input: int
    output: int

    @property
    def dollars(self) -> float:
        return cost(TokenCounts(self.input, self.output), PRICES["claude-sonnet-5-5"])

    def __str__(self) -> str:
        tokens = f"{self.input:>9,} in {self.output:>7,} out"
        return f"{self.requests:>5,} requests {tokens} ${self.dollars:.3f}"


@dataclass
class Archive:
    """A new workspace, used as a user would use it."""

    folder: Path
    server: StandIn

    def stacks(self, *arguments: str) -> str:
        return stacks_against(self.server, self.folder / "workspace", *arguments)

    def add(self, rows: Sequence[Row]) -> None:
        self.stacks("import", str(write_input(rows, self.folder / "chat.jsonl")))

    def preview(self) -> Count:
        said = json.loads(self.stacks("preview", "--engine", "claude", "--json"))
        return Count(said["requests"], said["input_tokens"], said["output_tokens"])

    def run(self, *options: str, engine: str = "claude") -> Count:
        """What the server counted."""
        server = self.server
        server.requests.clear()
        server.input_tokens = server.output_tokens = 0
        record = json.loads(self.stacks("run", "--engine", engine, "--yes", "--json", *options))
        if record["fallbacks"] or record["input_tokens"] != server.input_tokens:
            sys.exit(f"the run failed in part, or its record differs from the count: {record}")
        return Count(len(server.requests), server.input_tokens, server.output_tokens)

    def one_to_one(self, rows: Sequence[Row]) -> float:
        exported = map(json.loads, self.stacks("export", "messages").rstrip("\n").split("\n"))
        return score(rows, {row["id"]: row["stack_id"] for row in exported})["one_to_one"]


@contextmanager
def archive_of(rows: Sequence[Row], judge: LabelledJudge, **settings: object) -> Iterator[Archive]:
    with TemporaryDirectory() as folder, StandIn(judge) as server:
        workspace = Workspace(Path(folder) / "workspace")
        settings["daily_cap_usd"] = 1000
        workspace.change_settings({f"claude.{name}": value for name, value in settings.items()})
        workspace.save_settings()
        archive = Archive(Path(folder), server)
        archive.add(rows)
        yield archive


def chat_of(corpora: Path, name: str) -> list[Row]:
    return [row for row in read_corpus(corpora, name) if not row.get("system")]


def report(what: str, count: Count, base: Count | None = None) -> None:
    ratio = f"  {count.dollars / base.dollars:.3f} times the cost" if base else ""
    print(f"  {what:<36}{count}{ratio}", flush=True)


def measure_cost(corpora: Path) -> None:
    for name in ("irc-ubuntu-train", "zulip-train"):
        rows = chat_of(corpora, name)
        print(f"{name}, first {MESSAGES:,} messages")
        with archive_of(rows[:MESSAGES], LabelledJudge()) as archive:
            expected, full = archive.preview(), archive.run()
            report("full run", full)
            report("its preview", expected, full)
            report("the same again, with --full", archive.run("--full"))
            archive.add(rows[: MESSAGES + ADDED])
            expected, added = archive.preview(), archive.run()
            report(f"the next {ADDED} messages", added, full)
            report("their preview", expected, added)
        with archive_of(rows[:MESSAGES], LabelledJudge(), unsure_below=1) as archive:
            report("full run, if unsure of everything", archive.run(), full)


def measure_growth(corpora: Path) -> None:
    rows = chat_of(corpora, "irc-ubuntu-train")
    print("irc-ubuntu-train")
    with archive_of(rows[:MESSAGES], LabelledJudge()) as archive:
        base = archive.run()
    report(f"{MESSAGES:,} messages", base)
    with archive_of(rows[: 10 * MESSAGES], LabelledJudge()) as archive:
        expected, full = archive.preview(), archive.run()
    report(f"{10 * MESSAGES:,} messages", full, base)
    report("their preview", expected, full)


def measure_ceiling(corpora: Path) -> None:
    rows = read_corpus(corpora, "irc-ubuntu-dev")
    print("irc-ubuntu-dev: one-to-one with a judge that knows the labels. A ceiling, not a score")
    for engine, review in (("local", "unsure"), ("claude", "unsure"), ("claude", "all")):
        with archive_of(rows, LabelledJudge(rows), review=review) as archive:
            count = archive.run(engine=engine)
            what = "local engine" if engine == "local" else f"review = {review}"
            report(f"{what}: {archive.one_to_one(rows)}", count)


PARTS = {"cost": measure_cost, "growth": measure_growth, "ceiling": measure_ceiling}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of labelled corpora")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}")
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.corpora)


if __name__ == "__main__":
    main()
