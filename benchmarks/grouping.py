"""Scores the grouping on labelled corpora, through `stacks run` and `stacks export`."""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.corpora import Row, cyrillic, moved, pk, read_corpus, score, write_input
from benchmarks.team_chats import team_chats

Grouping = Mapping[str, Hashable]

_NAMES = {
    "vi": "VI",
    "one_to_one": "one-to-one",
    "exact_f": "exact F",
    "bcubed_f": "B³ F",
    "rejoined": "rejoined",
    "boundary_f": "boundary F",
    "pk": "Pk (lower is better)",
}
_SILENCES = {"cut at 10 min": timedelta(minutes=10), "cut at 24 h": timedelta(hours=24)}


class Case(NamedTuple):
    corpus: str
    measures: Mapping[str, Sequence[str]]  # by exported field
    variant: str = ""
    change: Callable[[Sequence[Row]], list[Row]] = list

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (self.corpus, self.variant)))


def cases(split: str) -> list[Case]:
    irc = {"unit_id": ("vi", "one_to_one", "exact_f"), "stack_id": ("one_to_one",)}
    topics = {"stack_id": ("one_to_one", "bcubed_f")}
    zulip, unreadable = f"zulip-{split}", {"stack_id": ("bcubed_f",)}
    own = [
        Case(f"team-{split}", topics | {"episode_id": ("boundary_f",)}),
        Case(f"irc-ubuntu-{split}", irc),
        Case(zulip, topics | {"episode_id": ("boundary_f",)}),
        Case(zulip, {"stack_id": ("rejoined", "bcubed_f")}, "moved", moved),
        Case(zulip, unreadable, "Cyrillic text", lambda rows: cyrillic(rows, ["content"])),
        Case(zulip, unreadable, "Cyrillic text and names", cyrillic),
        Case(f"episodes-tiage-{split}", {"episode_id": ("pk",)}),
    ]
    unseen = [
        Case(f"zulip-{name}-dev", {"stack_id": ("bcubed_f",), "episode_id": ("boundary_f",)})
        for name in ("lean", "brlcad", "latvian")
    ]
    elsewhere = [
        Case("irc-other-channels", irc),
        Case("slack-chatterjee", {"unit_id": ("one_to_one",)} | topics),
        Case("gitter-livechat", {"unit_id": ("one_to_one",)} | topics),
        Case("episodes-dialseg711", {"episode_id": ("pk",)}),
    ]
    return own + (elsewhere if split == "test" else unseen)


def table_rows(case: Case, folder: Path, engine: str) -> Iterator[list[object]]:
    chats = separate_chats(folder, case.corpus)
    found: dict[str, dict[str, Hashable]] = defaultdict(dict)
    fixed: dict[str, dict[str, Hashable]] = defaultdict(dict)
    rows = []
    for chat in map(case.change, chats):
        rows += chat
        for whole, part in zip((found, fixed), _analysed(chat, case, engine), strict=True):
            for field, grouping in part.items():
                whole[field] |= grouping
    baselines = [cut_at(rows, silence) for silence in _SILENCES.values()]
    for field, measures in case.measures.items():
        figures = [
            {"pk": pk(rows, grouping)} if "pk" in measures else score(rows, grouping)
            for grouping in (found[field], fixed[field], *baselines)
        ]
        for measure in measures:
            yield [case.name, f"`{field}`", _NAMES[measure], *(own[measure] for own in figures)]


def separate_chats(folder: Path, corpus: str) -> list[list[Row]]:
    """The rows of each workspace. Each team has one of its own."""
    if corpus.startswith("team-"):
        return [group["messages"] for group in team_chats(corpus.removeprefix("team-"))]
    return [read_corpus(folder, corpus)]


def _analysed(rows: Sequence[Row], case: Case, engine: str) -> list[dict[str, Grouping]]:
    """By exported field: the engine's groups, and those of the fixed rules."""
    with TemporaryDirectory() as scratch:
        workspace = Path(scratch) / "workspace"
        source = write_input(rows, Path(scratch) / "messages.jsonl")
        _stacks(workspace, "run", source, "--engine", engine, *["--yes"] * (engine == "claude"))
        found = _exported(workspace)
        # The rules engine makes each atomic unit a unit and a stack.
        fixed = dict.fromkeys(("unit_id", "stack_id"), found["atomic_unit_id"])
        if "episode_id" in case.measures:
            _stacks(workspace, "config", "episodes.detector", "formula")
            _stacks(workspace, "run", *["--yes"] * (engine == "claude"))
            fixed["episode_id"] = _exported(workspace)["episode_id"]
    return [found, fixed]


def cut_at(rows: Sequence[Row], silence: timedelta) -> Grouping:
    """A baseline: each message goes with the one before, unless so long a silence parts them."""
    latest: dict[str, tuple[datetime, str]] = {}
    group_of = {}
    for row in (row for row in rows if not row.get("system")):
        time = datetime.fromisoformat(row["created_at"])
        before, group = latest.get(row["conversation_name"], (time, row["id"]))
        group_of[row["id"]] = group if time - before < silence else row["id"]
        latest[row["conversation_name"]] = time, group_of[row["id"]]
    return group_of


def _exported(workspace: Path) -> dict[str, Grouping]:
    lines = _stacks(workspace, "export", "messages").split("\n")
    messages = [json.loads(line) for line in lines if line]
    fields = ("atomic_unit_id", "unit_id", "stack_id", "episode_id")
    return {field: {message["id"]: message[field] for message in messages} for field in fields}


def _stacks(workspace: Path, *arguments: object) -> str:
    command = [sys.executable, "-m", "stack_pipeline", *arguments, "--workspace", workspace]
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8")
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.grouping", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of the labelled corpora")
    parser.add_argument("--split", choices=("test", "dev"), default="test")
    parser.add_argument("--only", default="", help="only the cases whose name holds this text")
    parser.add_argument(
        "--engine", choices=("local", "claude"), default="local", help="claude spends money"
    )
    arguments = parser.parse_args()
    header = ["corpus", "field", "measure", arguments.engine, "fixed rules", *_SILENCES]
    print("|", " | ".join(header), "|\n|" + " --- |" * 3 + " --: |" * (len(header) - 3))
    for case in cases(arguments.split):
        if arguments.only in case.name:
            for row in table_rows(case, arguments.corpora, arguments.engine):
                print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main()
