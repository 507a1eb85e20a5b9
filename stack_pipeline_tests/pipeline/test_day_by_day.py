"""However the messages arrive, the exports are the same, ids included."""

import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import loky
import pytest

from stack_pipeline.pipeline import plan, pool
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, exports, sample_records

# Berlin's clocks go forward on 29 March and back on 25 October.
STARTS = (datetime(2026, 3, 27, 22, 50, tzinfo=UTC), datetime(2026, 10, 23, 21, 50, tzinfo=UTC))
GAPS = (0, 0, 5, 20, 50, 100, 170, 600, 600, 4000)
LONG_GAPS = (20_000, 40_000, 86_400, 4 * 86_400)


def random_chat(rng, size=80):
    """Threads and replies cross midnight, times repeat, and some days are empty."""
    texts = sample_records()
    moment, offset, records = rng.choice(STARTS), rng.randrange(len(texts) - size), []
    for number, source in enumerate(texts[offset : offset + size]):
        moment += timedelta(seconds=rng.choice(LONG_GAPS if rng.random() < 0.07 else GAPS))
        record = {
            "id": f"m{number}",
            "created_at": moment.isoformat(),
            "author": source["author"],
            "content": source["content"],
            "conversation_name": rng.choice(("general", "general", "ops")),
        }
        earlier = [r for r in records if r["conversation_name"] == record["conversation_name"]]
        if earlier and rng.random() < 0.2:
            other = rng.choice(earlier)
            record["thread_id"] = other.get("thread_id", other["id"])
        elif earlier and rng.random() < 0.1:
            record["reply_to"] = rng.choice(earlier)["id"]
        records.append(record)
    return records


def day_by_day(rng, records):
    days = sorted({record["created_at"][:10] for record in records})
    return [[r for r in records if r["created_at"].startswith(day)] for day in days]


def uneven_chunks(rng, records):
    cuts = [0, *sorted(rng.sample(range(1, len(records)), 4)), len(records)]
    return [records[start:end] for start, end in pairwise(cuts)]


def late_messages(rng, records):
    """Some arrive after later ones: the whole first day, and others from here and there."""
    first_day, *_ = day_by_day(rng, records)
    times = {record["created_at"] for record in rng.sample(records, 8)}
    rest = records[len(first_day) :]
    on_time = [record for record in rest if record["created_at"] not in times]
    return [on_time, [record for record in rest if record["created_at"] in times], first_day]


def exported(root, engine, deliveries):
    workspace = Workspace(root)
    workspace.change_settings(
        # Tight bounds, so that a small chat runs into each of them.
        {"engine": engine, "timezone": "Europe/Berlin", "context_messages": 12}
        | {"stacks.memory_stacks": 6, "stacks.memory_days": 3}
    )
    for records in deliveries:
        analyse(workspace, records)
    return exports(workspace)


@pytest.mark.parametrize(
    ("engine", "seed", "deliver"),
    [
        ("local", 1, day_by_day),
        ("local", 2, uneven_chunks),
        ("local", 1, late_messages),
        ("rules", 3, uneven_chunks),
    ],
)
def test_any_order_of_arrival_gives_the_same_exports(tmp_path, engine, seed, deliver):
    rng = random.Random(f"{seed} {deliver.__name__}")
    records = random_chat(rng)
    at_once = exported(tmp_path / "once", engine, [records])
    assert len(at_once["messages"]) == len(records)
    assert all(row["stack_id"] and row["episode_id"] for row in at_once["messages"])
    assert exported(tmp_path / "parts", engine, deliver(rng, records)) == at_once


@pytest.mark.parametrize("batch_messages", [1, 200])
def test_small_batches_and_the_pool_change_nothing(tmp_path, monkeypatch, batch_messages):
    records = random_chat(random.Random(4), size=50)
    at_once = exported(tmp_path / "once", "local", [records])
    monkeypatch.setattr(plan, "BATCH_MESSAGES", batch_messages)
    monkeypatch.setattr(pool, "SHARDED_FROM", 1)
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    assert exported(tmp_path / "parts", "local", [records]) == at_once
