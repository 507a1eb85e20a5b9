"""What a writer tells and costs: `python -m benchmarks.written CORPORA FOLDER PART NAME...`.

See `benchmarks.replay` for how the requests in FOLDER/requests are answered. A name is a period or
team of `benchmarks.catch_up`, such as test-1 or brewery. The parts are:

    digest   the digest of the period read whole, into FOLDER/told/digest/NAME.txt for a blind judge
    small    the summaries and the digest with a context of 8,000 tokens, and the lists' figures
    lists    the summaries, and the lists' figures
    day      the cost of everything, with the period's messages moved into one day
"""

import argparse
import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta
from pathlib import Path

from benchmarks.catch_up import Verdicts, judge_digest, judge_points, periods, report
from benchmarks.corpora import Row
from benchmarks.replay import replaying

_WRITERS: dict[str, dict[str, object]] = {
    "digest": {},
    "small": {"since": date(2000, 1, 1), "context_tokens": 8000},
    "lists": {"since": date(2000, 1, 1)},
    "day": {"since": date(2000, 1, 1)},
}


def find_periods(corpora: Path, names: list[str]) -> list[Row]:
    sets = ("dev", "test", "team-dev", "team-test")
    known = {period["name"]: period for name in sets for period in periods(corpora, name)}
    return [known[name] for name in names]


def in_one_day(messages: list[Row]) -> list[Row]:
    """The same messages in the same order, with each gap shortened alike."""
    times = [datetime.fromisoformat(message["created_at"]) for message in messages]
    start, scale = min(times).replace(hour=0), timedelta(hours=22) / (max(times) - min(times))
    return [
        message | {"created_at": (start + (moment - min(times)) * scale).isoformat()}
        for message, moment in zip(messages, times, strict=True)
    ]


def replay_period(period: Row, part: str, folder: Path, verdicts: Verdicts) -> str:
    name, since = period["name"], period["since"]
    messages = in_one_day(period["messages"]) if part == "day" else period["messages"]
    with replaying(folder, f"{part}-{name}", messages, **_WRITERS[part]) as replay:
        replay.run()
        heading = f"{name}: {len(messages)} messages"
        if part != "digest":
            points = [point for stack in replay.export("stacks") for point in stack["points"]]
            judge_points(period, points, verdicts)
        if part != "lists":
            digest = json.loads(replay.stacks("digest", "--since", since, "--written", "--json"))
            text = replay.stacks("digest", "--since", since, "--written")
            (told := folder / "told" / part).mkdir(parents=True, exist_ok=True)
            (told / f"{name}.txt").write_text(text, encoding="utf-8")
            judge_digest(period, digest, verdicts)
            heading += f", {len(text.split())} words, {len(digest['removed'])} removed"
            heading += f". {digest['warning']}"
        return f"{heading}\n{replay.spool.bill()}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.written", description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=_WRITERS)
    parser.add_argument("names", nargs="+")
    arguments = parser.parse_args()
    chosen = find_periods(arguments.corpora, arguments.names)
    verdicts: Verdicts = defaultdict(list)
    with ThreadPoolExecutor(len(chosen)) as pool:
        folder, part = arguments.folder, arguments.part
        print(*pool.map(lambda one: replay_period(one, part, folder, verdicts), chosen), sep="\n")
    print(report(verdicts))


if __name__ == "__main__":
    main()
