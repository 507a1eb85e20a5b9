"""Measures importing and forgetting: python -m benchmarks.importing CORPORA"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.archives import START, build_archive, on_one_day, write_rows
from benchmarks.process import Measured, stacks

DAYS = 1000
SMALL, ADDED, REPEATS = 10_000, 100, 3


def write_inputs(corpora: Path, size: int, folder: Path) -> None:
    rows = build_archive(corpora, size, DAYS)
    write_rows(rows, folder / "large.jsonl")
    write_rows(rows[-SMALL:], folder / "small.jsonl")
    for repeat in range(REPEATS):
        later = on_one_day(rows[:ADDED], START + timedelta(days=DAYS + 1 + repeat))
        renamed = (row | {"id": f"{repeat}-{row['id']}"} for row in later)
        write_rows(renamed, folder / f"added{repeat}.jsonl")
    with (folder / "WhatsApp Chat with All.txt").open("w", encoding="utf-8") as chat:
        for row in rows[: size // 10]:
            stamp = f"{datetime.fromisoformat(row['created_at']):%d/%m/%Y, %H:%M}"
            chat.write(f"{stamp} - {row['author']}: {row['content']}\n")


def report(what: str, result: Measured, messages: int = 0) -> None:
    rate = f"{messages / result.seconds:,.0f}" if messages else ""
    print(f"| {what} | {result.seconds:.2f} | {rate} | {result.peak_mb:,.0f} |", flush=True)


def imported(workspace: Path, file: Path, **expected: int) -> Measured:
    result = stacks(workspace, "import", file, "--json")
    if any(result.json[outcome] != count for outcome, count in expected.items()):
        raise SystemExit(f"{file.name}: expected {expected}, and got {result.json}")
    return result


def measure(size: int, folder: Path) -> None:
    print("| import | seconds | messages a second | peak MB |\n| --- | --: | --: | --: |")
    large, small = folder / "large", folder / "small"
    report(f"{size:,} of JSON lines", imported(large, folder / "large.jsonl", new=size), size)
    report("the same again", imported(large, folder / "large.jsonl", known=size), size)
    imported(small, folder / "small.jsonl", new=SMALL)
    for workspace, held in ((small, SMALL), (large, size)):
        results = [
            imported(workspace, folder / f"added{repeat}.jsonl", new=ADDED)
            for repeat in range(REPEATS)
        ]
        report(f"{ADDED} into {held:,}, best of {REPEATS}", min(results, key=lambda r: r.seconds))
    chat = imported(folder / "chat", folder / "WhatsApp Chat with All.txt")
    report(f"{chat.json['new']:,} of WhatsApp", chat, chat.json["new"])
    report(f"forgetting 1 of {size:,}", stacks(large, "forget", "--message", "m0", "--yes"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--size", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # A child starts with its parent's peak memory, so the parent must never hold the rows.
        with ProcessPoolExecutor(1) as builder:
            builder.submit(write_inputs, arguments.corpora, arguments.size, Path(folder)).result()
        measure(arguments.size, Path(folder))


if __name__ == "__main__":
    main()
