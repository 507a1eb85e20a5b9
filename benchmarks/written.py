"""A replay of written digests: `python -m benchmarks.written CORPORA SET FOLDER [PERIOD...]`.

The first call analyses each period and spools the product's real requests to FOLDER, as
NAME.request. Have a model that has not seen the labels answer each from that file alone, into
NAME.reply. The next call replays the replies through the SDK, and scores the digests. That is a
replay with model-written replies, and says nothing of any API's quality.
"""

import argparse
import json
import os
from collections import defaultdict
from pathlib import Path
from shutil import rmtree

from benchmarks.catch_up import Verdicts, judge_digest, periods, report
from benchmarks.corpora import Row, write_input
from stack_pipeline.cli.output import to_json
from stack_pipeline.core.ids import digest as hashed
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline.llm.gateway.prices import PRICES, cost
from stack_pipeline.llm.outcomes import TokenCounts
from stack_pipeline.llm.prompt import token_upper_bound
from stack_pipeline.services.digest import build_digest
from stack_pipeline.services.digest.formats import as_json, as_text
from stack_pipeline.services.digest.written import written_digest
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse
from stack_pipeline_tests.claude_rules import texts
from stack_pipeline_tests.claude_stand_in import StandIn, Status


def replay(period: Row, folder: Path, verdicts: dict[str, Verdicts]) -> None:
    workspace, spent = Workspace(folder / period["name"]), []

    def answer(body: Row) -> object:
        asked = "\n\n".join(texts(body))
        request = folder / f"{period['name']}-{hashed(asked)[:8]}.request"
        request.write_text(asked, encoding="utf-8")
        if not (reply := request.with_suffix(".reply")).exists():
            print(f"Answer {request} in {reply.name}")
            return Status(400, "not answered yet")
        said = reply.read_text(encoding="utf-8")
        spent.append(
            TokenCounts(
                token_upper_bound(asked + str(body["output_config"])), token_upper_bound(said)
            )
        )
        return said

    if not workspace.root.exists():
        import_paths(workspace, [write_input(period["messages"], folder / "chat.jsonl")])
        analyse(workspace)
    rmtree(workspace.cache / "claude", ignore_errors=True)
    workspace.change_settings({"writer.provider": "anthropic"})
    quoted = build_digest(workspace, period["since"])
    with StandIn(answer) as server:
        os.environ.update(server.environment)
        written = written_digest(workspace, quoted)
    if not written.written_by:
        print(written.warning)
        return
    (folder / f"{period['name']}.txt").write_text(as_text(written), encoding="utf-8")
    for name, digest in (("quoted", quoted), ("written", written)):
        judge_digest(period, json.loads(to_json(as_json(digest))), verdicts[name])
    dollars = sum(cost(tokens, PRICES["claude-sonnet-5-5"]) for tokens in spent)
    print(
        f"{period['name']}: {written.message_count} messages, {len(written.lines)} sentences kept, "
        f"{sum(t.input for t in spent):,} tokens in and {sum(t.output for t in spent):,} out at "
        f"3 characters each, ${dollars:.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.written", description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("set", help="as for benchmarks.catch_up")
    parser.add_argument("folder", type=Path)
    parser.add_argument("periods", nargs="*", help="all of the set's by default")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    verdicts: dict[str, Verdicts] = defaultdict(lambda: defaultdict(list))
    for period in periods(arguments.corpora, arguments.set):
        if period["name"] in arguments.periods or not arguments.periods:
            replay(period, arguments.folder, verdicts)
    for name, own in verdicts.items():
        print(f"\n{name}\n{report(own)}")


if __name__ == "__main__":
    main()
