"""Analyses two workspaces at once through Celery, and compares them with local runs.

python -m benchmarks.cluster CORPORA
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.corpora import read_corpus, write_input
from benchmarks.process import everything_exported, stacks
from cluster.start import free_port

CORPORA = ("zulip-test", "irc-ubuntu-test")


def finished_run(workspace: Path, cluster: subprocess.Popen[bytes]) -> dict[str, Any]:
    while cluster.poll() is None:
        run: dict[str, Any] = stacks(workspace, "status", "--json").json
        # A long archive takes several runs, which count as one here.
        days = stacks(workspace, "preview", "--json").json["days"]
        if (run["status"] == "completed" and not days) or run["status"] in ("failed", "stale"):
            return run | {"started_at": run["runs"][-1]["started_at"]}
        time.sleep(5)
    sys.exit("the cluster stopped")


def main(corpora: Path, folder: Path) -> None:
    folder.chmod(0o755)  # Under root, Postgres runs as another user.
    for name in CORPORA:
        chat = write_input(read_corpus(corpora, name), folder / f"{name}.jsonl")
        stacks(folder / "local" / name, "run", chat)
        stacks(folder / name, "import", chat)
    workspaces = [folder / name for name in CORPORA]
    start = [sys.executable, "-m", "cluster.start", f"--port={free_port()}", folder / "state"]
    with subprocess.Popen([*start, *workspaces]) as cluster:
        try:
            runs = [finished_run(workspace, cluster) for workspace in workspaces]
        finally:
            cluster.terminate()
    same = []
    for name, run in zip(CORPORA, runs, strict=True):
        local = everything_exported(folder / "local" / name)
        same.append(everything_exported(folder / name) == local)
        times = f"{run['started_at']} to {run['finished_at']}"
        print(f"{name}: {run['status']}, {times}, same exports as a local run: {same[-1]}")
    for log in sorted((folder / "state").glob("worker-*.log")):
        print(f"{log.stem} received {log.read_text().count('] received')} runs")
    at_once = max(run["started_at"] for run in runs) < min(run["finished_at"] for run in runs)
    print(f"at the same time: {at_once}")
    sys.exit(not (all(same) and at_once))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
