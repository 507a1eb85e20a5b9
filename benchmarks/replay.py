"""Replays the product's real requests with model-written replies.

Each request is put in a folder as PURPOSE-HASH.request, and the command that sent it waits. Have a
model that has not seen the labels answer it from that file alone, into PURPOSE-HASH.reply. Replies
stay, so a second replay asks only for what changed. None of this is an API's quality.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from shutil import rmtree

from benchmarks.corpora import Row, write_input
from stack_pipeline.core.ids import digest
from stack_pipeline.llm.gateway.prices import PRICES, cost
from stack_pipeline.llm.outcomes import TokenCounts
from stack_pipeline.llm.prompt import compact_json, token_upper_bound
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.claude_answers import cases_of, purpose_of
from stack_pipeline_tests.claude_rules import texts
from stack_pipeline_tests.claude_stand_in import Reply, StandIn, schema_of

MODEL = "claude-sonnet-5-5"
WRITER = {"provider": "anthropic", "model": MODEL, "timeout_seconds": 86_400}


@dataclass
class Spool:
    """Answers the stand-in's requests from a folder, and counts 3 characters a token."""

    folder: Path
    only: Collection[str] | None = None  # the purposes to replay; the rest get empty answers
    spent: dict[str, list[TokenCounts]] = field(default_factory=lambda: defaultdict(list))

    def __call__(self, body: Row) -> Reply:
        asked, purpose = "\n\n".join(texts(body)), purpose_of(body)
        if self.only is not None and purpose not in self.only:
            empty = [{"case": n, "title": "", "points": []} for n in cases_of(body)]
            return Reply({"answers": empty if purpose == "summaries" else []})
        request = self.folder / f"{purpose}-{digest(asked)[:10]}.request"
        self.folder.mkdir(parents=True, exist_ok=True)
        request.write_text(f"{asked}\n", encoding="utf-8")
        while not (reply := request.with_suffix(".reply")).exists():
            time.sleep(0.5)
        said = reply.read_text(encoding="utf-8").strip()
        read = token_upper_bound(asked + compact_json(schema_of(body)))
        self.spent[purpose].append(tokens := TokenCounts(read, token_upper_bound(said)))
        return Reply(said, usage={"input_tokens": tokens.input, "output_tokens": tokens.output})

    def bill(self) -> str:
        """The requests, tokens and dollars of each purpose at Sonnet's price, with no thinking."""
        every = {**self.spent, "in all": [one for own in self.spent.values() for one in own]}
        return "\n".join(
            f"  {name:<10}{len(own):>4} requests {sum(one.input for one in own):>8,} in "
            f"{sum(one.output for one in own):>7,} out "
            f"${sum(cost(one, PRICES[MODEL]) for one in own):.3f}"
            for name, own in every.items()
        )


def stacks_against(server: StandIn, workspace: Path, *arguments: object) -> str:
    """Run a command with the stand-in as Anthropic's API, and return what it prints."""
    done = subprocess.run(
        [sys.executable, "-m", "stack_pipeline", *map(str, arguments), "--workspace", workspace],
        env=os.environ | server.environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


@dataclass
class Replay:
    """A new workspace whose writer is the spool, used as a user would use it."""

    workspace: Workspace
    spool: Spool
    server: StandIn

    def stacks(self, *arguments: object) -> str:
        return stacks_against(self.server, self.workspace.root, *arguments)

    def run(self, *options: str) -> None:
        if (record := json.loads(self.stacks("run", "--json", "--yes", *options)))["fallbacks"]:
            sys.exit(f"{self.workspace.root}: a request failed: {record['fallback_cause']}")

    def export(self, what: str) -> list[Row]:
        return [json.loads(row) for row in self.stacks("export", what).split("\n") if row]


@contextmanager
def replaying(
    folder: Path, name: str, messages: Sequence[Row], **writer: object
) -> Iterator[Replay]:
    """Import the messages into FOLDER/NAME, with these settings of the writer."""
    rmtree(folder / name, ignore_errors=True)
    workspace, spool = Workspace(folder / name), Spool(folder / "requests")
    workspace.change_settings({"writer": WRITER | writer})
    workspace.save_settings()
    with StandIn(spool) as server:
        replay = Replay(workspace, spool, server)
        if messages:
            replay.stacks("import", write_input(messages, workspace.root / "chat.jsonl"))
        yield replay
