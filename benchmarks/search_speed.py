"""How long a search takes in a process that stays up, as the server does.

python -m benchmarks.search_speed WORKSPACE

Each query is a run of one to eight words from a message of that workspace.
"""

import argparse
import random
import resource
import sys
import time
from pathlib import Path

import numpy as np

from stack_pipeline.reading.search import Filters, search
from stack_pipeline.store.messages import sample_messages
from stack_pipeline.text import words
from stack_pipeline.workspace import Workspace

QUERIES = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    workspace = Workspace(parser.parse_args().workspace)
    with workspace.database.read() as connection:
        messages = [one for one in sample_messages(connection, QUERIES + 1) if words(one.content)]
    draw, times = random.Random(0), []
    for number, message in enumerate(messages):
        own, length = words(message.content), draw.randint(1, 8)
        start = draw.randrange(max(1, len(own) - length))
        filters = Filters(person=message.author if number % 5 == 4 else None)
        wall, cpu = time.perf_counter(), time.process_time()
        search(workspace, " ".join(own[start : start + length]), filters)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    first, *later = 1000 * np.array(times)
    print(f"{len(later)} queries, a fifth of them for one person\n\n| ms | wall | CPU |")
    print("| --- | --: | --: |")
    rows = {"first": first} | {f"p{p}": np.percentile(later, p, axis=0) for p in (50, 95, 100)}
    for name, (wall, cpu) in rows.items():
        print(f"| {name} | {wall:.0f} | {cpu:.0f} |")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"\nPeak memory: {peak / (1e6 if sys.platform == 'darwin' else 1e6 / 1024):.0f} MB")


if __name__ == "__main__":
    main()
