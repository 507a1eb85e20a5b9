"""Kills a run at seeded moments, and checks that the next one ends with the undisturbed result.

python -m benchmarks.kills CORPORA [COUNT]
"""

import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.corpora import read_corpus, write_input
from benchmarks.process import STACKS, stacks
from stack_pipeline.services.export import EXPORTS
from stack_pipeline.services.status import run_history
from stack_pipeline.store.workspace import Workspace

MESSAGES = 1200  # enough for several processes to share


def finished_within(seconds: float, workspace: Path, *arguments: object) -> float | None:
    """How long the command took, or None if it was killed when its time was up."""
    command = [str(word) for word in (STACKS, *arguments, "--workspace", workspace)]
    started = time.perf_counter()
    try:
        subprocess.run(command, capture_output=True, timeout=seconds, check=True)
    except subprocess.TimeoutExpired:
        return None
    return time.perf_counter() - started


def exported(root: Path) -> list[object]:
    return [list(export.rows(Workspace(root))) for export in EXPORTS.values()]


def main(corpora: Path, count: int, folder: Path) -> None:
    chat = write_input(read_corpus(corpora, "zulip-dev")[:MESSAGES], folder / "chat.jsonl")
    done, imported, victim = folder / "done", folder / "imported", folder / "victim"
    # For each phase: the workspace that it starts from, and its command.
    phases = {
        "import": (None, ("import", chat)),
        "analysis": (imported, ("run",)),
        "full re-analysis": (done, ("run", "--full")),
    }
    seconds = {"import": stacks(imported, "import", chat).seconds}
    shutil.copytree(imported, done)
    seconds["analysis"] = seconds["full re-analysis"] = stacks(done, "run").seconds
    expected = exported(done)
    rng, seen = random.Random(0), Counter[tuple[str, str]]()
    while seen.total() < count:
        phase = list(phases)[seen.total() % len(phases)]
        start, command = phases[phase]
        shutil.rmtree(victim, ignore_errors=True)
        if start:
            shutil.copytree(start, victim)
        moment = rng.uniform(0.2, 1) * seconds[phase]
        if took := finished_within(moment, victim, *command):
            seconds[phase] = took
            continue
        runs = run_history(Workspace(victim))
        status = runs[0].status if len(runs) > (start == done) else "no run begun"
        was_readable = start != done or exported(victim) == expected
        stacks(victim, "run", chat)
        print(f"killed at {moment:.2f} s of {phase}: {status}", file=sys.stderr)
        if status in ("running", "failed") or not was_readable or exported(victim) != expected:
            sys.exit("That one did not end as it should.")
        seen[phase, status] += 1
    for (phase, status), number in sorted(seen.items()):
        print(f"{number:3} killed during {phase}, shown as: {status}")
    print(f"All {count} resumed and ended with the same exports.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 50, Path(scratch))
