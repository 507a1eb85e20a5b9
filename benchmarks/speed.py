"""Times whole `stacks` processes with the default engine.

python -m benchmarks.speed CORPORA [--only PART...] [--beside CHECKOUT]
"""

import argparse
import json
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.archives import START, build_archive, in_one_thread, on_one_day, write_rows
from benchmarks.corpora import Row, read_corpus, without_labels
from benchmarks.process import STACKS, Measured, measured, stacks
from benchmarks.web import milliseconds, served
from stack_pipeline.services.digest.building import build_digest
from stack_pipeline.store.workspace import Workspace

_MESSAGES_PER_DAY = 910
_SIZES = (10_000, 100_000)
_PAIRS = 21  # of daily runs, each of which may be a fifth faster or slower by chance


def report(work: str, figure: str) -> None:
    print(f"| {work} | {figure} |", flush=True)


def median_seconds(measure: Callable[[], Measured], times: int = 5) -> float:
    return statistics.median(measure().seconds for _ in range(times))


def write_inputs(corpora: Path, folder: Path) -> None:
    def write(name: str, rows: Sequence[Row]) -> None:
        write_rows(rows, folder / f"{name}.jsonl")

    write("month", build_archive(corpora, 6000, 30))
    write("zulip-train", without_labels(read_corpus(corpora, "zulip-train")))
    logs = without_labels(read_corpus(corpora, "irc-ubuntu-test"))
    write("ten-years", logs)
    days = sorted({row["created_at"][:10] for row in logs})
    packed = {day: str(date(2023, 1, number + 1)) for number, day in enumerate(days)}
    times = (row["created_at"] for row in logs)
    write(
        "packed",
        [r | {"created_at": packed[t[:10]] + t[10:]} for r, t in zip(logs, times, strict=True)],
    )
    rows = build_archive(corpora, _SIZES[-1] + 100, _SIZES[-1] / _MESSAGES_PER_DAY)
    for size in _SIZES:
        write(f"archive-{size}", rows[:size])
        last = datetime.fromisoformat(rows[size - 1]["created_at"][:10] + "T00:00Z")
        write(f"new-{size}", on_one_day(rows[-100:], last + timedelta(days=1)))
    for size in (25_000, 100_000):
        write(f"day-{size}", on_one_day(rows[:size], START))
    for size in (5_000, 20_000):
        write(f"thread-{size}", in_one_thread(rows[:size]))


class Speed:
    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.folder, self.beside, self.bertopic = folder, options.beside, options.bertopic

    def short(self) -> None:
        seconds = median_seconds(lambda: self._from_nothing("month"), times=3)
        report("6,000 messages over a month", f"{seconds:.1f} s")
        idle = median_seconds(lambda: stacks(self.folder / "month", "run"))
        report("a run with nothing new", f"{idle:.2f} s")
        helped = median_seconds(lambda: measured(STACKS, "--help"))
        report("`stacks --help`", f"{helped:.2f} s")
        spread, packed = (self._from_nothing(name).seconds for name in ("ten-years", "packed"))
        figure = f"{spread:.1f} s; {spread / packed:.2f} times"
        report("ten logs over ten years; beside the same in a month", figure)

    def zulip(self) -> None:
        run = self._from_nothing("zulip-train")
        again = self._run("zulip-train", "--full")
        figure = f"{run.json['new_messages'] / run.seconds:.0f} messages/s, {run.peak_mb:.0f} MB"
        report("`zulip-train`", f"{run.seconds:.1f} s, {figure}")
        report("the same again with `--full`", f"{again.seconds:.1f} s")
        if self.beside:
            theirs = self._from_nothing("zulip-train", checkout=self.beside)
            report(f"`zulip-train` with {self.beside.name}", _compared(theirs.seconds, run.seconds))
            theirs = self._run("zulip-train", "--full", checkout=self.beside)
            report("the same again with `--full`", _compared(theirs.seconds, again.seconds))
        if self.bertopic:
            script = Path(__file__).with_name("bertopic_baseline.py")
            theirs = measured(self.bertopic, script, self.folder / "zulip-train.jsonl").seconds
            figure = f"{theirs:.0f} s, so we are {theirs / run.seconds:.1f} times as fast"
            report("BERTopic on the same", figure)

    def shapes(self) -> None:
        for shape, small, large in (("day", 25_000, 100_000), ("thread", 5_000, 20_000)):
            few, many = (self._from_nothing(f"{shape}-{size}") for size in (small, large))
            ratio = many.seconds / few.seconds
            figure = f"{many.seconds:.0f} s, {many.peak_mb:.0f} MB; {ratio:.1f} times"
            report(f"one {shape} of {large:,}; beside one of {small:,}", figure)

    def scale(self) -> None:
        small = self._from_nothing("archive-10000")
        root = self._root("archive-100000")
        shutil.rmtree(root, ignore_errors=True)
        with ThreadPoolExecutor(1) as runner:
            started = time.perf_counter()
            run = runner.submit(self._from_nothing, "archive-100000")
            time.sleep(1)
            while not (run.done() or build_digest(Workspace(root)).lines):
                time.sleep(1)
            first, large = time.perf_counter() - started, run.result()
        report("10,000 messages", f"{small.seconds:.1f} s, {small.peak_mb:.0f} MB")
        ratio = large.seconds / small.seconds
        figure = f"{large.seconds:.1f} s, {large.peak_mb:.0f} MB; {ratio:.1f} times"
        report("100,000 messages; beside 10,000", figure)
        size = (root / "stacks.duckdb").stat().st_size / 1e6
        report("their first digest; their database", f"after {first:.0f} s; {size:.0f} MB")

    def daily(self) -> None:
        """After `scale`, whose workspaces it uses."""
        small, large = (median_seconds(partial(self._hundred_more, size)) for size in _SIZES)
        report("100 new messages on 10,000; on 100,000", f"{small:.2f} s; {large:.2f} s")
        idle = median_seconds(lambda: self._run("archive-100000"))
        report("a run with nothing new on 100,000", f"{idle:.2f} s")
        if self.beside:
            if not self._root("archive-100000", self.beside).exists():
                self._from_nothing("archive-100000", checkout=self.beside)
            pairs = [
                [self._hundred_more(100_000, checkout).seconds for checkout in (self.beside, None)]
                for _ in range(_PAIRS)
            ]
            theirs, ours = map(statistics.median, zip(*pairs, strict=True))
            report(f"100 new on 100,000 with {self.beside.name}, in turns", _compared(theirs, ours))

    def search(self) -> None:
        """After `scale`. Each query is a run of one to eight words from a message."""
        rng, times = random.Random(0), []
        with (self.folder / "archive-100000.jsonl").open(encoding="utf-8") as file:
            texts = [json.loads(line)["content"].split() for line in islice(file, 0, None, 500)]
        with served(self.folder / "archive-100000") as client:
            for words in filter(None, texts):
                length = rng.randint(1, 8)
                start = rng.randrange(max(1, len(words) - length))
                query = urlencode({"q": " ".join(words[start : start + length])[:200]})
                times.append(milliseconds(client, f"/api/search?{query}"))
        *_, slow = statistics.quantiles(times[1:], n=20)
        figure = f"median {statistics.median(times):.0f} ms, 95th percentile {slow:.0f} ms"
        report("search on 100,000, in the server", f"{figure}; first {times[0]:.0f} ms")

    def _root(self, name: str, checkout: Path | None = None) -> Path:
        return self.folder / (f"{name}-{checkout.name}" if checkout else name)

    def _run(self, name: str, *arguments: object, checkout: Path | None = None) -> Measured:
        """`stacks run` on a workspace, with this code or another checkout's."""
        environment = ["ORT_DISABLE_TELEMETRY=1", *([f"PYTHONPATH={checkout}"] if checkout else [])]
        command = sys.executable, "-P", "-m", "stack_pipeline", "run", *arguments
        return measured("env", *environment, *command, "--workspace", self._root(name, checkout))

    def _from_nothing(self, name: str, checkout: Path | None = None) -> Measured:
        shutil.rmtree(self._root(name, checkout), ignore_errors=True)
        return self._run(name, self.folder / f"{name}.jsonl", "--json", checkout=checkout)

    def _hundred_more(self, size: int, checkout: Path | None = None) -> Measured:
        shutil.rmtree(self._root("copy", checkout), ignore_errors=True)
        shutil.copytree(self._root(f"archive-{size}", checkout), self._root("copy", checkout))
        os.sync()  # Or the run's first commit would wait for the copy to reach the disk.
        return self._run("copy", self.folder / f"new-{size}.jsonl", checkout=checkout)


def _compared(theirs: float, ours: float) -> str:
    return f"{theirs:.2f} s, which is {theirs / ours:.2f} times our {ours:.2f} s"


PARTS = ("short", "zulip", "shapes", "scale", "daily", "search")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT", help="of another version")
    parser.add_argument("--bertopic", type=Path, metavar="PYTHON", help="one that has BERTopic")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for inputs and workspaces")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        if not (folder / "thread-20000.jsonl").exists():
            folder.mkdir(parents=True, exist_ok=True)
            write_inputs(options.corpora, folder)
        report("work", "measured")
        report("---", "---")
        for part in options.only:
            getattr(Speed(folder, options), part)()


if __name__ == "__main__":
    main()
